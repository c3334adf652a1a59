//! What a name or a path stands for, through imports, globs and aliases.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};
use syn::ext::IdentExt;
use syn::{Item, Type};

use super::cfg::Gate;
use super::tree::{Access, Entry, ItemId, ModuleId, Namespace, Prefix, ROOT, Reach, Source, Target, Tree};

/// How many aliases or constants in a row are followed. Only a cycle has more.
pub const LONGEST_CHAIN: usize = 32;

/// How many globs in a row `globs_lack` follows. Globs may form a cycle.
const GLOBS_TO_GLANCE_AT: usize = 3;

pub struct Resolver<'a> {
    pub tree: Tree<'a>,
    nominals: Vec<Option<ItemId>>,
    globbed: RefCell<FxHashMap<GlobLookup, Binding>>,
}

type GlobLookup = (ModuleId, Namespace, String);
type Binding = (Target, Access);

/// The lookups through globs that are in progress or have failed. Skipping those ends a cycle of globs.
type Visited = FxHashSet<GlobLookup>;

/// A name that users of the crate can write.
pub struct Export {
    pub target: Target,
    pub gate: Gate,
}

pub type Exports<'r> = FxHashMap<(&'r str, Namespace), Export>;

impl<'a> Resolver<'a> {
    pub fn new(tree: Tree<'a>) -> Self {
        let mut resolver = Self { tree, nominals: Vec::new(), globbed: RefCell::default() };
        resolver.nominals = (0..resolver.tree.items.len()).map(|item| resolver.unalias(item)).collect();
        resolver
    }

    pub fn path(&self, module: ModuleId, path: &syn::Path, namespace: Namespace) -> Option<Target> {
        let segments: Vec<String> =
            path.segments.iter().map(|segment| segment.ident.unraw().to_string()).collect();
        let (name, prefix) = segments.split_last()?;
        let visited = &mut Visited::default();
        self.step(self.follow(module, prefix, visited)?, name, namespace, prefix.is_empty(), visited)
    }

    /// The struct, union, enum or trait that `item` is, or is a plain alias of.
    pub fn nominal(&self, item: ItemId) -> Option<ItemId> {
        self.nominals[item]
    }

    /// The public names of `module`. An alias of a struct is exported as that struct.
    pub fn exports(&self, module: ModuleId) -> Exports<'_> {
        let mut names = Vec::new();
        self.candidates(module, &mut FxHashSet::default(), &mut names);
        let mut exports = Exports::with_capacity_and_hasher(names.len(), Default::default());
        for name in names {
            for namespace in [Namespace::Type, Namespace::Value] {
                let binding = self.lookup(module, name, namespace, &mut Visited::default());
                let Some((target, Access { reach: Reach::Public, gate })) = binding else { continue };
                let target = match (target, namespace) {
                    (Target::Item(item), Namespace::Type) => Target::Item(self.nominal(item).unwrap_or(item)),
                    // A tuple struct's constructor, and another crate's name, are listed as types.
                    (Target::Item(item), Namespace::Value) if self.nominal(item).is_some() => continue,
                    (Target::External(_), Namespace::Value) => continue,
                    (other, _) => other,
                };
                exports.insert((name, namespace), Export { target, gate });
            }
        }
        exports
    }

    fn unalias(&self, mut item: ItemId) -> Option<ItemId> {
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

    fn candidates<'r>(&'r self, module: ModuleId, seen: &mut FxHashSet<ModuleId>, names: &mut Vec<&'r str>) {
        if !seen.insert(module) {
            return;
        }
        let here = &self.tree.modules[module];
        names.extend(here.names.keys().map(String::as_str));
        for (prefix, _) in here.globs.iter().filter(|(_, access)| access.reach == Reach::Public) {
            if let Some(Target::Module(source)) = self.prefix(module, prefix, &mut Visited::default()) {
                self.candidates(source, seen, names);
            }
        }
    }

    fn prefix(&self, from: ModuleId, prefix: &Prefix, visited: &mut Visited) -> Option<Target> {
        if let Some(known) = prefix.target.get() {
            return Some(known.clone());
        }
        let target = self.follow(from, &prefix.path, visited)?;
        // While a lookup is in progress, a local path can wrongly seem external. So only modules are cached.
        if matches!(target, Target::Module(_)) {
            prefix.target.get_or_init(|| target.clone());
        }
        Some(target)
    }

    fn follow(&self, from: ModuleId, path: &[String], visited: &mut Visited) -> Option<Target> {
        path.iter().enumerate().try_fold(Target::Module(from), |owner, (index, name)| {
            self.step(owner, name, Namespace::Type, index == 0, visited)
        })
    }

    fn step(
        &self,
        owner: Target,
        name: &str,
        namespace: Namespace,
        is_first: bool,
        visited: &mut Visited,
    ) -> Option<Target> {
        match (owner, name) {
            (_, "crate") => Some(Target::Module(ROOT)),
            (same, "self") => Some(same),
            (Target::Module(module), "super") => self.tree.modules[module].parent.map(Target::Module),
            (Target::Module(module), _) => match self.lookup(module, name, namespace, visited) {
                Some((found, _)) => Some(found),
                None => is_first.then(|| Target::External(vec![name.to_owned()])),
            },
            (Target::External(mut path), _) => {
                path.push(name.to_owned());
                Some(Target::External(path))
            }
            (Target::Item(_), _) => None,
        }
    }

    fn lookup(
        &self,
        module: ModuleId,
        name: &str,
        namespace: Namespace,
        visited: &mut Visited,
    ) -> Option<Binding> {
        let here = &self.tree.modules[module];
        for entry in here.names.get(name).map_or(&[][..], Vec::as_slice) {
            if let Some(target) = self.entry(module, entry, namespace, visited) {
                return Some((target, entry.access.clone()));
            }
        }
        if self.globs_lack(module, name, GLOBS_TO_GLANCE_AT) {
            None
        } else {
            self.through_globs((module, namespace, name.to_owned()), visited)
        }
    }

    /// Whether it is plain that no glob of `module` brings `name`. Each export is also looked for in the namespace
    /// that it is not in, so this is the usual case.
    fn globs_lack(&self, module: ModuleId, name: &str, depth: usize) -> bool {
        self.tree.modules[module].globs.iter().all(|(prefix, _)| match prefix.target.get() {
            Some(&Target::Module(source)) if depth > 0 => {
                !self.tree.modules[source].names.contains_key(name)
                    && self.globs_lack(source, name, depth - 1)
            }
            _ => false,
        })
    }

    fn entry(
        &self,
        module: ModuleId,
        entry: &Entry,
        namespace: Namespace,
        visited: &mut Visited,
    ) -> Option<Target> {
        match &entry.source {
            Source::Defined(defined_in, target) => (*defined_in == namespace).then(|| target.clone()),
            Source::Imported { prefix, name, is_under_way } => {
                if is_under_way.replace(true) {
                    return None;
                }
                // Only a crate's name stands alone, and `self` only for a module.
                let is_first = prefix.path.is_empty() && namespace == Namespace::Type;
                let owner = self
                    .prefix(module, prefix, visited)
                    .filter(|_| name != "self" || namespace == Namespace::Type);
                let target = owner.and_then(|owner| self.step(owner, name, namespace, is_first, visited));
                is_under_way.set(false);
                target
            }
        }
    }

    fn through_globs(&self, lookup: GlobLookup, visited: &mut Visited) -> Option<Binding> {
        if let Some(known) = self.globbed.borrow().get(&lookup) {
            return Some(known.clone());
        }
        if !visited.insert(lookup.clone()) {
            return None;
        }
        let (module, namespace, name) = &lookup;
        let through = |(prefix, glob): &(Prefix, Access)| {
            let Target::Module(source) = self.prefix(*module, prefix, visited)? else { return None };
            let (target, access) = self.lookup(source, name, *namespace, visited)?;
            let visible =
                access.reach > Reach::Module || self.tree.ancestors(*module).any(|outer| outer == source);
            visible.then(|| {
                (target, Access { reach: access.reach.min(glob.reach), gate: access.gate.and(&glob.gate) })
            })
        };
        let globs = self.tree.modules[*module].globs.iter();
        let binding = globs.filter_map(through).max_by_key(|(_, access)| access.reach)?;
        self.globbed.borrow_mut().insert(lookup, binding.clone());
        Some(binding)
    }
}
