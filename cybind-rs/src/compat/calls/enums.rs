//! Follows each enum through the versions of a library, and matches its enumerators by name.

use std::collections::{BTreeMap, BTreeSet};
use std::slice;

use rustc_hash::{FxHashMap, FxHashSet};

use super::versions::Version;
use crate::compat::layout::{Graph, Rule, constants};
use crate::model::{Index, Item, Kind, Target, naming};
use crate::spec::{LibrarySpec, Numbering};

/// The enums that some version renumbers. Every other enum means the same in all versions.
pub(super) struct Enums<'a>(Vec<History<'a>>);

struct History<'a> {
    /// For each version that has the enum: its name there, its enumerators, and the position of its scheme.
    versions: BTreeMap<usize, (&'a str, Numbering<'a>, usize)>,
    /// A scheme holds the enumerators of all the versions that agree on their numbers.
    schemes: Vec<Numbering<'a>>,
}

/// An enum in the version at some position, with the macros that stand for its enumerators.
type Declared<'a> = (usize, &'a Item, Numbering<'a>);

impl<'a> Enums<'a> {
    pub fn new(spec: &LibrarySpec, versions: &[Version<'a>]) -> Self {
        // An enum may get a new tag, so it is also known by the names of its enumerators.
        let (mut enums, mut by_name): (Vec<Vec<Declared>>, FxHashMap<&str, usize>) = Default::default();
        for (at, version) in versions.iter().enumerate() {
            let mut aliases = macro_aliases(spec, version.index());
            for item in version.index().library.items.iter().filter(|item| matches!(item.kind, Kind::Enum(_)))
            {
                let names =
                    || [item.name.as_str()].into_iter().chain(item.enumerators().iter().map(|it| &*it.name));
                let is_free = |known: &usize| enums[*known].last().is_some_and(|last| last.0 < at);
                let mut candidates = names().filter_map(|name| by_name.get(name).copied());
                let known = candidates.find(is_free).unwrap_or(enums.len());
                enums.resize_with(enums.len().max(known + 1), Vec::new);
                if enums[known].last().is_none_or(|last| !std::ptr::eq(last.1, &**item)) {
                    by_name.extend(names().map(|name| (name, known)));
                }
                enums[known].push((at, item, aliases.remove(item.name.as_str()).unwrap_or_default()));
            }
        }
        enums.retain(|all| all.iter().any(|one| (&one.1.kind, &one.2) != (&all[0].1.kind, &all[0].2)));
        let histories = enums.into_iter().map(|declared| History::new(spec, versions, declared));
        Self(histories.filter(|history| history.schemes.len() > 1).collect())
    }

    /// Two versions give an enum's numbers the same meanings if they have the same scheme.
    pub fn scheme(&self, name: &str, version: usize) -> Option<usize> {
        let mut enums = self.0.iter().filter_map(|history| history.versions.get(&version));
        enums.find(|it| it.0 == name).map(|it| it.2)
    }

    /// Each of our enums that the library numbers differently: its name, our scheme, and the library's enumerators.
    pub fn between(&self, ours: usize, theirs: usize) -> Vec<(&'a str, &Numbering<'a>, &Numbering<'a>)> {
        let mut renumbered = Vec::new();
        for History { versions, schemes } in &self.0 {
            let differing =
                versions.get(&ours).zip(versions.get(&theirs)).filter(|(ours, theirs)| ours.2 != theirs.2);
            renumbered.extend(differing.map(|(ours, theirs)| (ours.0, &schemes[ours.2], &theirs.1)));
        }
        renumbered
    }
}

impl<'a> History<'a> {
    fn new(spec: &LibrarySpec, versions: &[Version], mut all: Vec<Declared<'a>>) -> Self {
        for (_, item, numbering) in &mut all {
            numbering
                .extend(item.enumerators().iter().map(|it| (&*it.name, spec.corrected(&it.name, it.value))));
        }
        // A count, a mask or a version number is meant to change, and selects nothing.
        let (mut moving, mut renumbered) = (FxHashSet::default(), FxHashSet::default());
        for ((old, _, before), (new, _, after)) in all.iter().zip(&all[1..]) {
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
        all.sort_by_key(|(at, ..)| !versions[*at].is_pinned);
        let mut history = Self { versions: BTreeMap::new(), schemes: Vec::new() };
        let mut previous = None;
        for (at, item, mut numbering) in all {
            numbering.retain(|(name, _)| !moving.contains(name) || renumbered.contains(name));
            let agrees = |scheme: &Numbering| {
                changes(scheme, slice::from_ref(&numbering)).is_empty()
                    && changes(&numbering, slice::from_ref(scheme)).is_empty()
            };
            let before = previous.replace(at).map(|previous| &history.versions[&previous]);
            if let Some(&(_, _, scheme)) = before.filter(|(_, before, _)| *before == numbering) {
                history.versions.insert(at, (&item.name, numbering, scheme));
                continue;
            }
            let scheme = history.schemes.iter().rposition(agrees).unwrap_or(history.schemes.len());
            history.schemes.resize_with(history.schemes.len().max(scheme + 1), Numbering::new);
            history.schemes[scheme].extend(&numbering);
            history.versions.insert(at, (&item.name, numbering, scheme));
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

type NamesByNumber<'a> = FxHashMap<i64, Vec<&'a str>>;

fn names_by_number<'a>(numbering: &Numbering<'a>) -> NamesByNumber<'a> {
    let mut names = NamesByNumber::default();
    for (name, number) in numbering {
        names.entry(*number).or_default().push(name);
    }
    names
}

fn numbers_of<'n>(numbering: &'n Numbering<'n>, name: &'n str) -> impl Iterator<Item = i64> + 'n {
    numbering.range((name, i64::MIN)..=(name, i64::MAX)).map(|(_, number)| *number)
}

/// Each of our numbers that does not mean the same in all of `theirs`, with the number that does. That is `None`
/// if there is no such number.
pub(super) fn changes(ours: &Numbering, theirs: &[Numbering]) -> BTreeMap<i64, Option<i64>> {
    let doubtful: BTreeSet<i64> =
        theirs.iter().flat_map(|theirs| ours.difference(theirs)).map(|(_, number)| *number).collect();
    if doubtful.is_empty() {
        return BTreeMap::new();
    }
    let our_names = names_by_number(ours);
    let their_names = Vec::from_iter(theirs.iter().map(names_by_number));
    let change = |number: i64| {
        let names = &our_names[&number];
        let means_it = |theirs: &Numbering, by_number: &NamesByNumber, other: i64| {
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
            by_number.get(&other).map_or(!has_name, |their_names| their_names.iter().copied().any(is_alike))
        };
        let namesakes =
            theirs.iter().flat_map(|theirs| names.iter().flat_map(|name| numbers_of(theirs, name)));
        let mut candidates = [number].into_iter().chain(namesakes);
        candidates.find(|other| {
            theirs.iter().zip(&their_names).all(|(theirs, names)| means_it(theirs, names, *other))
        })
    };
    let changes = doubtful.into_iter().map(|number| (number, change(number)));
    changes.filter(|(from, to)| Some(*from) != *to).collect()
}

/// `changes` for single bits alone, if moving those bits also gives each named number its right translation. A value
/// can then be translated as a set of flags.
pub(super) fn as_flags(
    named: &Numbering,
    changes: &BTreeMap<i64, Option<i64>>,
) -> Option<BTreeMap<i64, Option<i64>>> {
    let mut bits = changes.clone();
    bits.retain(|from, to| from.count_ones() == 1 && to.is_none_or(|to| to.count_ones() == 1));
    let by_bits = |number: i64| {
        let kept = bits.keys().fold(number, |kept, bit| kept & !bit);
        bits.iter()
            .filter(|(bit, _)| number & *bit != 0)
            .try_fold(kept, |moved, (_, to)| Some(moved | (*to)?))
    };
    let is_right = |number: &i64| by_bits(*number) == *changes.get(number).unwrap_or(&Some(*number));
    named.iter().all(|(_, number)| is_right(number)).then_some(bits)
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
    let is_placeholder = one.contains("reserved") || other.contains("reserved");
    is_longer(&one, &other) || is_longer(&other, &one) || is_placeholder
}
