//! Finds the releases that a binary may have been built for.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::components::Component;
use super::facts::TargetFacts;
use super::inventory::{Call, Use};
use super::known::{Known, Positions, Version};
use super::notes::Notes;
use super::numbering::for_major;
use super::outcome::{Evidence, quoted};
use super::packages::{NamedRelease, PackageVersion, major_suffix};
use super::requirements::{Required, Requirement};
use crate::compat::layout::Mix;
use crate::model::Target;
use crate::model::release::Release;

/// The releases that one use of a library may have been built for.
pub struct Built<'s> {
    /// There is one group, unless a program mixes the bindings of several releases.
    pub groups: Vec<Group<'s>>,
    /// The evidence, as a phrase such as "its symbols".
    pub from: String,
    /// Whether the releases were narrowed by `dlsym` names, which a program may have copied from any header.
    pub is_guess: bool,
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

/// What a whole component shows of the toolkit that built it.
pub struct Clues {
    /// The release in the name of the build or of the package.
    named: Option<NamedRelease>,
    /// The releases that fit every library that the component links to.
    linked: BTreeSet<Release>,
    /// The first release whose compiler writes the component's newest PTX.
    by_ptx: Option<Release>,
    pub major: Option<u32>,
}

impl Clues {
    pub fn of(facts: &TargetFacts<'_, '_>, component: &Component<'_, '_>) -> Self {
        let package = &component.owner.package;
        let in_name = [&package.version, &package.name].into_iter().filter(|_| package.is_real());
        let in_name = in_name.filter_map(|text| facts.knowledge.release_in_name(text)).next();
        let named = component.variant.map(|variant| variant.release).or(in_name);

        let linked = component.uses.iter().filter(|usage| {
            matches!(usage.evidence, Evidence::Imports | Evidence::LinkedIn) && usage.library.is_in_toolkit()
        });
        let linked = linked.map(|usage| BTreeSet::from_iter(usage.library.releases(&by_symbols(usage))));
        let linked = linked.reduce(|common, next| &common & &next).unwrap_or_default();

        let own = component.binaries.iter().filter(|binary| !binary.is_vendor_file);
        let ptx = own.flat_map(|binary| &binary.gpu_code.images).filter_map(|image| image.ptx).max();
        let drivers = facts.knowledge.machine().into_iter().flat_map(|spec| &spec.drivers);
        let by_ptx = drivers.filter(|driver| Some(driver.ptx) == ptx).map(|driver| driver.release).next();

        let only = |majors: BTreeSet<u32>| majors.into_iter().exactly_one().ok();
        let required = package.requirements.iter().flat_map(|requirement| majors_of(facts, requirement));
        let major = only(linked.iter().map(|release| release.major).collect())
            .or(named.map(|release| release.major))
            .or(component.owner.stated.as_ref().map(|(release, _)| release.major))
            .or_else(|| only(required.collect()));
        Self { named, linked, by_ptx, major }
    }
}

/// The majors of the toolkit that a requirement is for.
fn majors_of(facts: &TargetFacts<'_, '_>, requirement: &Requirement) -> Vec<u32> {
    let releases = facts.knowledge.toolkit_releases.iter();
    if let Some(major) = major_suffix(&requirement.name) {
        vec![major]
    } else if facts.knowledge.is_toolkit(&requirement.name) {
        let is_allowed = |release: &&Release| {
            let patches = (0..10)
                .map(|patch| PackageVersion::new([release.major, release.minor, patch].map(u64::from)));
            patches.into_iter().any(|version| requirement.allowed.contains(&version))
        };
        releases.filter(is_allowed).map(|release| release.major).collect()
    } else {
        facts.knowledge.majors_of_wheel(&requirement.name)
    }
}

pub fn infer<'s>(
    facts: &TargetFacts<'_, '_>,
    component: &Component<'_, '_>,
    usage: &'s Use<'_>,
    clues: &Clues,
    required: &Required,
    notes: &mut Notes,
) -> Built<'s> {
    let library = usage.library;
    if usage.evidence == Evidence::Records {
        return Built {
            groups: by_records(component, usage, notes),
            from: "its records".to_owned(),
            is_guess: false,
        };
    }
    let whole = |positions, from| Built {
        groups: vec![Group { positions, calls: usage.calls.iter().collect() }],
        from,
        is_guess: false,
    };
    let (mut positions, mut from) = (by_symbols(usage), "its symbols".to_owned());
    if usage.evidence == Evidence::LinkedIn {
        return whole(positions, from);
    }
    let in_toolkit = library.is_in_toolkit();
    let typed = facts.options.built_for.of(library).filter(|_| !component.is_vendor());
    let stated = component
        .owner
        .stated
        .iter()
        .filter(|_| in_toolkit && component.variant.is_none())
        .map(|(release, path)| (*release, quoted(path)));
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

    let in_toolkit =
        |wanted: &dyn Fn(Release) -> bool| library.positions(|it| in_toolkit && wanted(it.release));
    let opened = usage.opens.iter().flat_map(|file| library.in_file(Some(file)));
    let own_copies = facts.copies.of_owner(component.owner_at).filter(|copy| copy.installed.holds(library));
    let of_major = clues.major.map(|major| for_major(facts.knowledge, library, major));
    // Strongest first. A hint that contradicts a stronger one is passed over.
    for (hint, source) in [
        (in_toolkit(&|release| clues.linked.contains(&release)), "its symbols"),
        (in_toolkit(&|release| clues.named.is_some_and(|named| named.includes(release))), "its name"),
        (
            of_major.unwrap_or_default(),
            if clues.named.is_some() { "its name" } else { "its other libraries" },
        ),
        (opened.collect(), "the file that it opens"),
        (in_toolkit(&|release| clues.by_ptx.is_some_and(|first| release >= first)), "its PTX"),
        (required.mentioned.clone().unwrap_or_default().positions, "its requirements"),
        (own_copies.flat_map(|copy| &copy.placed.positions).copied().collect(), "its own copy"),
    ] {
        if !positions.is_disjoint(&hint) && !positions.is_subset(&hint) {
            (positions, from) = (&positions & &hint, source.to_owned());
        }
    }
    match by_newest_name(usage, &positions) {
        Some(narrowed) => Built { is_guess: true, ..whole(narrowed, "its symbols".to_owned()) },
        None => whole(positions, from),
    }
}

/// A program that calls `dlsym` keeps the names that later releases drop, so only its newest name counts. `None`
/// if that name rules out none of `positions`. A table that holds the names of every release rules out all of them,
/// and tells nothing either.
fn by_newest_name(usage: &Use<'_>, positions: &Positions) -> Option<Positions> {
    let versions = &usage.library.versions;
    let first_with = |call: &Call| versions.iter().position(|it| it.is_pin && it.has_name(&call.symbol));
    let newest = usage.calls.iter().filter(|_| usage.evidence.is_by_name()).filter_map(first_with).max()?;
    Some(positions.clone().split_off(&newest)).filter(|later| !later.is_empty() && later != positions)
}

fn describe(library: &Known<'_>, release: Release, component: &Component<'_, '_>) -> String {
    format!("{} {release}, which {} was built for,", library.product, quoted(&component.label))
}

/// The pinned releases that declare the most of the used symbols. They declare all of them, unless the binary
/// mixes the headers of several releases. Names that are looked up rule out no release here.
fn by_symbols(usage: &Use<'_>) -> Positions {
    let versions = &usage.library.versions;
    let mut pins =
        if usage.evidence == Evidence::LinkedIn { usage.linked_in.clone() } else { usage.loadable() };
    pins.retain(|at| versions[*at].is_pin);
    if usage.evidence.is_by_name() {
        return pins;
    }
    let declared =
        |at: &usize| usage.calls.iter().filter(|call| versions[*at].declares(&call.symbol)).count();
    let most = pins.iter().map(declared).max();
    pins.retain(|at| Some(declared(at)) == most);
    pins
}

/// A record names the first release that has the function's declaration. Later releases with the same
/// declaration are possible too.
fn by_records<'s>(component: &Component<'_, '_>, usage: &'s Use<'_>, notes: &mut Notes) -> Vec<Group<'s>> {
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
