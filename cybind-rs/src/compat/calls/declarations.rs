//! Groups the releases that declare a guarded symbol alike.
//!
//! Comparing these groups, not releases, keeps the work linear in releases that change nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::call::Prototype;
use super::headers::Headers;
use super::{equivalent_symbol, guards};
use crate::model::release::Release;
use crate::model::{Index, Item, Kind, Signature};
use crate::spec::{LibrarySpec, Numbering};

/// A symbol, in the releases where it has one signature, reaches the same types and takes the same ids.
pub(super) struct Declaration<'h, 'a> {
    /// The documented name.
    pub name: &'a str,
    /// That of the first of `releases`.
    pub prototype: Prototype<'h>,
    ids: Numbering<'a>,
    pub reached: Vec<&'a Item>,
    pub releases: Vec<Release>,
}

pub(super) fn by_symbol<'h, 'a>(
    spec: &LibrarySpec,
    all: &'h [Headers<'a>],
) -> BTreeMap<&'a str, Vec<Declaration<'h, 'a>>> {
    let mut declarations: BTreeMap<&str, Vec<Declaration>> = BTreeMap::new();
    for Headers { release, index, .. } in all {
        for item in &index.library.items {
            let Kind::Function(function) = &item.kind else { continue };
            if !guards(spec, &item.name) && equivalent_symbol(spec, &item.name, function).is_none() {
                continue;
            }
            for symbol in [&function.symbol].into_iter().chain(function.variants.values()) {
                let new = Declaration {
                    name: &item.name,
                    prototype: Prototype { index, function },
                    ids: spec.ids_taken(index, &function.signature),
                    reached: reached(index, &function.signature),
                    releases: vec![*release],
                };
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

/// The patches that report their pin's version, and declare no guarded symbol differently from it.
/// `reported` has the version of each of `all`.
pub(super) fn redundant_patches(
    spec: &LibrarySpec,
    all: &[Headers],
    reported: &[(Release, Option<String>)],
) -> Vec<Release> {
    let mut patches: Vec<Release> =
        all.iter().filter(|headers| !headers.pinned).map(|headers| headers.release).collect();
    if !patches.is_empty() {
        let version = |wanted: Release| {
            reported.iter().find(|(release, _)| *release == wanted).map(|(_, version)| version)
        };
        let declarations = by_symbol(spec, all);
        patches.retain(|patch| {
            let pin = patch.without_patch();
            let mut groups = declarations.values().flatten().map(|declaration| &declaration.releases);
            version(*patch) == version(pin)
                && groups.all(|group| !group.contains(patch) || group.contains(&pin))
        });
    }
    patches
}

impl Declaration<'_, '_> {
    fn is_like(&self, other: &Self) -> bool {
        self.name == other.name
            && self.prototype.function.signature == other.prototype.function.signature
            && self.ids == other.ids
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
