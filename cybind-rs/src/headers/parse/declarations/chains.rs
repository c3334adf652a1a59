//! Limits how deeply types may be built on one another.

use rustc_hash::FxHashMap;

use crate::headers::parse::entry::Entry;
use crate::headers::parse::files::LimitPassed;
use crate::model::{Kind, MOST_NESTED_TYPES};

/// The longest chain of typedefs and records that each type so far is built on.
#[derive(Default)]
pub struct Chains {
    /// By the type's name, with whether the type is a typedef.
    lengths: FxHashMap<String, (usize, bool)>,
    checked: usize,
}

impl Chains {
    /// Refuses a chain that later stages would recurse too deeply over. `entries` only ever grows.
    pub fn check(&mut self, entries: &[Entry]) -> Result<(), LimitPassed> {
        for Entry { item, place, .. } in &entries[std::mem::replace(&mut self.checked, entries.len())..] {
            let mut longest = 0;
            let mut follow = |name: &str, is_held: bool| match self.lengths.get(name) {
                Some(&(length, is_typedef)) if is_held || is_typedef => longest = longest.max(length),
                _ => {}
            };
            match &item.kind {
                Kind::Typedef(ty) => ty.for_each_mention(&mut |name| follow(name, ty.held_name().is_some())),
                Kind::Record(record) => {
                    let held = record.fields.iter().filter_map(|field| field.ty.held_name());
                    held.for_each(|name| follow(name, true));
                }
                _ => continue,
            }
            if longest >= MOST_NESTED_TYPES {
                let what = "types build on one another";
                return Err(LimitPassed::new(*place, what, MOST_NESTED_TYPES, "deep"));
            }
            self.lengths.insert(item.name.clone(), (longest + 1, matches!(item.kind, Kind::Typedef(_))));
        }
        Ok(())
    }
}
