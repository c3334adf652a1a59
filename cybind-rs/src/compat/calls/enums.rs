//! Follows each enum through the versions of a library, and matches its enumerators by name.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Version;
use crate::compat::layout::{Graph, Rule, constants};
use crate::model::{Index, Item, Kind, Target, Type, naming};
use crate::spec::{LibrarySpec, Numbering};

/// The enums that some version renumbers, by name. Every other enum means the same in all versions.
pub(super) struct Enums<'a>(FxHashMap<&'a str, History<'a>>);

struct History<'a> {
    /// For each version that has the enum: its enumerators, and the position of its scheme.
    versions: BTreeMap<usize, (Numbering<'a>, usize)>,
    /// A scheme holds the enumerators of all the versions that agree on their numbers.
    schemes: Vec<Numbering<'a>>,
}

impl<'a> Enums<'a> {
    pub fn new(spec: &LibrarySpec, versions: &'a [Version<'a>]) -> Self {
        let mut declared: FxHashMap<&str, Vec<(usize, &Item, Numbering)>> = FxHashMap::default();
        for (at, version) in versions.iter().enumerate() {
            let mut aliases = macro_aliases(spec, version.index());
            for item in version.index().library.items.iter().filter(|item| matches!(item.kind, Kind::Enum(_)))
            {
                let aliases = aliases.remove(item.name.as_str()).unwrap_or_default();
                declared.entry(&item.name).or_default().push((at, item, aliases));
            }
        }
        declared.retain(|_, all| {
            all.iter().any(|(_, item, aliases)| (&item.kind, aliases) != (&all[0].1.kind, &all[0].2))
        });
        let histories = declared.into_iter().map(|(name, all)| (name, History::new(spec, versions, all)));
        Self(histories.filter(|(_, history)| history.schemes.len() > 1).collect())
    }

    /// Two versions give an enum's numbers the same meanings if they have the same scheme.
    pub fn scheme(&self, name: &str, version: usize) -> Option<usize> {
        Some(self.0.get(name)?.versions.get(&version)?.1)
    }

    /// The scheme of each version, for each enum that has several.
    pub fn schemes(&self) -> BTreeMap<String, BTreeMap<usize, usize>> {
        let by_version =
            |history: &History| history.versions.iter().map(|(at, (_, scheme))| (*at, *scheme)).collect();
        self.0.iter().map(|(name, history)| ((*name).to_owned(), by_version(history))).collect()
    }

    /// Whether a value of our type `ty` holds, or leads to, an enum that the library numbers differently.
    pub fn differ_in(&self, index: &Index, ty: &Type, (ours, theirs): (usize, usize)) -> bool {
        let differs = |item: &&Item| self.between(&item.name, ours, theirs).is_some();
        !self.0.is_empty() && index.reached_from([ty]).iter().any(differs)
    }

    /// Our scheme of an enum and the library's enumerators, if the two versions have different schemes.
    pub fn between(
        &self,
        name: &str,
        ours: usize,
        theirs: usize,
    ) -> Option<(&Numbering<'a>, &Numbering<'a>)> {
        let history = self.0.get(name)?;
        let (ours, theirs) = (history.versions.get(&ours)?, history.versions.get(&theirs)?);
        (ours.1 != theirs.1).then(|| (&history.schemes[ours.1], &theirs.0))
    }
}

impl<'a> History<'a> {
    fn new(
        spec: &LibrarySpec,
        versions: &[Version],
        declared: Vec<(usize, &'a Item, Numbering<'a>)>,
    ) -> Self {
        let mut all: Vec<(usize, Numbering)> = Vec::new();
        for (at, item, mut numbering) in declared {
            if let Kind::Enum(definition) = &item.kind {
                numbering.extend(
                    definition
                        .enumerators
                        .iter()
                        .map(|it| (it.name.as_str(), spec.corrected(&it.name, it.value))),
                );
            }
            all.push((at, numbering));
        }
        // A count, a mask or a version number is meant to change, and selects nothing.
        let (mut moving, mut renumbered) = (FxHashSet::default(), FxHashSet::default());
        for ((old, before), (new, after)) in all.iter().zip(&all[1..]) {
            let graph = Graph::new(Some(spec), versions[*old].index(), versions[*new].index(), Target::Linux);
            for &(name, _) in before.difference(after) {
                match constants::rule_of_change(&graph, name) {
                    Some(Rule::ValueChanged) => _ = renumbered.insert(name),
                    Some(Rule::ConstantSuperseded) | None => {}
                    Some(_) => _ = moving.insert(name),
                }
            }
        }
        // Pins go first, so that finding a patch changes no release's bindings.
        all.sort_by_key(|(at, _)| !versions[*at].is_pinned);
        let mut history = Self { versions: BTreeMap::new(), schemes: Vec::new() };
        for (at, mut numbering) in all {
            numbering.retain(|(name, _)| !moving.contains(name) || renumbered.contains(name));
            let agrees = |scheme: &Numbering| {
                changes(scheme, std::slice::from_ref(&numbering)).is_empty()
                    && changes(&numbering, std::slice::from_ref(scheme)).is_empty()
            };
            let scheme = history.schemes.iter().rposition(agrees).unwrap_or(history.schemes.len());
            history.schemes.resize_with(history.schemes.len().max(scheme + 1), Numbering::new);
            history.schemes[scheme].extend(&numbering);
            history.versions.insert(at, (numbering, scheme));
        }
        history
    }
}

/// The macros that stand for an enumerator, by the name of its enum.
fn macro_aliases<'a>(spec: &LibrarySpec, index: &Index<'a>) -> FxHashMap<&'a str, Numbering<'a>> {
    let mut aliases: FxHashMap<&str, Numbering> = FxHashMap::default();
    for item in &index.library.items {
        if let Kind::Constant(constant) = &item.kind
            && let Some(owner @ Item { kind: Kind::Enum(_), .. }) = index.definition(&constant.ty)
            && let Some(value) = index.integer(&item.name, Target::Linux)
        {
            aliases.entry(&owner.name).or_default().insert((&item.name, spec.corrected(&item.name, value)));
        }
    }
    aliases
}

pub(super) fn names_of<'n, 'a>(
    numbering: &'n Numbering<'a>,
    number: i64,
) -> impl Iterator<Item = &'a str> + use<'n, 'a> {
    numbering.iter().filter(move |(_, value)| *value == number).map(|(name, _)| *name)
}

fn numbers_of<'n>(numbering: &'n Numbering<'n>, name: &'n str) -> impl Iterator<Item = i64> + 'n {
    numbering.range((name, i64::MIN)..=(name, i64::MAX)).map(|(_, number)| *number)
}

/// Each of our numbers that does not mean the same in all of `theirs`, with the number that does. That is `None`
/// if there is no such number.
pub(super) fn changes(ours: &Numbering, theirs: &[Numbering]) -> BTreeMap<i64, Option<i64>> {
    let doubtful: BTreeSet<i64> =
        theirs.iter().flat_map(|theirs| ours.difference(theirs)).map(|(_, number)| *number).collect();
    let change = |number: i64| {
        let names: Vec<&str> = names_of(ours, number).collect();
        let means_it = |theirs: &Numbering, other: i64| {
            let is_ours = |name: &str| numbers_of(ours, name).next().is_some();
            let has_name = names.iter().any(|name| numbers_of(theirs, name).next().is_some());
            let is_alike = |their_name: &str| {
                names.iter().any(|name| {
                    *name == their_name
                        || other == number && are_versions(name, their_name)
                        || other == number
                            && !has_name
                            && !is_ours(their_name)
                            && is_renamed(name, their_name)
                })
            };
            // A library turns down a number that means nothing to it.
            names_of(theirs, other).any(is_alike) || !has_name && names_of(theirs, other).next().is_none()
        };
        let namesakes =
            theirs.iter().flat_map(|theirs| names.iter().flat_map(|name| numbers_of(theirs, name)));
        [number]
            .into_iter()
            .chain(namesakes)
            .find(|other| theirs.iter().all(|theirs| means_it(theirs, *other)))
    };
    doubtful
        .into_iter()
        .map(|number| (number, change(number)))
        .filter(|(from, to)| Some(*from) != *to)
        .collect()
}

/// A name may pass from `NAME_V1` to `NAME_V2` while both numbers keep their meanings.
fn are_versions(one: &str, other: &str) -> bool {
    naming::is_version_of(one, other) || naming::is_version_of(other, one)
}

/// Whether one name only gains or loses words, or is a placeholder. Any other new name may be a new meaning.
fn is_renamed(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|name| BTreeSet::from_iter(naming::words(name)));
    let is_longer = |long: &BTreeSet<String>, short: &BTreeSet<String>| {
        long.len() > short.len() && long.is_superset(short)
    };
    is_longer(&one, &other)
        || is_longer(&other, &one)
        || one.contains("reserved")
        || other.contains("reserved")
}
