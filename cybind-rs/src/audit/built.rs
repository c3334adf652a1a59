//! Finds the releases that a binary may have been built for.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::TargetFacts;
use super::inventory::{Call, Component, Use};
use super::known::{Known, Positions, Version};
use super::numbering;
use super::outcome::{Evidence, Notes, quoted};
use crate::compat::layout::Mix;
use crate::model::Target;
use crate::model::release::{Release, Series};

/// The releases that one use of a library may have been built for.
pub struct Built<'s> {
    /// There is one group, unless a program mixes the bindings of several releases.
    pub groups: Vec<Group<'s>>,
    /// The evidence, as a phrase such as "its symbols".
    pub from: String,
}

/// Calls that were all built for one of `positions`.
pub struct Group<'s> {
    pub positions: Positions,
    pub calls: Vec<&'s Call>,
}

impl Built<'_> {
    pub fn positions(&self) -> Positions {
        self.groups.iter().flat_map(|group| &group.positions).copied().collect()
    }
}

/// The toolkit releases that fit every library that a component links to. One toolkit built the whole
/// component, so only these are possible.
pub fn common_releases(component: &Component<'_>) -> BTreeSet<Release> {
    let linked = component.uses.iter().filter(|usage| {
        matches!(usage.evidence, Evidence::Imports | Evidence::LinkedIn)
            && usage.library.spec.series() == Series::Toolkit
    });
    let releases = linked.map(|usage| BTreeSet::from_iter(usage.library.releases(&by_symbols(usage))));
    releases.reduce(|common, next| &common & &next).unwrap_or_default()
}

pub fn infer<'s>(
    facts: &TargetFacts<'_, '_>,
    owner: usize,
    usage: &'s Use<'_>,
    toolkit: &BTreeSet<Release>,
    notes: &mut Notes,
) -> Built<'s> {
    let (library, component) = (usage.library, &facts.inventory.components[owner]);
    if usage.evidence == Evidence::Records {
        return Built { groups: by_records(component, usage, notes), from: "its records".to_owned() };
    }
    let whole = |positions, from| Built {
        groups: vec![Group { positions, calls: usage.calls.iter().collect() }],
        from,
    };
    let (mut positions, mut from) = (by_symbols(usage), "its symbols".to_owned());
    if usage.evidence == Evidence::LinkedIn {
        return whole(positions, from);
    }
    let in_toolkit = library.spec.series() == Series::Toolkit;
    let typed = facts.options.built_for.of(library).filter(|_| !component.is_vendor);
    let stated =
        component.stated.iter().filter(|_| in_toolkit).map(|(release, path)| (*release, quoted(path)));
    for (release, source) in typed.map(|it| (it, "`--built-for`".to_owned())).into_iter().chain(stated) {
        let placed = library.place_release(release);
        let loadable = &placed.positions & &usage.loadable();
        // A stated release must agree with the imports. It need not agree with `dlsym` names, since a program
        // can declare those functions itself.
        if usage.evidence == Evidence::Imports && Some(release) != typed && loadable.is_disjoint(&positions) {
            continue;
        }
        if loadable.is_empty() {
            let name = &library.spec.name;
            notes.note(format!(
                "{source} is passed over for `{name}`, whose file has another name in {release}."
            ));
            continue;
        }
        library.note_if_out_of_range(&placed, &describe(library, release, component), notes);
        return whole(loadable, source);
    }

    let siblings = library.positions(|version| in_toolkit && toolkit.contains(&version.release));
    let required = numbering::allowed(facts.knowledge, library, &component.package.requirements);
    let own_copies =
        facts.copies.iter().filter(|it| it.installed.owner == owner && it.installed.holds(library));
    for (hint, source) in [
        (siblings, "its symbols"),
        (required.unwrap_or_default().positions, "its requirements"),
        (own_copies.flat_map(|copy| &copy.placed.positions).copied().collect(), "its own copy"),
    ] {
        if !positions.is_disjoint(&hint) && !positions.is_subset(&hint) {
            (positions, from) = (&positions & &hint, source.to_owned());
        }
    }
    whole(positions, from)
}

fn describe(library: &Known<'_>, release: Release, component: &Component<'_>) -> String {
    format!("{} {release}, which {} was built for,", library.product, quoted(&component.label()))
}

/// The pinned releases that declare the most of the used symbols. They declare all of them, unless the binary
/// mixes the headers of several releases.
fn by_symbols(usage: &Use<'_>) -> Positions {
    let versions = &usage.library.versions;
    let mut pins =
        if usage.evidence == Evidence::LinkedIn { usage.linked_in.clone() } else { usage.loadable() };
    pins.retain(|at| versions[*at].is_pin);
    if usage.evidence == Evidence::Dlsym {
        // A program that calls `dlsym` keeps the names that later releases drop, so only its newest name
        // counts.
        let first_with = |call: &Call| pins.iter().copied().find(|at| versions[*at].has_name(&call.symbol));
        let newest = usage.calls.iter().filter_map(first_with).max();
        return pins.split_off(&newest.unwrap_or(0));
    }
    let declared =
        |at: &usize| usage.calls.iter().filter(|call| versions[*at].declares(&call.symbol)).count();
    let most = pins.iter().map(declared).max();
    pins.retain(|at| Some(declared(at)) == most);
    pins
}

/// A record names the first release that has the function's declaration. Later releases with the same
/// declaration are possible too.
fn by_records<'s>(component: &Component<'_>, usage: &'s Use<'_>, notes: &mut Notes) -> Vec<Group<'s>> {
    let library = usage.library;
    let mut revisions: BTreeMap<usize, Vec<&Call>> = BTreeMap::new();
    for call in &usage.calls {
        let Some(revision) = call.record.and_then(|record| record.revision) else { continue };
        let placed = library.place_release(revision);
        library.note_if_out_of_range(&placed, &describe(library, revision, component), notes);
        revisions.entry(placed.positions.last().copied().unwrap_or(0)).or_default().push(call);
    }
    let Some(latest) = revisions.keys().last().copied() else { return Vec::new() };
    let newest = usage.calls.iter().filter_map(|call| call.record?.newest).max();
    let mut positions = usage.loadable().split_off(&latest);
    positions.retain(|at| {
        let version = &library.versions[*at];
        let shares = |(revision, calls): (&usize, &Vec<&Call>)| {
            agree(library, &library.versions[*revision], version, calls)
        };
        version.is_pin
            && newest.is_none_or(|newest| version.release <= newest)
            && revisions.iter().all(shares)
    });
    if positions.is_empty() {
        return revisions.into_iter().map(|(at, calls)| Group { positions: [at].into(), calls }).collect();
    }
    vec![Group { positions, calls: revisions.into_values().flatten().collect() }]
}

fn agree(library: &Known<'_>, revision: &Version<'_>, later: &Version<'_>, calls: &[&Call]) -> bool {
    let mix = Mix::new(library.spec, &later.declarations.index, &revision.declarations.index, Target::Linux);
    calls.iter().all(|call| match (later.function(&call.symbol), revision.function(&call.symbol)) {
        (Some((_, ours)), Some((_, theirs))) => mix.agree_on_call(&ours.signature, &theirs.signature),
        (ours, theirs) => ours.is_some() || theirs.is_none(),
    })
}
