//! Which releases a use of a library may have been built for.

use std::collections::{BTreeMap, BTreeSet};

use super::assessment::Scene;
use super::inventory::{Call, Component, Use};
use super::known::{Known, Positions, Version};
use super::outcome::{Evidence, Remarks, quoted};
use super::placing;
use crate::compat::layout::Mix;
use crate::model::Target;
use crate::model::release::{Release, Series};

pub struct Built<'s> {
    /// One, unless a program mixes the bindings of several releases.
    pub groups: Vec<Group<'s>>,
    /// What told, as a phrase.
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

/// The toolkit's releases that fit all that a component links to, as one toolkit builds the whole of it.
pub fn common_releases(component: &Component<'_>) -> BTreeSet<Release> {
    let linked = component.uses.iter().filter(|usage| {
        matches!(usage.evidence, Evidence::Imports | Evidence::LinkedIn)
            && usage.library.spec.series() == Series::Toolkit
    });
    let releases = linked.map(|usage| BTreeSet::from_iter(usage.library.releases(&by_symbols(usage))));
    releases.reduce(|common, next| &common & &next).unwrap_or_default()
}

pub fn infer<'s>(
    scene: &Scene<'_, '_>,
    owner: usize,
    usage: &'s Use<'_>,
    toolkit: &BTreeSet<Release>,
    remarks: &mut Remarks,
) -> Built<'s> {
    let (library, component) = (usage.library, &scene.inventory.components[owner]);
    if usage.evidence == Evidence::Records {
        return Built { groups: by_records(component, usage, remarks), from: "its records".to_owned() };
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
    let typed = scene.options.built_for.of(library).filter(|_| !component.is_vendors);
    let stated =
        component.stated.iter().filter(|_| in_toolkit).map(|(release, path)| (*release, quoted(path)));
    for (release, source) in typed.map(|it| (it, "`--built-for`".to_owned())).into_iter().chain(stated) {
        let placed = library.place_release(release);
        let loadable = &placed.positions & &usage.loadable();
        // A program may declare for itself what it looks up, but not what it imports.
        if usage.evidence == Evidence::Imports && Some(release) != typed && loadable.is_disjoint(&positions) {
            continue;
        }
        let what =
            format!("{} {release}, which {} was built for,", library.product, quoted(&component.label()));
        if loadable.is_empty() {
            remarks.note(format!(
                "{source} is passed over for `{}`, whose file has another name in {release}.",
                library.spec.name
            ));
            continue;
        }
        placed.beyond.into_iter().for_each(|beyond| remarks.doubt(library.beyond_pins(&what, beyond)));
        return whole(loadable, source);
    }

    let siblings = library.positions(|version| in_toolkit && toolkit.contains(&version.release));
    let required = placing::allowed(scene.knowledge, library, &component.package.requirements);
    let own_copies =
        scene.copies.iter().filter(|it| it.installed.owner == owner && it.installed.holds(library));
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

/// The pins that have most of what it uses: all of it, unless it mixes the headers of several.
fn by_symbols(usage: &Use<'_>) -> Positions {
    let versions = &usage.library.versions;
    let mut pins =
        if usage.evidence == Evidence::LinkedIn { usage.linked_in.clone() } else { usage.loadable() };
    pins.retain(|at| versions[*at].is_pin);
    if usage.evidence == Evidence::Dlsym {
        // A loader keeps the names that later releases drop.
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

/// A record names the first release with its declaration, which later ones may share.
fn by_records<'s>(component: &Component<'_>, usage: &'s Use<'_>, remarks: &mut Remarks) -> Vec<Group<'s>> {
    let library = usage.library;
    let mut revisions: BTreeMap<usize, Vec<&Call>> = BTreeMap::new();
    for call in &usage.calls {
        let Some(revision) = call.record.and_then(|record| record.revision) else { continue };
        let placed = library.place_release(revision);
        let what =
            format!("{} {revision}, which {} was built for,", library.product, quoted(&component.label()));
        placed.beyond.into_iter().for_each(|beyond| remarks.doubt(library.beyond_pins(&what, beyond)));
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
        return revisions
            .into_iter()
            .map(|(at, calls)| Group { positions: Positions::from([at]), calls })
            .collect();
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
