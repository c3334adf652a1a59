//! Groups the versions that declare a symbol alike.
//!
//! Comparing these groups, not versions, keeps the work linear in releases that change nothing.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::ptr;

use rustc_hash::FxHashMap;

use super::call::Context;
use crate::compat::layout::moved_parameter;
use crate::model::{Item, Kind, Signature, Type};
use crate::spec::Numbering;

/// A symbol, in the versions where all that it passes has one meaning.
pub(super) struct Revision<'a> {
    pub symbol: &'a str,
    /// The function or variable, as the first of `versions` declares it.
    pub item: &'a Item,
    /// The variant of the function that binds the symbol.
    pub variant: Option<&'a str>,
    /// Positions in the table, oldest first.
    pub versions: Vec<usize>,
    /// The first of `versions` that is pinned, or else the first of all.
    pub first: usize,
    key: Key<'a>,
}

impl<'a> Revision<'a> {
    /// The names of the ids that the function takes in a struct.
    pub fn ids(&self) -> impl Iterator<Item = &'a str> {
        self.key.ids.iter().flatten().map(|(name, _)| *name)
    }
}

/// All that a call's meaning depends on. Types go by the numbers that [`Shapes`] gives them.
#[derive(Clone, PartialEq)]
struct Key<'a> {
    name: &'a str,
    signature: Option<Parameters<'a>>,
    variable: Option<&'a Type>,
    types: Vec<usize>,
    ids: Option<Numbering<'a>>,
}

/// A signature in which a parameter may get a new name, but not another parameter's.
#[derive(Clone)]
struct Parameters<'a>(&'a Signature);

impl PartialEq for Parameters<'_> {
    fn eq(&self, Self(other): &Self) -> bool {
        let Self(one) = self;
        let mut params = one.params.iter().zip(&other.params);
        ptr::eq(*one, *other)
            || one.types().eq(other.types())
                && (one.variadic, &one.convention) == (other.variadic, &other.convention)
                && params.all(|(one, other)| {
                    one.declared_len.zip(other.declared_len).is_none_or(|(one, other)| one == other)
                })
                && moved_parameter(one, other).is_none()
    }
}

/// A type's name, with its declaration or else an enum's size and scheme.
type Shape<'a> = (&'a str, Option<&'a Kind>, u64, Option<usize>);

/// Gives equal numbers to types that are the same all the way down.
#[derive(Default)]
struct Shapes<'a> {
    items: FxHashMap<Shape<'a>, usize>,
    /// Versions share their unchanged items, so most need no hashing of their contents.
    by_address: FxHashMap<*const Item, usize>,
    closures: FxHashMap<Vec<usize>, usize>,
    /// The current version's types, by name.
    of_version: FxHashMap<&'a str, usize>,
}

pub(super) fn by_symbol<'a>(context: &Context<'a>) -> BTreeMap<&'a str, Vec<Revision<'a>>> {
    let (spec, mut shapes) = (context.spec, Shapes::default());
    let has_ids = spec.structs.iter().any(|(_, entry)| entry.ids.is_some());
    let mut revisions: BTreeMap<&str, Vec<Revision>> = BTreeMap::new();
    for (at, version) in context.versions.iter().enumerate() {
        shapes.of_version.clear();
        for item in version.declarations.items() {
            let mut key =
                Key { name: &item.name, signature: None, variable: None, types: Vec::new(), ids: None };
            let mut symbols: Vec<(Option<&str>, &str)> = Vec::new();
            match &item.kind {
                // An inline function that adds arguments calls the symbol as the function that takes them all does.
                Kind::Function(function)
                    if version
                        .declarations
                        .symbol(&function.symbol)
                        .is_some_and(|it| ptr::eq(it.0, item)) =>
                {
                    key.signature = Some(Parameters(&function.signature));
                    let mut params = function.signature.params.iter().filter(|_| has_ids);
                    let ids = params.find_map(|param| version.entry_behind(&param.ty)?.ids.as_ref());
                    key.ids = ids.map(|ids| ids.numbering(version.index()));
                    symbols.push((None, &function.symbol));
                    symbols.extend(
                        function.variants.iter().map(|(variant, symbol)| (Some(&**variant), &**symbol)),
                    );
                }
                Kind::Variable(variable) => {
                    (key.variable, symbols) = (Some(&variable.ty), vec![(None, &*item.name)])
                }
                _ => continue,
            }
            item.for_each_mention(&mut |name| key.types.push(shapes.of_type(context, at, name)));
            for name in spec.carried_by(&item.name).flat_map(|entry| entry.items()) {
                let Some(carried) = version.carried.get(name.get_ref().as_str()) else { continue };
                key.types.extend([
                    shapes.of_item(context, at, carried),
                    shapes.of_type(context, at, &carried.name),
                ]);
            }
            for (variant, symbol) in symbols {
                let known = revisions.entry(symbol).or_default();
                match known.iter_mut().rev().find(|known| known.key == key) {
                    Some(known) => {
                        known.versions.push(at);
                        if version.is_pinned && !context.versions[known.first].is_pinned {
                            known.first = at;
                        }
                    }
                    None => known.push(Revision {
                        symbol,
                        item,
                        variant,
                        versions: vec![at],
                        first: at,
                        key: key.clone(),
                    }),
                }
            }
        }
    }
    revisions
}

impl<'a> Shapes<'a> {
    /// The type `name` of the version at `at`, with every type that it reaches.
    fn of_type(&mut self, context: &Context<'a>, at: usize, name: &'a str) -> usize {
        if let Some(known) = self.of_version.get(name) {
            return *known;
        }
        let reached = context.versions[at].index().reached_from([&Type::Named(name.to_owned())]);
        let items = reached.into_iter().map(|item| self.of_item(context, at, item)).collect();
        let number = number_for(&mut self.closures, items);
        self.of_version.insert(name, number);
        number
    }

    /// An enum counts by its size and its scheme of numbers, so that a new enumerator changes nothing.
    fn of_item(&mut self, context: &Context<'a>, at: usize, item: &'a Item) -> usize {
        if let Kind::Enum(definition) = &item.kind {
            return number_for(
                &mut self.items,
                (&item.name, None, definition.size, context.enums.scheme(&item.name, at)),
            );
        }
        *self
            .by_address
            .entry(item)
            .or_insert_with(|| number_for(&mut self.items, (&item.name, Some(&item.kind), 0, None)))
    }
}

fn number_for<K: Hash + Eq>(numbers: &mut FxHashMap<K, usize>, key: K) -> usize {
    let next = numbers.len();
    *numbers.entry(key).or_insert(next)
}
