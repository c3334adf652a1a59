//! Records that come in numbered versions, of which a library hands out only its newest.
//!
//! Such a record travels in a buffer, and its old versions stay declared. So nothing but the spec
//! can tell that a new struct is more than an addition.

use super::graph::Graph;
use super::record_item;
use crate::model::{Index, Item, Type};
use crate::spec::LibrarySpec;

/// How far the number of a later version is looked for.
const MOST_STEPS: u32 = 64;

impl<'a> Graph<'a> {
    /// Pairs the type `name` with its successor, if it is the old library's newest and not the new one's.
    pub fn find_successor(&mut self, name: &str) {
        let is_newest_only = |spec: &LibrarySpec| spec.structs.covering(name).any(|(_, it)| it.newest_only);
        if !self.spec.is_some_and(is_newest_only) || later_version(self.old, name).is_some() {
            return;
        }
        if let Some((old, new)) = record(self.old, name).zip(later_version(self.new, name)) {
            let node = self.node(old, new);
            if !self.superseded.contains(&node) {
                self.superseded.push(node);
            }
        }
    }
}

/// The newest record that is named like `name` with a higher number. No number counts as 1.
pub fn later_version<'a>(index: &Index<'a>, name: &str) -> Option<&'a Item> {
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let number: u32 = name[stem.len()..].parse().unwrap_or(1);
    (1..=MOST_STEPS).rev().find_map(|step| record(index, &format!("{stem}{}", number.checked_add(step)?)))
}

fn record<'a>(index: &Index<'a>, name: &str) -> Option<&'a Item> {
    record_item(index, &Type::Named(name.to_owned())).map(|(item, _)| item)
}
