//! One version of a library, with the look-ups that comparing it needs.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::model::naming::{is_mere_tag, resembles};
use crate::model::{Declared, Function, Index, Item, Kind, Library, Record, Type};

pub struct Declarations<'a> {
    pub index: Index<'a>,
    /// All names of each record or enum that has a typedef. First is the one that C users write.
    names: FxHashMap<&'a str, Vec<&'a str>>,
    symbols: FxHashMap<&'a str, (&'a Item, &'a Function)>,
    unbound: FxHashMap<&'a str, Vec<Declared>>,
}

impl<'a> Declarations<'a> {
    pub fn new(library: &'a Library) -> Self {
        let index = Index::new(library);
        let mut names: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
        let mut symbols = FxHashMap::default();
        let mut unbound: FxHashMap<&str, Vec<Declared>> = FxHashMap::default();
        for item in &library.items {
            match &item.kind {
                Kind::Typedef(target) => {
                    if let Some(definition) = index.definition(target) {
                        names
                            .entry(&definition.name)
                            .or_insert_with(|| vec![&definition.name])
                            .push(&item.name);
                    }
                }
                Kind::Function(function) if function.added_sizes.is_empty() => {
                    for symbol in function.variants.values().chain([&function.symbol]) {
                        symbols.entry(symbol.as_str()).or_insert((&**item, function));
                    }
                }
                Kind::Unbound(it) => unbound.entry(&item.name).or_default().push(it.what),
                _ => {}
            }
        }
        for (tag, names) in &mut names {
            // The outermost typedef that resembles the tag; failing that, the nearest name that is no mere tag.
            names.sort_by_key(|name| {
                let depth = typedef_depth(&index, name);
                let resemblance = (depth > 0 && resembles(name, tag)).then_some(depth);
                (Reverse(resemblance), is_mere_tag(name), depth, name.len())
            });
        }
        Self { index, names, symbols, unbound }
    }

    /// The library's own declarations, in header order.
    pub fn items(&self) -> impl Iterator<Item = &'a Item> + use<'a> {
        self.index.library.items.iter().map(|item| &**item).filter(|item| !item.foreign)
    }

    /// Each name of a type, best first.
    pub fn names(&self, definition: &'a Item) -> impl Iterator<Item = &'a str> {
        let names = self.names.get(definition.name.as_str());
        names.into_iter().flatten().copied().chain(names.is_none().then_some(definition.name.as_str()))
    }

    /// The name that C users write for a type; `parent.field` for one that has none.
    pub fn user_name(&self, definition: &'a Item) -> String {
        if is_unnamed(definition)
            && let Some((parent, field)) = self.field_of_type(&definition.name)
        {
            let parent = self.user_name(parent);
            return field.map_or_else(|| parent.clone(), |field| format!("{parent}.{field}"));
        }
        self.names(definition).next().unwrap_or(&definition.name).to_owned()
    }

    fn field_of_type(&self, name: &str) -> Option<(&'a Item, Option<&'a str>)> {
        self.items().filter(|item| item.name != name).find_map(|item| {
            let Kind::Record(record) = &item.kind else { return None };
            let field = record.fields.iter().find(|field| {
                let mut found = false;
                field.ty.for_each_mention(&mut |mention| found |= mention == name);
                found
            })?;
            Some((item, field.name.as_deref()))
        })
    }

    /// The function that binds `symbol`, plainly or in a variant.
    pub fn symbol(&self, symbol: &str) -> Option<(&'a Item, &'a Function)> {
        self.symbols.get(symbol).copied()
    }

    /// Counts a declaration that the model cannot describe, as when a later macro hides it.
    pub fn declares_symbol(&self, symbol: &str) -> bool {
        self.symbols.contains_key(symbol) || self.unbound(symbol).any(|what| what == Declared::Function)
    }

    /// What the header declares as `name` in a form that the model cannot describe.
    pub fn unbound(&self, name: &str) -> impl Iterator<Item = Declared> {
        self.unbound.get(name).into_iter().flatten().copied()
    }
}

/// Versions usually share an item that did not change.
pub(super) fn is_same(old: &Item, new: &Item) -> bool {
    std::ptr::eq(old, new) || old.kind == new.kind
}

/// The struct or union that `ty` is, behind any typedefs.
pub fn record_item<'a>(index: &Index<'a>, ty: &Type) -> Option<(&'a Item, &'a Record)> {
    let item = index.definition(ty)?;
    match &item.kind {
        Kind::Record(record) => Some((item, record)),
        _ => None,
    }
}

pub fn is_unnamed(item: &Item) -> bool {
    match &item.kind {
        Kind::Record(record) => record.spelling.is_none(),
        Kind::Enum(definition) => definition.spelling.is_none(),
        _ => false,
    }
}

fn typedef_depth(index: &Index<'_>, name: &str) -> usize {
    match index.type_item(name).map(|item| &item.kind) {
        Some(Kind::Typedef(Type::Named(inner))) => 1 + typedef_depth(index, inner),
        _ => 0,
    }
}
