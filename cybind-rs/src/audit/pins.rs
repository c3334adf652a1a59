//! The requirements that keep a target away from the versions that hurt it.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::assessment::Assessment;
use super::breaks::{self, Harm};
use super::facts::TargetFacts;
use super::known::{Known, Positions};
use super::missing::FILE_MISSING;
use super::numbering::{allowed, successor};
use super::outcome::{Basis, Finding, Notes, Status, quoted};
use super::packages::{major_suffix, plain_name};
use crate::headers::wheels::normalized;
use crate::model::release::Series;

/// The sorted pins that avoid `findings`. Where no pin can help, a note says what to do.
pub fn avoiding(
    facts: &TargetFacts<'_, '_>,
    assessments: &[Assessment<'_, '_>],
    findings: &[Finding],
    notes: &mut Notes,
) -> Vec<String> {
    let harmful =
        findings.iter().filter(|it| it.status != Status::Handled && it.cause.heading().id != FILE_MISSING);
    let harmed: BTreeSet<_> =
        harmful.map(|it| (it.component.clone(), it.cause.heading().library, it.evidence)).collect();
    let is_hurt =
        |it: &&Assessment| harmed.contains(&(it.component.label(), &it.library.spec.name, it.usage.evidence));
    let (mut pins, mut suiting_all) = (BTreeSet::new(), BTreeMap::new());
    for hurt in assessments.iter().filter(is_hurt) {
        let (library, loadable, own) = (hurt.library, &hurt.compared.loadable, suitable(hurt));
        // A pin must not hurt the library's other users instead.
        let users = assessments.iter().filter(|it| {
            it.library.is(library) && it.compared.basis != Basis::OwnCopy && it.compared.loadable == *loadable
        });
        let suit_all = || users.fold(loadable.clone(), |good, user| &good & &suitable(user));
        let good = &own & &*suiting_all.entry((&library.spec.name, loadable)).or_insert_with(suit_all);
        let (name, component) = (&library.spec.name, quoted(&hurt.component.label()));
        if own.is_empty() {
            notes.note(format!(
                "No version of `{name}` suits every release that {component} may be built for. Say which with `--built-for`."
            ));
        } else if good.is_empty() {
            let suiting = library.span(&range_around_build(hurt, &own));
            notes.note(format!(
                "No version of `{name}` suits all its users. {component} needs that of {suiting}."
            ));
        } else if !hurt.compared.positions.is_empty() && hurt.compared.positions.is_subset(&good) {
            // The headers show nothing wrong, so no version number is known to help.
            notes.note(format!("Install {component} and `{name}` from the same release."));
        } else {
            note_conflicts(facts, hurt, &good, notes);
            let range = range_around_build(hurt, &good);
            match requirement(facts, assessments, hurt, &range) {
                Some(pin) => _ = pins.insert(pin),
                None => notes.note(format!("To avoid that, use `{name}` of {}.", library.span(&range))),
            }
        }
    }
    pins.into_iter().collect()
}

/// An installer refuses a pin that an installed package's requirements rule out.
fn note_conflicts(
    facts: &TargetFacts<'_, '_>,
    hurt: &Assessment<'_, '_>,
    good: &Positions,
    notes: &mut Notes,
) {
    let library = hurt.library;
    for component in &facts.inventory.components {
        let allowed = allowed(facts.knowledge, library, &component.package.requirements).unwrap_or_default();
        let allowed = &allowed.positions & &hurt.compared.loadable;
        if !allowed.is_empty() && allowed.is_disjoint(good) {
            let releases = library.span(&allowed);
            notes.note(format!(
                "{} requires `{}` of {releases}, which the pin rules out. To keep that, use a build of {} for {releases}.",
                quoted(&component.label()),
                library.spec.name,
                quoted(&hurt.component.package.name)
            ));
        }
    }
}

/// The versions that have every function that the use needs, and no unguarded break that reaches it.
fn suitable(assessment: &Assessment<'_, '_>) -> Positions {
    let Assessment { library, built, compared, floor, .. } = assessment;
    let floor = floor.as_ref().filter(|floor| floor.certain).map(|floor| floor.release);
    let mut good = compared.loadable.clone();
    good.retain(|at| Some(library.versions[*at].pin()) >= floor);
    for group in &built.groups {
        let impacts = breaks::impacts(assessment, group, &good).reaching;
        impacts
            .iter()
            .filter(|it| !matches!(it.harm, Harm::Handled(_)))
            .for_each(|it| _ = good.remove(&it.loaded));
    }
    good
}

/// The unbroken range of `good` versions around the release that the use was built for, or else around the
/// newest one.
fn range_around_build(hurt: &Assessment<'_, '_>, good: &Positions) -> Positions {
    let built = &hurt.built.positions() & good;
    let Some(&middle) = built.last().or(good.last()) else { return Positions::new() };
    let (before, after) = ((0..middle).rev(), middle..hurt.library.versions.len());
    before.take_while(|at| good.contains(at)).chain(after.take_while(|at| good.contains(at))).collect()
}

/// `nvidia-cufile<1.19`. `None` if no package chooses the library's version.
fn requirement(
    facts: &TargetFacts<'_, '_>,
    assessments: &[Assessment<'_, '_>],
    hurt: &Assessment<'_, '_>,
    range: &Positions,
) -> Option<String> {
    let library = hurt.library;
    let wheel_name = |at: &usize| library.versions[*at].wheel.as_ref().map(|(name, _)| *name);
    // The range may continue from the wheels of one major into those of the next.
    let built = hurt.built.positions();
    let wheel = wheel_name(range.intersection(&built).last().or(range.last())?)
        .filter(|_| !library.comes_with_system())?;
    let conda = facts.knowledge.specs.project.audit.conda.get(&plain_name(wheel));
    let conda = conda.filter(|_| hurt.compared.copies.iter().any(|copy| copy.package.is_conda));
    let mut family = hurt.compared.loadable.clone();
    family.retain(|at| conda.is_some() || wheel_name(at) == Some(wheel));
    let range = range & &family;
    let (first, last) = (*range.first()?, *range.last()?);

    let upper =
        family.range(last + 1..).next().and_then(|next| match differ_in_release(library, last, *next)? {
            true => Some(format!("<{}", successor(&library.release_number(last)?).iter().join("."))),
            false => Some(format!("<={}", library.versions[last].wheel.as_ref()?.1)),
        });
    let previous = family.range(..first).next_back();
    let lower = match previous.map_or(Some(true), |previous| differ_in_release(library, *previous, first))? {
        _ if previous.is_none() && upper.is_some() => None,
        true => Some(format!(">={}", library.release_number(first)?.iter().join("."))),
        false => Some(format!(">={}", library.versions[first].wheel.as_ref()?.1)),
    };
    let name = conda.cloned().unwrap_or_else(|| wheel_to_pin(facts, assessments, hurt, wheel));
    Some(name + &lower.into_iter().chain(upper).join(","))
}

/// Whether two versions differ in the leading parts of their wheel numbers. Two patches of one release do
/// not.
fn differ_in_release(library: &Known<'_>, one: usize, next: usize) -> Option<bool> {
    Some(library.release_number(one)? != library.release_number(next)?)
}

/// A library with its own versions has a wheel for each major of the toolkit, and the lock names only one.
/// This picks the wheel that the target uses.
fn wheel_to_pin(
    facts: &TargetFacts<'_, '_>,
    all: &[Assessment<'_, '_>],
    hurt: &Assessment<'_, '_>,
    pinned: &str,
) -> String {
    let Some(suffix) = major_suffix(pinned).filter(|_| hurt.library.spec.series() != Series::Toolkit) else {
        return pinned.to_owned();
    };
    let installed = hurt.compared.copies.iter().map(|copy| normalized(&copy.package.name));
    let required = hurt.component.package.requirements.iter().map(|requirement| requirement.name.clone());
    let named = installed.chain(required).find(|name| facts.knowledge.ships(name, Some(hurt.library)));
    let siblings =
        all.iter().filter(|it| it.owner == hurt.owner && it.library.spec.series() == Series::Toolkit);
    let major = siblings
        .filter_map(|it| Some(it.library.versions[*it.built.positions().first()?].release.major))
        .max();
    let stem = pinned.trim_end_matches(|last: char| last.is_ascii_digit());
    named.unwrap_or_else(|| format!("{stem}{}", major.unwrap_or(suffix)))
}
