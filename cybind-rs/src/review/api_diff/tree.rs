//! The crate's modules on one platform: what each defines and imports.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use syn::ext::IdentExt;
use syn::{Attribute, Fields, Ident, Item, UseTree, Visibility};

use super::cfg::{self, Gate};
use super::syntax::{LAYOUT_MACRO, Syntax, macro_name};
use crate::base::error::{Error, Result};

pub type ModuleId = usize;
pub type ItemId = usize;

pub const ROOT: ModuleId = 0;

/// Far more than any real crate has. Reached when a `#[path]` names a file that holds it.
const DEEPEST_MODULE: usize = 32;

#[derive(Default)]
pub struct Tree<'a> {
    pub platform: &'static str,
    pub modules: Vec<Module>,
    pub items: Vec<Definition<'a>>,
    pub impls: Vec<(ModuleId, &'a syn::ItemImpl)>,
    pub layouts: Vec<(ModuleId, &'a syn::Macro)>,
    /// The included files that are being read.
    including: Vec<String>,
}

pub struct Definition<'a> {
    pub module: ModuleId,
    pub name: String,
    pub item: &'a Item,
}

#[derive(Default)]
pub struct Module {
    pub parent: Option<ModuleId>,
    /// A name can stand for a type and a value at once, so each has a list.
    pub names: FxHashMap<String, Vec<Entry>>,
    pub globs: Vec<(Prefix, Access)>,
}

pub struct Entry {
    pub source: Source,
    pub access: Access,
}

pub enum Source {
    Defined(Namespace, Target),
    Imported { prefix: Rc<Prefix>, name: String, is_under_way: Cell<bool> },
}

/// What a `use` has before its names. Thousands can share one, so it is resolved once.
#[derive(Default)]
pub struct Prefix {
    pub path: Vec<String>,
    pub target: OnceCell<Target>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Namespace {
    Type,
    Value,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Target {
    Module(ModuleId),
    Item(ItemId),
    /// A path into another crate, or a name from the prelude.
    External(Vec<String>),
}

/// Who may use a name, and with which features.
#[derive(Debug, Clone)]
pub struct Access {
    pub reach: Reach,
    pub gate: Gate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Module,
    Crate,
    Public,
}

/// Where the `mod` lines and the `include!` calls of one module look for files.
struct Folders {
    children: String,
    path_attributes: String,
    /// The folder of the file that holds the module.
    includes: String,
}

impl<'a> Tree<'a> {
    pub fn new(syntax: &'a Syntax, platform: &'static str) -> Result<Self> {
        let mut tree = Self { platform, modules: vec![Module::default()], ..Self::default() };
        if let Some(items) = syntax.get("src/lib.rs") {
            tree.add_items(syntax, ROOT, items, &Folders::all("src"))?;
        }
        Ok(tree)
    }

    /// `module`, then each module around it.
    pub fn ancestors(&self, module: ModuleId) -> impl Iterator<Item = ModuleId> {
        std::iter::successors(Some(module), |&inner| self.modules[inner].parent)
    }

    fn add_items(
        &mut self,
        syntax: &'a Syntax,
        module: ModuleId,
        items: &'a [Item],
        folders: &Folders,
    ) -> Result<()> {
        for item in items {
            match item {
                Item::Mod(child) => self.add_module(syntax, module, child, folders)?,
                Item::Use(import) => {
                    if let Some(access) = self.access(&import.attrs, &import.vis) {
                        self.modules[module].import(&import.tree, &Rc::default(), &access);
                    }
                }
                Item::Impl(block) if Gate::of(&block.attrs, self.platform).is_some() => {
                    self.impls.push((module, block))
                }
                Item::Macro(call)
                    if macro_name(&call.mac) == LAYOUT_MACRO
                        && Gate::of(&call.attrs, self.platform).is_some() =>
                {
                    self.layouts.push((module, &call.mac));
                }
                Item::Macro(call) if macro_name(&call.mac) == "include" => {
                    self.add_included(syntax, module, &call.mac, folders)?
                }
                _ => self.add_definition(module, item),
            }
        }
        Ok(())
    }

    fn add_included(
        &mut self,
        syntax: &'a Syntax,
        module: ModuleId,
        call: &syn::Macro,
        folders: &Folders,
    ) -> Result<()> {
        let unreadable = || {
            Error::new(format!("cannot follow `include!({})` in generated/{}", call.tokens, folders.includes))
        };
        let file =
            join(&folders.includes, &call.parse_body::<syn::LitStr>().map_err(|_| unreadable())?.value());
        // A file that includes itself would never end.
        let items = syntax.get(&file).filter(|_| !self.including.contains(&file)).ok_or_else(unreadable)?;
        let folders = Folders::all(&join(&file, ".."));
        self.including.push(file);
        self.add_items(syntax, module, items, &folders)?;
        self.including.pop();
        Ok(())
    }

    fn add_definition(&mut self, module: ModuleId, item: &'a Item) {
        let Some((attributes, visibility, name, namespaces)) = heading(item) else { return };
        let Some(access) = self.access(attributes, visibility) else { return };
        for &namespace in namespaces {
            let source = Source::Defined(namespace, Target::Item(self.items.len()));
            self.modules[module].add(name.unraw().to_string(), source, &access);
        }
        self.items.push(Definition { module, name: name.unraw().to_string(), item });
    }

    fn add_module(
        &mut self,
        syntax: &'a Syntax,
        parent: ModuleId,
        child: &'a syn::ItemMod,
        folders: &Folders,
    ) -> Result<()> {
        let Some(access) = self.access(&child.attrs, &child.vis) else { return Ok(()) };
        let name = child.ident.unraw();
        if self.ancestors(parent).count() > DEEPEST_MODULE {
            return Err(Error::new(format!(
                "module `{name}` in generated/{} holds itself",
                folders.children
            )));
        }
        let id = self.modules.len();
        self.modules.push(Module { parent: Some(parent), ..Module::default() });
        let source = Source::Defined(Namespace::Type, Target::Module(id));
        self.modules[parent].add(name.to_string(), source, &access);

        let named =
            path_attribute(&child.attrs, self.platform).map(|path| join(&folders.path_attributes, &path));
        let stem = format!("{}/{name}", folders.children);
        if let Some((_, items)) = &child.content {
            let inner =
                Folders { includes: folders.includes.clone(), ..Folders::all(&named.unwrap_or(stem)) };
            return self.add_items(syntax, id, items, &inner);
        }
        let plain = format!("{stem}.rs");
        let (file, folders) = match named {
            None if syntax.contains_key(&plain) => {
                (plain, Folders { children: stem, ..Folders::all(&folders.children) })
            }
            _ => {
                let file = named.unwrap_or_else(|| format!("{stem}/mod.rs"));
                let folders = Folders::all(&join(&file, ".."));
                (file, folders)
            }
        };
        let items = syntax
            .get(&file)
            .ok_or_else(|| Error::new(format!("module `{name}` has no file: generated/{file} is missing")))?;
        self.add_items(syntax, id, items, &folders)
    }

    fn access(&self, attributes: &[Attribute], visibility: &Visibility) -> Option<Access> {
        let reach = match visibility {
            Visibility::Public(_) => Reach::Public,
            Visibility::Restricted(_) => Reach::Crate,
            Visibility::Inherited => Reach::Module,
        };
        Some(Access { reach, gate: Gate::of(attributes, self.platform)? })
    }
}

impl Module {
    fn add(&mut self, name: String, source: Source, access: &Access) {
        let entries = self.names.entry(name).or_insert_with(|| Vec::with_capacity(1));
        entries.push(Entry { source, access: access.clone() });
    }

    fn import(&mut self, tree: &UseTree, prefix: &Rc<Prefix>, access: &Access) {
        let (original, rename) = match tree {
            UseTree::Path(step) => {
                let path = [&prefix.path[..], &[step.ident.unraw().to_string()]].concat();
                return self.import(&step.tree, &Rc::new(Prefix { path, ..Prefix::default() }), access);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|inner| self.import(inner, prefix, access));
            }
            UseTree::Glob(_) => {
                return self
                    .globs
                    .push((Prefix { path: prefix.path.clone(), ..Prefix::default() }, access.clone()));
            }
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(renamed) => (&renamed.ident, Some(&renamed.rename)),
        };
        let name = original.unraw().to_string();
        let bound = match (rename, prefix.path.last()) {
            (Some(rename), _) => rename.unraw().to_string(),
            (None, Some(module)) if name == "self" => module.clone(),
            (None, _) => name.clone(),
        };
        if bound != "_" {
            let source = Source::Imported { prefix: prefix.clone(), name, is_under_way: Cell::new(false) };
            self.add(bound, source, access);
        }
    }
}

impl Folders {
    fn all(folder: &str) -> Self {
        Self { children: folder.to_owned(), path_attributes: folder.to_owned(), includes: folder.to_owned() }
    }
}

/// What every named item has, with the namespaces that it occupies.
pub fn heading(item: &Item) -> Option<(&[Attribute], &Visibility, &Ident, &'static [Namespace])> {
    use Namespace::{Type, Value};
    Some(match item {
        Item::Const(it) => (&it.attrs, &it.vis, &it.ident, &[Value]),
        Item::Static(it) => (&it.attrs, &it.vis, &it.ident, &[Value]),
        Item::Fn(it) => (&it.attrs, &it.vis, &it.sig.ident, &[Value]),
        Item::Struct(it) if matches!(it.fields, Fields::Named(_)) => (&it.attrs, &it.vis, &it.ident, &[Type]),
        Item::Struct(it) => (&it.attrs, &it.vis, &it.ident, &[Type, Value]),
        Item::Union(it) => (&it.attrs, &it.vis, &it.ident, &[Type]),
        Item::Enum(it) => (&it.attrs, &it.vis, &it.ident, &[Type]),
        Item::Type(it) => (&it.attrs, &it.vis, &it.ident, &[Type]),
        Item::Trait(it) => (&it.attrs, &it.vis, &it.ident, &[Type]),
        _ => return None,
    })
}

fn path_attribute(attributes: &[Attribute], platform: &str) -> Option<String> {
    cfg::string(&cfg::attributes(attributes, "path", platform).first()?.require_name_value().ok()?.value)
}

fn join(folder: &str, relative: &str) -> String {
    let mut parts: Vec<&str> = folder.split('/').collect();
    for part in relative.split('/') {
        match part {
            "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
