//! Which releases have each field of the structs that guarded functions reach.

use std::collections::{BTreeMap, BTreeSet};

use super::headers::Headers;
use crate::model::release::Release;
use crate::model::{Item, Kind, Target};

pub struct StructFields {
    /// The tag and the typedefs.
    pub names: BTreeSet<String>,
    /// The fields, grouped by the releases that have them.
    pub fields: BTreeMap<Vec<Release>, Vec<String>>,
}

pub(super) fn fields(all: &[Headers], reached: &BTreeSet<&str>) -> Vec<StructFields> {
    let mut names: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    let mut having: BTreeMap<&str, BTreeMap<&str, Vec<Release>>> = BTreeMap::new();
    for Headers { release, index, .. } in all {
        for item in index.library.items.iter().filter(|item| item.is_type()) {
            let Some(Item { name, kind: Kind::Record(record), foreign: false, .. }) = index
                .definition_named(&item.name)
                .filter(|definition| reached.contains(definition.name.as_str()))
            else {
                continue;
            };
            names.entry(name).or_default().insert(item.name.clone());
            if *name == item.name {
                for member in index.members(record, Target::Linux) {
                    having.entry(name).or_default().entry(member.name).or_default().push(*release);
                }
            }
        }
    }
    let group = |(record, members): (&str, BTreeMap<&str, Vec<Release>>)| {
        let mut fields: BTreeMap<Vec<Release>, Vec<String>> = BTreeMap::new();
        for (member, releases) in members {
            fields.entry(releases).or_default().push(member.to_owned());
        }
        StructFields { names: names.remove(record).unwrap_or_default(), fields }
    };
    having.into_iter().map(group).collect()
}
