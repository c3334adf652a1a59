//! Groups the releases that declare a guarded symbol alike.
//!
//! Comparing these groups, not releases, keeps the work linear in releases that change nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::guards;
use super::headers::Headers;
use crate::model::{Function, Index, Item, Kind, Signature};
use crate::release::Release;
use crate::spec::LibrarySpec;

/// A symbol, in the releases where it has one signature and reaches the same types.
pub(super) struct Declaration<'h, 'a> {
    /// The documented name.
    pub name: &'a str,
    pub function: &'a Function,
    /// That of the first of `releases`.
    pub index: &'h Index<'a>,
    pub reached: Vec<&'a Item>,
    pub releases: Vec<Release>,
}

pub(super) fn by_symbol<'h, 'a>(
    spec: &LibrarySpec,
    all: &'h [Headers<'a>],
) -> BTreeMap<&'a str, Vec<Declaration<'h, 'a>>> {
    let mut declarations: BTreeMap<&str, Vec<Declaration>> = BTreeMap::new();
    for Headers { release, index } in all {
        for item in &index.library.items {
            let (Kind::Function(function), true) = (&item.kind, guards(spec, &item.name)) else { continue };
            for symbol in [&function.symbol].into_iter().chain(function.variants.values()) {
                let reached = reached(index, &function.signature);
                let new =
                    Declaration { name: &item.name, function, index, reached, releases: vec![*release] };
                let known = declarations.entry(symbol).or_default();
                match known.iter_mut().rev().find(|known| known.is_like(&new)) {
                    Some(known) => known.releases.push(*release),
                    None => known.push(new),
                }
            }
        }
    }
    declarations
}

impl Declaration<'_, '_> {
    fn is_like(&self, other: &Self) -> bool {
        self.name == other.name
            && self.function.signature == other.function.signature
            && self.reached.len() == other.reached.len()
            && self.reached.iter().zip(&other.reached).all(|(one, other)| same_type(one, other))
    }
}

fn same_type(one: &Item, other: &Item) -> bool {
    match (&one.kind, &other.kind) {
        (Kind::Enum(one), Kind::Enum(other)) => one.size == other.size,
        _ => std::ptr::eq(one, other) || (one.name == other.name && one.kind == other.kind),
    }
}

fn reached<'a>(index: &Index<'a>, signature: &'a Signature) -> Vec<&'a Item> {
    let (mut pending, mut seen, mut items) = (Vec::new(), BTreeSet::new(), Vec::new());
    signature.for_each_mention(&mut |name| pending.push(name));
    while let Some(name) = pending.pop() {
        if let Some(item) = index.type_item(name).filter(|_| seen.insert(name)) {
            item.for_each_mention(&mut |name| pending.push(name));
            items.push(item);
        }
    }
    items
}
