//! Sums up a whole target: its verdict, the oldest releases that it needs, and what was not compared.

use std::collections::{BTreeMap, BTreeSet};

use super::assessment::Assessment;
use super::facts::TargetFacts;
use super::floors::floor;
use super::outcome::{
    Basis, Component, Evidence, Finding, Floor, Notes, Status, Verdict, quoted, quoted_list,
};
use crate::base::error::Result;
use crate::model::release::Series;

pub fn verdict(findings: &[Finding], notes: &Notes, is_related: bool) -> Verdict {
    match findings.iter().map(|finding| finding.status).min() {
        Some(Status::Hit) => Verdict::Hit,
        Some(Status::Possible) => Verdict::Possible,
        _ if notes.has_doubts() => Verdict::NotKnown,
        _ if is_related => Verdict::NoKnownBreak,
        _ => Verdict::Unrelated,
    }
}

/// The vendor's own packages are listed only if they have a finding.
pub fn components(assessments: &[Assessment<'_, '_>], findings: &[Finding]) -> Vec<Component> {
    let by_component = assessments.chunk_by(|one, next| one.owner == next.owner);
    let described = by_component.filter_map(|uses| {
        let name = uses[0].component.label();
        let is_shown = !uses[0].component.is_vendor || findings.iter().any(|it| it.component == name);
        is_shown.then(|| Component { name, libraries: uses.iter().map(Assessment::description).collect() })
    });
    described.collect()
}

/// For each library, the highest floor that is certain.
pub fn highest_floors<'a>(
    facts: &TargetFacts<'_, 'a>,
    assessments: &[Assessment<'_, 'a>],
) -> Result<Vec<Floor>> {
    let mut highest: BTreeMap<String, Floor> = BTreeMap::new();
    for assessment in assessments.iter().filter(|it| !it.component.is_vendor) {
        let own = assessment.floor.iter().filter(|floor| floor.certain).cloned();
        for floor in own.chain(system_floors(facts, assessment)?) {
            let rank = |floor: &Floor| (floor.release, floor.through.is_none());
            if highest.get(&floor.library).is_none_or(|known| rank(known) < rank(&floor)) {
                highest.insert(floor.library.clone(), floor);
            }
        }
    }
    Ok(highest.into_values().collect())
}

/// A toolkit's library needs the system libraries that it loads, such as the driver, to be at least of its
/// own major.
fn system_floors<'a>(facts: &TargetFacts<'_, 'a>, assessment: &Assessment<'_, 'a>) -> Result<Vec<Floor>> {
    let Assessment { usage, library, floor: own, .. } = assessment;
    let linked_in = usage.linked_in.first().map(|at| library.versions[*at].release);
    let release = own.as_ref().filter(|floor| floor.certain).map(|floor| floor.release).or(linked_in);
    let Some(release) = release.filter(|_| library.spec.series() == Series::Toolkit) else {
        return Ok(Vec::new());
    };
    let mut floors = Vec::new();
    for name in &library.spec.about.loading.loads {
        let Some(loaded) = facts.knowledge.library(name.get_ref())?.filter(|it| it.comes_with_system())
        else {
            continue;
        };
        let first = loaded.versions.iter().find(|version| version.release.major == release.major);
        floors.extend(
            first.map(|it| Floor { through: Some(library.spec.name.clone()), ..floor(loaded, it.pin()) }),
        );
    }
    Ok(floors)
}

/// Notes the libraries that were not compared, and where the evidence is weak.
pub fn note_omissions(facts: &TargetFacts<'_, '_>, assessments: &[Assessment<'_, '_>], notes: &mut Notes) {
    let shown = || assessments.iter().filter(|it| !it.component.is_vendor);
    let absent = || shown().filter(|it| it.compared.basis == Basis::NotInstalled);
    for (comes_with_system, why) in
        [(true, "the machine, and not the target, has"), (false, "the environment lacks")]
    {
        let names = absent()
            .filter(|it| it.library.comes_with_system() == comes_with_system)
            .map(|it| &it.library.spec.name);
        let names = BTreeSet::from_iter(names);
        if !names.is_empty() {
            let names = quoted_list(names, usize::MAX);
            notes.note(format!("Not compared, as {why} them: {names}. `--against RELEASE` names a version."));
        }
    }
    for Assessment { component, usage, library, .. } in absent() {
        let other = facts.copies.iter().find(|copy| copy.is_shared && copy.installed.holds(library));
        if let Some((needed, other)) = usage.file.as_ref().zip(other) {
            let (name, needed, other) = (quoted(&component.label()), quoted(needed), quoted(&other.file));
            notes.note(format!("{name} needs {needed}, and the environment has only {other}."));
        }
    }
    if shown().any(|it| it.usage.evidence == Evidence::Dlsym) {
        notes.note(
            "Names held for `dlsym` are weaker evidence than imports: some may never be called.".to_owned(),
        );
    }
}
