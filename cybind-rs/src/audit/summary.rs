//! Sums up a whole target: its verdict, its components, and the oldest releases that it needs.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::assessment::Assessment;
use super::components::Component;
use super::facts::TargetFacts;
use super::floors::{self, floor};
use super::inventory::Binary;
use super::notes::Notes;
use super::outcome::{self, BinaryCode, Finding, Floor, Ptx, Status, Verdict};
use crate::base::error::Result;

pub fn verdict(findings: &[Finding], notes: &Notes, is_related: bool) -> Verdict {
    match findings.iter().map(|finding| finding.status).min() {
        Some(Status::Hit) => Verdict::Hit,
        Some(Status::Possible) => Verdict::Possible,
        _ if !notes.doubts.is_empty() => Verdict::NotKnown,
        _ if is_related || !findings.is_empty() => Verdict::NoKnownBreak,
        _ => Verdict::Unrelated,
    }
}

/// The vendor's own packages are listed only if they have a finding, or if the target has nothing else.
pub fn components(
    components: &[Component<'_, '_>],
    assessments: &[Assessment<'_, '_>],
    findings: &[Finding],
) -> Vec<outcome::Component> {
    let with_findings = BTreeSet::from_iter(findings.iter().map(|finding| &finding.component));
    let is_only_libraries = components.iter().all(Component::is_vendor);
    let mut uses = assessments.iter().into_group_map_by(|assessment| assessment.position);
    let described = components.iter().enumerate().filter_map(|(position, component)| {
        let is_shown = !component.is_vendor() || with_findings.contains(&component.label);
        let gpu_code = Vec::from_iter(component.binaries.iter().filter_map(|binary| gpu_code(binary)));
        let libraries =
            uses.remove(&position).into_iter().flatten().filter(|_| is_shown).map(Assessment::description);
        let libraries = Vec::from_iter(libraries);
        let has_content = !libraries.is_empty() || !gpu_code.is_empty() && (is_shown || is_only_libraries);
        has_content.then(|| outcome::Component { name: component.label.clone(), libraries, gpu_code })
    });
    described.collect()
}

fn gpu_code(binary: &Binary<'_>) -> Option<BinaryCode> {
    let images = &binary.gpu_code.images;
    let machine_code = images.iter().filter(|image| image.ptx.is_none()).map(|image| image.architecture);
    let ptx = images.iter().filter_map(|image| Some((image.architecture, image.ptx?))).dedup();
    (!images.is_empty()).then(|| BinaryCode {
        binary: binary.path.clone(),
        machine_code: machine_code.dedup().map(|architecture| architecture.to_string()).collect(),
        ptx: ptx
            .map(|(architecture, version)| Ptx { architecture: architecture.to_string(), version })
            .collect(),
    })
}

/// For each library, the highest floor that is certain.
pub fn highest_floors<'a>(
    facts: &TargetFacts<'_, 'a>,
    assessments: &[Assessment<'_, 'a>],
) -> Result<Vec<Floor>> {
    let mut highest: BTreeMap<String, Floor> = BTreeMap::new();
    for assessment in
        assessments.iter().filter(|it| !it.component.is_vendor() && !it.component.has_older_build())
    {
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
    let (library, mut floors) = (assessment.library, Vec::new());
    let Some(major) = floors::toolkit_major(assessment) else { return Ok(floors) };
    for name in &library.spec.about.loading.loads {
        let Some(loaded) = facts.knowledge.library(name.get_ref())?.filter(|it| it.comes_with_system())
        else {
            continue;
        };
        let first = loaded.versions.iter().find(|version| version.release.major == major);
        floors.extend(
            first.map(|it| Floor { through: Some(library.spec.name.clone()), ..floor(loaded, it.pin()) }),
        );
    }
    Ok(floors)
}
