//! Gives files of their own to the items that not every program needs.
//!
//! Features switch whole files on, and a file of definitions does not change when a release is pinned. So a struct
//! that a later release is likely to supersede is set apart in advance, with the functions that take it. Such a
//! struct is one that has changed before, or one that holds another struct.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Module, TypeBinding};
use crate::model::history::{FirstSeen, Revision};
use crate::model::release::Release;
use crate::model::{Item, Kind, Record};
use crate::spec::Specs;

/// Items that share a folder of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Group<'a> {
    /// A struct that may be superseded, with its typedefs and the functions that take it.
    Struct(&'a str),
    /// Functions that the next release after this one superseded or removed, with their wrappers.
    Until(Release),
    /// The items that the spec puts behind a feature, with all that needs them.
    Feature(&'a str),
}

/// A struct's name is cut to this length for its folder. Two structs that then have one name share the folder.
const LONGEST: usize = 64;

/// The groups that earlier releases have given out. A revision keeps its first group.
#[derive(Default)]
pub(super) struct Groups<'a> {
    first_revisions: FirstSeen<(&'a str, &'a str), Option<Revision>>,
    of_records: FirstSeen<Option<Revision>, Option<&'a str>>,
    of_types: FirstSeen<Option<Revision>, Option<Group<'a>>>,
    /// One spelling for names that a file system may not tell apart.
    spellings: FirstSeen<(&'a str, String), &'a str>,
}

impl<'a> Groups<'a> {
    pub fn assign(&mut self, module: &mut Module<'a>) {
        let behind = records_behind(&module.types);
        let structs = self.of_records(module, &behind);
        let features = self.features_of_types(module);
        for ty in &mut module.types {
            let name = ty.item.name.as_str();
            let of_struct = || (*structs.get(behind.get(name)?)?).map(Group::Struct);
            let group = features.get(name).copied().map(Group::Feature).or_else(of_struct);
            ty.group = self.of_types.claim(module.view.revision(name), group);
        }
        for constant in &mut module.constants {
            let mut feature = module.spec.feature_of(constant.name);
            constant.ty.for_each_mention(&mut |name| feature = feature.or(features.get(name).copied()));
            constant.group = feature.map(Group::Feature);
        }
    }

    fn features_of_types(&self, module: &Module<'a>) -> FxHashMap<&'a str, &'a str> {
        let mut features: FxHashMap<&str, &str> = FxHashMap::default();
        let mut undecided: Vec<&Item> = Vec::new();
        for item in module.types.iter().map(|ty| ty.item) {
            match (self.of_types.get(&module.view.revision(&item.name)), module.spec.feature_of(&item.name)) {
                (Some(Some(Group::Feature(feature))), _) | (None, Some(feature)) => {
                    features.insert(&item.name, feature);
                }
                (None, None) => undecided.push(item),
                (Some(_), _) => {}
            }
        }
        // Pointers may lead forward, so one pass in header order is not always enough.
        let mut known = 0;
        while features.len() > known {
            known = features.len();
            for item in &undecided {
                item.for_each_mention(&mut |name| {
                    if let Some(&feature) = features.get(name) {
                        features.entry(&item.name).or_insert(feature);
                    }
                });
            }
        }
        features
    }

    fn of_records(
        &mut self,
        module: &Module<'a>,
        behind: &FxHashMap<&'a str, &'a str>,
    ) -> FxHashMap<&'a str, Option<&'a str>> {
        let mut groups = FxHashMap::default();
        let mut of_parents: FxHashMap<&str, &str> = FxHashMap::default();
        // A parent comes before its unnamed members.
        for item in module.types.iter().filter(|ty| ty.record.is_some()).map(|ty| ty.item) {
            let (name, revision) = (item.name.as_str(), module.view.revision(&item.name));
            let has_changed = self.first_revisions.claim((&module.spec.name, name), revision) != revision;
            let mut children: Vec<&str> = Vec::new();
            item.for_each_mention(&mut |name| children.extend(behind.get(name)));
            children.retain(|child| *child != name);

            let group = (has_changed || !children.is_empty()).then(|| {
                let inherited = of_parents.get(name).filter(|_| is_unnamed(item));
                inherited.copied().unwrap_or_else(|| self.spelling(&module.spec.name, name))
            });
            let group = self.of_records.claim(revision, group);
            of_parents.extend(group.iter().flat_map(|group| children.iter().map(|child| (*child, *group))));
            groups.insert(name, group);
        }
        groups
    }

    fn spelling(&mut self, library: &'a str, name: &'a str) -> &'a str {
        let short = &name[..name.floor_char_boundary(LONGEST)];
        self.spellings.claim((library, short.to_lowercase()), short)
    }
}

/// A function goes with the types that it takes, which must have their groups already.
pub(super) fn assign_to_functions(module: &mut Module<'_>) {
    let groups: FxHashMap<&str, Group<'_>> =
        module.types.iter().filter_map(|ty| Some((ty.item.name.as_str(), ty.group?))).collect();
    for function in &mut module.functions {
        let mut feature = module.spec.feature_of(&function.item.name).map(Group::Feature);
        function.item.for_each_mention(&mut |name| {
            let group = groups.get(name).copied();
            feature = feature.or(group.filter(|group| matches!(group, Group::Feature(_))));
            function.group = function.group.or(group);
        });
        function.group = feature.or(function.group);
    }
}

/// Groups the functions that are gone by the portable base, by the last release that has them. Later releases then
/// do not compile them. The base never moves, so pinning a later release moves no function to another file.
pub(super) fn set_superseded_functions_apart(specs: &Specs, modules: &mut [Module<'_>]) {
    let mut last_users = FirstSeen::default();
    for spec in &specs.libraries {
        let Some(base) = specs.portable_base(spec) else { continue };
        let newest_first = modules.iter().rev().filter(|module| module.spec.name == spec.name);
        for module in newest_first.skip_while(|module| module.view.origin.release != base) {
            let last = Some(module.view.origin.release).filter(|release| *release != base);
            for function in &module.functions {
                last_users.claim((function.origin, function.defined_as()), last);
            }
        }
    }
    for function in modules.iter_mut().flat_map(|module| &mut module.functions) {
        if let Some(Some(last)) = last_users.get(&(function.origin, function.defined_as()))
            && !matches!(function.group, Some(Group::Feature(_)))
        {
            function.group = Some(Group::Until(last));
        }
    }
}

fn is_unnamed(item: &Item) -> bool {
    matches!(item.kind, Kind::Record(Record { spelling: None, .. }))
}

/// For each record, and each typedef that leads to one, that record.
fn records_behind<'a>(types: &[TypeBinding<'a>]) -> FxHashMap<&'a str, &'a str> {
    let records = types.iter().filter(|ty| ty.record.is_some()).map(|ty| ty.item.name.as_str());
    let mut behind: FxHashMap<&str, &str> = records.map(|name| (name, name)).collect();
    for item in types.iter().map(|ty| ty.item).filter(|item| matches!(item.kind, Kind::Typedef(_))) {
        let mut record = None;
        item.for_each_mention(&mut |name| record = record.or(behind.get(name).copied()));
        behind.extend(record.map(|record| (item.name.as_str(), record)));
    }
    behind
}
