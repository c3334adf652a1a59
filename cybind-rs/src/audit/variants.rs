//! Some packages ship one binary for each release of the toolkit, and pick one at run time. This finds such
//! builds, and keeps those that the package could pick.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::facts::TargetFacts;
use super::inventory::{Binary, Place};
use super::notes::Notes;
use super::outcome::{Evidence, quoted};
use super::packages::NamedRelease;

/// One of a package's builds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Variant {
    /// Builds with the same number are alternatives to each other.
    pub family: usize,
    pub release: NamedRelease,
    /// Whether it is the oldest of the builds that were kept.
    pub is_oldest: bool,
}

/// The binaries of each build.
type Builds<'s, 'a> = BTreeMap<NamedRelease, Vec<&'s Binary<'a>>>;

/// Every binary that may be loaded, with its build if it is one of several.
pub fn choose<'s, 'a>(
    facts: &TargetFacts<'s, 'a>,
    notes: &mut Notes,
) -> Vec<(&'s Binary<'a>, Option<Variant>)> {
    // The builds of one module have the same path but for its digits.
    let mut alike: BTreeMap<(Option<usize>, String), Builds> = BTreeMap::new();
    let mut chosen = Vec::new();
    for binary in &facts.inventory.binaries {
        let package = facts.inventory.owners[binary.owner].package.is_real().then_some(binary.owner);
        match release_of(facts, binary) {
            Some(release) => {
                let pattern = binary.path.replace(|letter: char| letter.is_ascii_digit(), "");
                alike.entry((package, pattern)).or_default().entry(release).or_default().push(binary);
            }
            None => chosen.push((binary, None)),
        }
    }
    // A package picks the same release for all its modules.
    let mut families: BTreeMap<(Option<usize>, String), Builds> = BTreeMap::new();
    for ((package, pattern), builds) in alike {
        if builds.len() == 1 {
            chosen.extend(builds.into_values().flatten().map(|binary| (binary, None)));
            continue;
        }
        let family =
            families.entry((package, if package.is_some() { String::new() } else { pattern })).or_default();
        builds
            .into_iter()
            .for_each(|(release, binaries)| family.entry(release).or_default().extend(binaries));
    }
    let present = present_releases(facts);
    for (family, builds) in families.into_values().enumerate() {
        let kept = pick(facts, &builds, &present);
        let owner = builds[&kept[0]][0].owner;
        notes.note(format!(
            "{} has builds for {} {}, and picks one at run time. Audited: {}.",
            quoted(&facts.inventory.owners[owner].label),
            facts.product(),
            builds.keys().join(", "),
            if kept.len() == builds.len() { "all".to_owned() } else { kept.iter().join(", ") }
        ));
        for &release in &kept {
            let variant = Variant { family, release, is_oldest: release == kept[0] };
            chosen.extend(builds[&release].iter().map(|binary| (*binary, Some(variant))));
        }
    }
    chosen
}

/// The release in a library's path, or else the one major of the files that it needs.
fn release_of(facts: &TargetFacts<'_, '_>, binary: &Binary<'_>) -> Option<NamedRelease> {
    if facts.inventory.owners[binary.owner].is_vendor || binary.is_vendor_file || !binary.path.contains(".so")
    {
        return None;
    }
    facts.knowledge.release_in_name(&binary.path).or_else(|| {
        let linked =
            binary.uses.iter().filter(|it| it.evidence == Evidence::Imports && it.library.is_in_toolkit());
        let majors = linked.map(|it| it.library.majors(&it.loadable())).reduce(|all, next| &all & &next)?;
        // Without a package, nothing suggests that two such files belong together.
        let is_packaged = facts.inventory.owners[binary.owner].package.is_real();
        Some(NamedRelease {
            major: majors.into_iter().exactly_one().ok().filter(|_| is_packaged)?,
            minor: None,
        })
    })
}

/// The newest minor of each major that a package would find: the one that the user names, or those installed.
fn present_releases(facts: &TargetFacts<'_, '_>) -> BTreeMap<u32, u32> {
    if let Some(release) = facts.options.against.toolkit().or(facts.options.built_for.toolkit()) {
        return [(release.major, release.minor)].into();
    }
    let copies = facts.copies.shared().filter(|copy| copy.installed.place == Place::Target);
    let releases = copies.filter_map(|copy| {
        let library = copy.installed.library.filter(|it| it.is_in_toolkit() && !it.comes_with_system())?;
        Some(library.versions[*copy.placed.positions.last()?].release)
    });
    BTreeSet::from_iter(releases).into_iter().map(|release| (release.major, release.minor)).collect()
}

/// The builds that suit the toolkit and the machine, oldest first. If none does, the nearest stands for all.
fn pick(
    facts: &TargetFacts<'_, '_>,
    builds: &Builds<'_, '_>,
    present: &BTreeMap<u32, u32>,
) -> Vec<NamedRelease> {
    let mut kept = Vec::from_iter(builds.keys().copied());
    if !present.is_empty() {
        let nearest = present.iter().filter_map(|(&major, &minor)| {
            let of_major = || kept.iter().copied().filter(|it| it.major == major);
            of_major().rfind(|it| it.minor <= Some(minor)).or(of_major().next())
        });
        let nearest = Vec::from_iter(nearest);
        kept = if nearest.is_empty() { kept.split_off(kept.len() - 1) } else { nearest };
    }
    let Some(machine) = &facts.options.machine else { return kept };
    let runnable =
        kept.iter().take_while(|it| machine.driver_release().is_none_or(|has| it.major <= has.major));
    kept.truncate(runnable.count().max(1));
    let trouble = |release: &NamedRelease| machine.trouble(&builds[release], release.major);
    let least = kept.iter().map(trouble).min().unwrap_or_default();
    kept.retain(|release| trouble(release) == least);
    if least > 0 { kept.split_off(kept.len() - 1) } else { kept }
}
