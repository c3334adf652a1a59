//! What a name or a path stands for, through imports, globs and aliases.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use syn::ext::IdentExt;
use syn::{Item, Type};

use super::cfg::Gate;
use super::tree::{Access, ItemId, ModuleId, Namespace, ROOT, Reach, Source, Target, Tree};

/// How many aliases or constants in a row are followed. Only a cycle has more.
pub const LONGEST_CHAIN: usize = 32;

pub struct Resolver<'a> {
    pub tree: Tree<'a>,
    found: RefCell<HashMap<Question, Binding>>,
}

type Question = (ModuleId, Namespace, String);
type Binding = (Target, Access);

/// A name that users of the crate can write.
pub struct Export {
    pub target: Target,
    pub gate: Gate,
}

pub type Exports = BTreeMap<(String, Namespace), Export>;

impl<'a> Resolver<'a> {
    pub fn new(tree: Tree<'a>) -> Self {
        Self { tree, found: RefCell::default() }
    }

    pub fn path(&self, module: ModuleId, path: &syn::Path, namespace: Namespace) -> Option<Target> {
        let segments: Vec<String> =
            path.segments.iter().map(|segment| segment.ident.unraw().to_string()).collect();
        self.follow(module, &segments, namespace, &mut HashSet::new())
    }

    /// The struct, union, enum or trait that `item` is, or is a plain alias of.
    pub fn nominal(&self, mut item: ItemId) -> Option<ItemId> {
        for _ in 0..LONGEST_CHAIN {
            let definition = &self.tree.items[item];
            match definition.item {
                Item::Struct(_) | Item::Union(_) | Item::Enum(_) | Item::Trait(_) => return Some(item),
                Item::Type(alias) if alias.generics.params.is_empty() => {
                    let Type::Path(named) = &*alias.ty else { return None };
                    let plain = named.path.segments.iter().all(|segment| segment.arguments.is_none());
                    match self.path(definition.module, &named.path, Namespace::Type) {
                        Some(Target::Item(next)) if plain => item = next,
                        _ => return None,
                    }
                }
                _ => return None,
            }
        }
        None
    }

    /// The public names of `module`. An alias of a struct is exported as that struct.
    pub fn exports(&self, module: ModuleId) -> Exports {
        let mut names = Vec::new();
        self.candidates(module, &mut HashSet::new(), &mut names);
        let mut exports = Exports::new();
        for name in names {
            for namespace in [Namespace::Type, Namespace::Value] {
                let binding = self.lookup(module, name, namespace, &mut HashSet::new());
                let Some((target, Access { reach: Reach::Public, gate })) = binding else { continue };
                let target = match target {
                    Target::Item(item) => Target::Item(self.nominal(item).unwrap_or(item)),
                    other => other,
                };
                let is_constructor = namespace == Namespace::Value
                    && match &target {
                        Target::Item(item) => matches!(self.tree.items[*item].item, Item::Struct(_)),
                        _ => true,
                    };
                if !is_constructor {
                    exports.insert((name.to_owned(), namespace), Export { target, gate });
                }
            }
        }
        exports
    }

    fn candidates<'s>(&'s self, module: ModuleId, seen: &mut HashSet<ModuleId>, names: &mut Vec<&'s str>) {
        if !seen.insert(module) {
            return;
        }
        let here = &self.tree.modules[module];
        names.extend(here.names.keys().map(String::as_str));
        for (path, _) in here.globs.iter().filter(|(_, access)| access.reach == Reach::Public) {
            if let Some(Target::Module(source)) =
                self.follow(module, path, Namespace::Type, &mut HashSet::new())
            {
                self.candidates(source, seen, names);
            }
        }
    }

    fn follow(
        &self,
        from: ModuleId,
        path: &[String],
        namespace: Namespace,
        asked: &mut HashSet<Question>,
    ) -> Option<Target> {
        let mut target = Target::Module(from);
        for (index, segment) in path.iter().enumerate() {
            let namespace = if index + 1 == path.len() { namespace } else { Namespace::Type };
            target = match (target, segment.as_str()) {
                (_, "crate") => Target::Module(ROOT),
                (same, "self") => same,
                (Target::Module(module), "super") => Target::Module(self.tree.modules[module].parent?),
                (Target::Module(module), name) => match self.lookup(module, name, namespace, asked) {
                    Some((found, _)) => found,
                    None if index == 0 => Target::External(vec![segment.clone()]),
                    None => return None,
                },
                (Target::External(mut outer), _) => {
                    outer.push(segment.clone());
                    Target::External(outer)
                }
                (Target::Item(_), _) => return None,
            };
        }
        Some(target)
    }

    /// `asked` holds the questions under way or failed, so that cycles of globs end.
    fn lookup(
        &self,
        module: ModuleId,
        name: &str,
        namespace: Namespace,
        asked: &mut HashSet<Question>,
    ) -> Option<Binding> {
        let question = (module, namespace, name.to_owned());
        if let Some(known) = self.found.borrow().get(&question) {
            return Some(known.clone());
        }
        if !asked.insert(question.clone()) {
            return None;
        }
        let binding = self.named(&question, asked).or_else(|| self.globbed(&question, asked))?;
        self.found.borrow_mut().insert(question, binding.clone());
        Some(binding)
    }

    fn named(&self, (module, namespace, name): &Question, asked: &mut HashSet<Question>) -> Option<Binding> {
        self.tree.modules[*module].names.get(name)?.iter().find_map(|entry| {
            let target = match &entry.source {
                Source::Defined(defined_in, target) => (defined_in == namespace).then(|| target.clone()),
                Source::Imported(path) => self.follow(*module, path, *namespace, asked),
            };
            Some((target?, entry.access.clone()))
        })
    }

    fn globbed(
        &self,
        (module, namespace, name): &Question,
        asked: &mut HashSet<Question>,
    ) -> Option<Binding> {
        let through = |(path, glob): &(Vec<String>, Access)| {
            let Target::Module(source) = self.follow(*module, path, Namespace::Type, asked)? else {
                return None;
            };
            let (target, access) = self.lookup(source, name, *namespace, asked)?;
            let visible =
                access.reach > Reach::Module || self.tree.ancestors(*module).any(|outer| outer == source);
            visible.then(|| {
                (target, Access { reach: access.reach.min(glob.reach), gate: access.gate.and(&glob.gate) })
            })
        };
        self.tree.modules[*module].globs.iter().filter_map(through).max_by_key(|(_, access)| access.reach)
    }
}
