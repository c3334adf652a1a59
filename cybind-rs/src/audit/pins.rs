//! The requirements that keep a target away from the versions that hurt it.
//!
//! A pin is given only for a hit. It stays within one major of the toolkit, and some published version satisfies
//! both it and the target's own requirements. In every other case, a sentence of advice takes its place.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::assessment::Assessment;
use super::breaks::{self, Harm};
use super::facts::TargetFacts;
use super::inventory::Place;
use super::known::{Known, Positions};
use super::missing::FILE_MISSING;
use super::notes::Notes;
use super::numbering::{for_major, successor};
use super::outcome::{Basis, Finding, Status, quoted};
use super::packages::{Package, major_suffix, plain_name, with_major_suffix};
use super::requirements::Required;
use crate::headers::wheels::normalized;
use crate::spec;

/// What the packages of a target require of one library: each distinct set of versions, whether it is required
/// without an extra, and the first package that requires it.
type Constraints<'s> = BTreeMap<(Positions, bool), &'s str>;

/// The sorted pins that avoid `findings`. Where no pin can help, the notes get advice.
pub fn avoiding(
    facts: &TargetFacts<'_, '_>,
    assessments: &[Assessment<'_, '_>],
    findings: &[Finding],
    notes: &mut Notes,
) -> Vec<String> {
    let mut worst = BTreeMap::new();
    for finding in findings.iter().filter(|finding| finding.status.is_harmful()) {
        let heading = finding.cause.heading();
        match &finding.advice {
            Some(advice) => notes.advise(advice.clone()),
            None if heading.id == FILE_MISSING => notes.advise(format!(
                "Use a build of {} for the release that it will run on.",
                quoted(&finding.component)
            )),
            // The findings are sorted, so the first of a use is its worst.
            None => {
                _ = worst
                    .entry((&finding.component, heading.library, finding.evidence))
                    .or_insert(finding.status)
            }
        }
    }
    let (mut pins, mut suiting_all, mut constraints) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    for hurt in assessments {
        let (library, name, loadable) =
            (hurt.library, hurt.library.spec.name.as_str(), &hurt.compared.loadable);
        let Some(status) = worst.get(&(&hurt.component.label, name, hurt.usage.evidence)) else { continue };
        // A pin must not hurt the library's other users instead.
        let users = assessments.iter().filter(|it| {
            it.library.is(library) && it.compared.basis != Basis::OwnCopy && it.compared.loadable == *loadable
        });
        let suit_all = || users.fold(loadable.clone(), |good, user| &good & &suitable(user));
        let (own, component) = (suitable(hurt), quoted(&hurt.component.label));
        let good = &own & &*suiting_all.entry((name, loadable)).or_insert_with(suit_all);
        if hurt.usage.evidence.is_weak() {
            notes.advise(format!("Check whether {component} calls these functions of `{name}`, or use a version of the package that was made for that release."));
        } else if own.is_empty() {
            notes.advise(format!(
                "No version of `{name}` suits every release that {component} may be built for. Say which with `--built-for`."
            ));
        } else if *status == Status::Possible {
            notes.advise(format!(
                "To be safe from what may hit {component}, use {}.",
                version_advice(facts, hurt, &own)
            ));
        } else if good.is_empty() {
            let suiting = library.span(&range_around_build(hurt, &own, &own));
            notes.advise(format!(
                "No version of `{name}` suits all its users. {component} needs that of {suiting}."
            ));
        } else if !hurt.compared.positions.is_empty() && hurt.compared.positions.is_subset(&good) {
            // The headers show nothing wrong, so no version number is known to help.
            notes.advise(format!("Install {component} and `{name}` from the same release."));
        } else {
            match pin(
                facts,
                hurt,
                &good,
                constraints.entry(name).or_insert_with(|| constraints_on(facts, library)),
            ) {
                Ok((package, versions)) => _ = pins.entry((package, name)).or_insert(versions),
                Err(advice) => notes.advise(advice),
            }
        }
    }
    BTreeSet::from_iter(pins.into_iter().map(|((package, _), versions)| package + &versions))
        .into_iter()
        .collect()
}

/// The package and its specifiers, or else the advice to give.
fn pin(
    facts: &TargetFacts<'_, '_>,
    hurt: &Assessment<'_, '_>,
    good: &Positions,
    constraints: &Constraints<'_>,
) -> Result<(String, String), String> {
    let Assessment { library, compared, .. } = hurt;
    let advice = || format!("To avoid that, use {}.", version_advice(facts, hurt, good));
    let (package, family) = package_to_pin(facts, hurt).ok_or_else(advice)?;
    let good = &(good & &family) & &of_its_major(facts, hurt).ok_or_else(advice)?;

    // An extra may be in use if the installed version fits it. The hurt package's own extras always count.
    let is_in_force = |(allowed, is_enforced): &(Positions, bool)| {
        *is_enforced || compared.basis == Basis::Installed && !allowed.is_disjoint(&compared.positions)
    };
    let others =
        constraints.iter().filter(|(key, _)| is_in_force(key)).map(|((allowed, _), user)| (allowed, *user));
    let own =
        hurt.required.offered.iter().map(|allowed| (&allowed.positions, hurt.component.owner.label.as_str()));
    let mut installable = good.clone();
    for (allowed, user) in
        own.chain(others).filter(|(allowed, _)| !allowed.is_disjoint(&family) && !good.is_empty())
    {
        installable = &installable & allowed;
        if installable.is_empty() {
            let (releases, name) =
                (library.span(&(allowed & &family)), quoted(&hurt.component.owner.package.name));
            return Err(format!(
                "No pin of `{}` helps, because {} requires that of {releases}. Use a build of {name} for {releases}.",
                library.spec.name,
                quoted(user),
            ));
        }
    }
    let versions =
        specifiers(library, &range_around_build(hurt, &good, &installable), &family).ok_or_else(advice)?;
    Ok((package, versions))
}

fn constraints_on<'s>(facts: &TargetFacts<'s, '_>, library: &Known<'_>) -> Constraints<'s> {
    let mut constraints = Constraints::new();
    // The toolkit's own packages move with its libraries, as far as the other packages allow.
    let moves = |package: &Package| {
        let (name, mut parts) =
            (normalized(&package.name), facts.knowledge.specs.project.audit.conda_toolkit.iter());
        facts.knowledge.is_toolkit(&name) || package.is_conda && parts.any(|part| spec::matches(part, &name))
    };
    for owner in facts.inventory.owners.iter().filter(|owner| !moves(&owner.package)) {
        let Required { enforced, offered, .. } =
            Required::new(facts.knowledge, library, &owner.package, &owner.installations);
        for (allowed, is_enforced) in [(enforced, true), (offered, false)] {
            allowed
                .into_iter()
                .for_each(|it| _ = constraints.entry((it.positions, is_enforced)).or_insert(&owner.label));
        }
    }
    constraints
}

/// The major of the toolkit that both the binary and the installed library are for. `None` if that is not certain.
fn major_of(hurt: &Assessment<'_, '_>) -> Option<u32> {
    let Assessment { library, built, compared, .. } = hurt;
    let by_build = library.is_in_toolkit().then(|| library.majors(&built.positions()));
    let by_copies = compared.copies.iter().filter_map(|copy| copy.majors());
    let all = hurt.major.map(|major| BTreeSet::from([major])).into_iter().chain(by_build).chain(by_copies);
    all.reduce(|common, next| &common & &next)?.into_iter().exactly_one().ok()
}

fn of_its_major(facts: &TargetFacts<'_, '_>, hurt: &Assessment<'_, '_>) -> Option<Positions> {
    match major_of(hurt) {
        Some(major) => Some(for_major(facts.knowledge, hurt.library, major)),
        // `package_to_pin` has asked for a major wherever the package's name needs one.
        None => (!hurt.library.is_in_toolkit()).then(|| hurt.library.in_file(None)),
    }
}

/// The package that chooses the library's version, and the versions in which that package exists.
fn package_to_pin(facts: &TargetFacts<'_, '_>, hurt: &Assessment<'_, '_>) -> Option<(String, Positions)> {
    let (library, copies, spec) = (hurt.library, &hurt.compared.copies, &facts.knowledge.specs.project.audit);
    if library.comes_with_system()
        || copies.iter().any(|copy| copy.installed.place != Place::Target || !copy.is_shared)
    {
        return None;
    }
    let wheel_at = |at: &usize| library.versions[*at].wheel.as_ref().map(|(name, _)| *name);
    let of_major = of_its_major(facts, hurt)?;
    let wheel = wheel_at(of_major.last()?)?;
    if copies.iter().any(|copy| copy.package.is_conda) {
        return Some((spec.conda.get(&plain_name(wheel))?.clone(), library.in_file(None)));
    }
    if library.is_in_toolkit() || major_suffix(wheel).is_none() {
        return Some((
            wheel.to_owned(),
            hurt.compared.loadable.iter().copied().filter(|at| wheel_at(at) == Some(wheel)).collect(),
        ));
    }
    // A library with its own versions has a wheel for each major of the toolkit, and the lock names only one.
    let name = with_major_suffix(wheel, major_of(hurt)?);
    (name == wheel || spec.published.contains_key(&name)).then(|| (name, &of_major & &hurt.compared.loadable))
}

/// "`cufile` of CUDA 13.0 to 13.3"
fn version_advice(facts: &TargetFacts<'_, '_>, hurt: &Assessment<'_, '_>, good: &Positions) -> String {
    let (library, range) = (hurt.library, range_around_build(hurt, good, good));
    let machine = facts.options.machine.as_ref().filter(|_| library.comes_with_system());
    let driver =
        machine.zip(range.first()).and_then(|(it, first)| it.first_driver(library.versions[*first].release));
    let driver = driver.map_or(String::new(), |number| format!(" (from driver {number} on)"));
    format!("`{}` of {}{driver}", library.spec.name, library.span(&range))
}

/// The versions that have every function that the use needs, and no unguarded break that reaches it.
fn suitable(assessment: &Assessment<'_, '_>) -> Positions {
    let Assessment { library, built, compared, floor, .. } = assessment;
    let floor = floor.as_ref().filter(|floor| floor.certain).map(|floor| floor.release);
    let mut good = compared.loadable.clone();
    good.retain(|at| Some(library.versions[*at].pin()) >= floor);
    for group in built.groups.iter().filter(|_| breaks::is_judged(assessment)) {
        let impacts = breaks::impacts(assessment, group, &good).reaching;
        impacts
            .iter()
            .filter(|it| !matches!(it.harm, Harm::Handled(_)))
            .for_each(|it| _ = good.remove(&it.loaded));
    }
    good
}

/// The unbroken range of `good` versions around one that is `wanted`: the release that the use was built for, or
/// else the newest.
fn range_around_build(hurt: &Assessment<'_, '_>, good: &Positions, wanted: &Positions) -> Positions {
    let built = &hurt.built.positions() & wanted;
    let Some(&middle) = built.last().or(wanted.last()) else { return Positions::new() };
    let (before, after) = ((0..middle).rev(), middle..hurt.library.versions.len());
    before.take_while(|at| good.contains(at)).chain(after.take_while(|at| good.contains(at))).collect()
}

/// `<1.19`, which picks `range` among a package's versions, `family`.
fn specifiers(library: &Known<'_>, range: &Positions, family: &Positions) -> Option<String> {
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
    Some(lower.into_iter().chain(upper).join(","))
}

/// Whether two versions differ in the leading parts of their wheel numbers. Two patches of one release do
/// not.
fn differ_in_release(library: &Known<'_>, one: usize, next: usize) -> Option<bool> {
    Some(library.release_number(one)? != library.release_number(next)?)
}
