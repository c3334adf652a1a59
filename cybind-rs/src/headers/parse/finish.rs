//! The passes that turn a target's entries into a library's items.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::entry::{Entry, unbound};
use super::files::Files;
use super::groups::Groups;
use crate::model::{Declared, Item, Kind};

/// Drops each enumerator that a macro of the same name hides: `#define KIND_MAX (KIND_MAX - 1)`.
pub fn drop_hidden_enumerators(entries: &mut [Entry]) {
    let constants = entries.iter().filter(|entry| matches!(entry.item.kind, Kind::Constant(_)));
    let names: FxHashSet<String> = constants.map(|entry| entry.item.name.clone()).collect();
    for entry in entries {
        if let Kind::Enum(definition) = &mut entry.item.kind {
            definition.enumerators.retain(|enumerator| !names.contains(&enumerator.name));
        }
    }
}

/// Unbinds whatever needs an unbound type.
pub fn spread_unbound(entries: &mut [Entry]) {
    let is_unbound_type =
        |item: &Item| matches!(&item.kind, Kind::Unbound(unbound) if unbound.what == Declared::Type);
    let unbound_types = entries.iter().filter(|entry| is_unbound_type(&entry.item));
    let mut lost = Vec::from_iter(unbound_types.map(|entry| entry.item.name.as_str()));
    let mut users: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for (index, entry) in entries.iter().enumerate() {
        entry.item.for_each_mention(&mut |name| users.entry(name).or_default().push(index));
    }
    let mut reasons: FxHashMap<usize, String> = FxHashMap::default();
    while let Some(name) = lost.pop() {
        for user in users.remove(name).unwrap_or_default() {
            reasons.entry(user).or_insert_with(|| format!("it needs `{name}`, which is not bound"));
            if entries[user].item.is_type() {
                lost.push(&entries[user].item.name);
            }
        }
    }
    for (index, reason) in reasons {
        let Entry { item, is_macro, .. } = &mut entries[index];
        let what = match item.kind {
            _ if *is_macro => Declared::Macro,
            Kind::Function(_) => Declared::Function,
            Kind::Inline(_) => Declared::InlineFunction,
            Kind::Variable(_) | Kind::Constant(_) => Declared::Variable,
            _ => Declared::Type,
        };
        item.kind = unbound(what, reason);
    }
}

/// The library's own items and the foreign types that they reach or that it `borrows`, in header order.
pub fn into_items(mut entries: Vec<Entry>, files: &Files, borrows: &[String]) -> Vec<Arc<Item>> {
    let items = entries.iter().map(|entry| &entry.item);
    let foreign_types = items.clone().filter(|item| item.foreign && item.is_type());
    let mut unreached = FxHashMap::from_iter(foreign_types.map(|item| (item.name.as_str(), item)));
    let mut unvisited: Vec<&Item> =
        items.filter(|item| !item.foreign || item.is_type() && borrows.contains(&item.name)).collect();
    let mut reached = FxHashSet::from_iter(borrows.iter().cloned());
    while let Some(item) = unvisited.pop() {
        item.for_each_mention(&mut |name| {
            if let Some(foreign) = unreached.remove(name) {
                reached.insert(name.to_owned());
                unvisited.push(foreign);
            }
        });
    }
    entries.retain(|entry| !entry.item.foreign || reached.contains(&entry.item.name));
    entries.sort_by_cached_key(|entry| files.order(entry.place));
    let mut groups = Groups::default();
    let finish = |Entry { mut item, place, .. }| {
        if let Kind::Unbound(unbound) = &mut item.kind {
            unbound.place = files.describe(place);
            item.doc = None;
        }
        if let Kind::Function(_) = item.kind {
            item.group = groups.at(files, place);
        }
        item.place = item.is_exotic().then(|| files.describe(place));
        Arc::new(item)
    };
    entries.into_iter().map(finish).collect()
}
