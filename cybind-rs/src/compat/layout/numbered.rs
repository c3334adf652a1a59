//! Records that come in numbered versions, of which a library hands out only its newest.
//!
//! Such a record travels in a buffer, and its old versions stay declared. So nothing but the spec
//! can tell that a new struct is more than an addition.

use std::fmt::Write;

use super::graph::Graph;
use crate::model::{Index, Item, Kind};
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
    let mut later = stem.to_owned();
    (1..=MOST_STEPS).rev().find_map(|step| {
        later.truncate(stem.len());
        write!(later, "{}", number.checked_add(step)?).ok()?;
        record(index, &later)
    })
}

fn record<'a>(index: &Index<'a>, name: &str) -> Option<&'a Item> {
    index.definition_named(name).filter(|item| matches!(item.kind, Kind::Record(_)))
}
