//! Finds the library files that a binary needs and that are not there.

use std::collections::{BTreeMap, BTreeSet};

use super::assessment::Assessment;
use super::components::Component;
use super::facts::TargetFacts;
use super::installed::LibraryCopy;
use super::inventory::{FileState, Place, Supply};
use super::known::Known;
use super::missing::FILE_MISSING;
use super::notes::Notes;
use super::outcome::{Basis, Cause, Evidence, Finding, Status, quoted, quoted_list};
use super::read::file_name;

pub fn findings(
    facts: &TargetFacts<'_, '_>,
    components: &[Component<'_, '_>],
    assessments: &[Assessment<'_, '_>],
    notes: &mut Notes,
) -> Vec<Finding> {
    // `conflicts` reports the files that a package lists.
    let gone = facts.inventory.mismatches.iter().filter(|it| it.state == FileState::Gone);
    let gone = BTreeSet::from_iter(gone.map(|it| file_name(&it.path)));
    let mut findings = Vec::new();
    for (position, component) in components.iter().enumerate() {
        let own = &assessments[assessments.partition_point(|it| it.position < position)..];
        let own = &own[..own.partition_point(|it| it.position == position)];
        findings.extend(linked(facts, component, own, &gone, notes));
    }
    findings.extend(assessments.iter().filter_map(|assessment| opened(facts, assessment)));
    findings
}

/// The files in `DT_NEEDED`, without which a binary does not load.
fn linked(
    facts: &TargetFacts<'_, '_>,
    component: &Component<'_, '_>,
    assessments: &[Assessment<'_, '_>],
    gone: &BTreeSet<&str>,
    notes: &mut Notes,
) -> Vec<Finding> {
    let mut lacking: BTreeMap<&str, (Vec<&str>, Option<&String>)> = BTreeMap::new();
    for binary in &component.binaries {
        for (file, needed) in &binary.needed {
            if needed.found.is_none() && !facts.copies.has_file(file) && !gone.contains(file.as_str()) {
                lacking.entry(file).or_insert((Vec::new(), needed.elsewhere.as_ref())).0.push(&binary.path);
            }
        }
    }
    let (mut findings, mut doubtful, user) = (Vec::new(), Vec::new(), quoted(&component.label));
    for (file, (binaries, elsewhere)) in lacking {
        let assessment = assessments.iter().find(|it| it.usage.file == Some(it.library.plain_file(file)));
        let library = assessment.map(|it| it.library);
        if library.is_some_and(|it| it.comes_with_system() || facts.options.against.of(it).is_some()) {
            continue;
        }
        let other = library.and_then(|library| other_version(facts, library));
        // A conda package's requirements also hold constraints, which install nothing.
        let is_required =
            assessment.is_some_and(|it| it.required.enforced.is_some()) && !component.owner.package.is_conda;
        let is_hit = match facts.inventory.supply {
            Supply::Anywhere if other.is_none() => continue,
            // A package's own wheels are no complete download, and the installer fetches the rest.
            Supply::Installer if other.is_none() && !facts.copies.has_others_than(component.owner_at) => {
                continue;
            }
            Supply::Anywhere | Supply::BasePython => false,
            Supply::Installer => other.is_some() && !is_required,
            Supply::Machine => other.is_some() || is_required,
            Supply::Nowhere => true,
        };
        if let Some(path) = elsewhere {
            let (file, path) = (quoted(file), quoted(path));
            notes.doubt(format!("{user} needs {file}, which the environment lacks. It may load {path}, which was not compared."));
        } else if is_hit {
            let summary = format!("needed by {}, and {}", quoted_list(binaries, 2), what_is_there(other));
            let name = library.map_or(file, |library| &library.spec.name);
            let cause = Cause::missing(FILE_MISSING, name, file, BTreeSet::new(), summary);
            let advice = Some(advice(facts, component, library, file, other));
            findings.push(Finding {
                advice,
                ..facts.hit(&component.label, Evidence::Imports, cause, "fails to load")
            });
        } else {
            doubtful.push(file);
        }
    }
    if !doubtful.is_empty() {
        let files = quoted_list(doubtful, 12);
        notes.doubt(format!(
            "{user} needs {files}, which the target lacks. The system may supply what is missing."
        ));
    }
    findings
}

/// A file that a binary opens at run time, where the environment has only another major's. The program may be
/// able to do without it.
fn opened(facts: &TargetFacts<'_, '_>, assessment: &Assessment<'_, '_>) -> Option<Finding> {
    let Assessment { component, usage, library, compared, .. } = assessment;
    let is_installed = matches!(facts.inventory.supply, Supply::Machine | Supply::Nowhere);
    if !is_installed
        || usage.evidence != Evidence::Dlsym
        || !matches!(compared.basis, Basis::Installed | Basis::NotInstalled)
    {
        return None;
    }
    let wanted = match usage.opens.iter().all(|file| !file.ends_with(".so")) && !usage.opens.is_empty() {
        true => BTreeSet::from_iter(&usage.opens),
        false => compared.loadable.iter().map(|at| &library.versions[*at].file).collect(),
    };
    let mut held = facts.copies.visible(component, |copy| copy.installed.holds(library)).into_iter();
    if library.comes_with_system() || held.any(|copy| wanted.contains(&copy.file)) {
        return None;
    }
    let (file, other) = (wanted.last()?, other_version(facts, library)?);
    let summary =
        format!("opened by {}, and {}", quoted_list(&usage.binaries, 2), what_is_there(Some(other)));
    let cause = Cause::missing(FILE_MISSING, &library.spec.name, file, BTreeSet::new(), summary);
    Some(Finding {
        status: Status::Possible,
        advice: Some(advice(facts, component, Some(library), file, Some(other))),
        ..facts.hit(
            &component.label,
            usage.evidence,
            cause,
            "fails when it first needs the library, unless the system has it",
        )
    })
}

fn other_version<'s, 'a>(
    facts: &TargetFacts<'s, 'a>,
    library: &Known<'_>,
) -> Option<&'s LibraryCopy<'s, 'a>> {
    facts.copies.shared().find(|copy| copy.installed.holds(library) && copy.installed.place == Place::Target)
}

fn what_is_there(other: Option<&LibraryCopy<'_, '_>>) -> String {
    other.map_or("the target has no such file".to_owned(), |other| {
        format!("the target has only {}, from {}", quoted(&other.file), quoted(other.label()))
    })
}

fn advice(
    facts: &TargetFacts<'_, '_>,
    component: &Component<'_, '_>,
    library: Option<&Known<'_>>,
    file: &str,
    other: Option<&LibraryCopy<'_, '_>>,
) -> String {
    let user = quoted(&component.owner.package.name);
    let Some(library) = library else { return format!("Install the package that has {}.", quoted(file)) };
    if let Some(other) = other {
        let major = library
            .majors(&other.placed.positions)
            .last()
            .map(|major| format!("{} {major}", library.product));
        let release = major.unwrap_or_else(|| quoted(&other.file));
        return format!(
            "Use a build of {user} for {release}, or install the libraries that this build needs."
        );
    }
    let required = component.owner.package.requirements.iter().map(|requirement| &requirement.name);
    match required.into_iter().find(|name| facts.knowledge.ships(name, Some(library))) {
        Some(name) => format!("Install {}, which {user} requires.", quoted(name)),
        None => {
            format!("Install a version of the `{}` library that has {}.", library.spec.name, quoted(file))
        }
    }
}
