//! Finds library files that are not the ones that an environment's packages meant it to have: files that two
//! packages own, that are gone or replaced, that do not match their neighbours, that another copy hides, or that
//! are fakes or stubs.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::facts::TargetFacts;
use super::installed::LibraryCopy;
use super::inventory::{FileState, Mismatch, Place, Supply};
use super::known::Known;
use super::missing::FILE_MISSING;
use super::notes::Notes;
use super::outcome::{Cause, Evidence, Finding, Status, quoted, quoted_list};
use super::read::file_name;

const FILE_CONFLICT: &str = "file-conflict";
const FILE_REPLACED: &str = "file-replaced";
const VERSION_MISMATCH: &str = "version-mismatch";
const LIBRARY_SHADOWED: &str = "library-shadowed";
const FAKE_LIBRARY: &str = "fake-library";
const STUB_LIBRARY: &str = "stub-library";
const REINSTALL: &str = "`pip install --force-reinstall --no-deps`";
const MIXES_BUILDS: &str = "gets a build that it did not ask for, and may fail to load or compute wrongly";

pub fn findings(facts: &TargetFacts<'_, '_>, notes: &mut Notes) -> Vec<Finding> {
    let inventory = facts.inventory;
    let related = BTreeSet::from_iter(inventory.binaries.iter().map(|binary| binary.owner));
    let is_related = |owner: &usize| related.contains(owner) || inventory.owners[*owner].is_vendor;
    let mismatches = inventory.mismatches.iter().filter(|it| it.owners.iter().any(is_related));
    // One finding covers all the files that the same packages disagree on.
    let groups = mismatches.into_group_map_by(|it| (&it.owners, it.state == FileState::Gone)).into_iter();
    let groups = groups.sorted_by_key(|(key, _)| *key).map(|(_, files)| files);
    let mut findings = Vec::from_iter(groups.map(|files| of_listed_files(facts, &files)));
    findings.extend(mismatched_neighbours(facts));
    findings.extend(shadowed(facts, notes));
    findings.extend(inventory.fakes.iter().map(|(path, owner)| fake(facts, path, *owner)));
    findings.extend(inventory.stubs.iter().map(|(path, owner)| stub(facts, path, *owner)));
    findings
}

fn stub(facts: &TargetFacts<'_, '_>, path: &str, user: usize) -> Finding {
    let name = file_name(path);
    let library = facts.knowledge.library_name(name).unwrap_or(name);
    let summary = format!("its search path leads to {}, which is a stub for linking", quoted(path));
    let cause = Cause::missing(STUB_LIBRARY, library, name, BTreeSet::new(), summary);
    let (label, effect) = (
        &facts.inventory.owners[user].label,
        "loads the stub in place of the real library, and every call fails",
    );
    let advice = Some(format!("Delete {}, or take its folder off the search path.", quoted(path)));
    Finding { advice, ..facts.hit(label, Evidence::Files, cause, effect) }
}

fn fake(facts: &TargetFacts<'_, '_>, path: &str, owner: usize) -> Finding {
    let name = file_name(path);
    let library = facts.knowledge.library_name(name).unwrap_or(name);
    let summary = format!("{} is a fake for tests, which `cybind fake` built", quoted(path));
    let cause = Cause::missing(FAKE_LIBRARY, library, name, BTreeSet::new(), summary);
    let (label, effect) =
        (&facts.inventory.owners[owner].label, "is told that each call succeeds, though nothing is done");
    let advice = Some(format!("Keep {} out of what you ship.", quoted(path)));
    Finding { advice, ..facts.hit(label, Evidence::Files, cause, effect) }
}

/// `files` have the same owners, and either all or none of them are gone.
fn of_listed_files(facts: &TargetFacts<'_, '_>, files: &[&Mismatch]) -> Finding {
    let (Mismatch { path, owners, state }, all) = (files[0], &facts.inventory.owners);
    let (first, labels) = (&all[owners[0]], quoted_list(owners.iter().map(|at| &all[*at].label), 4));
    let listed = match files.len() {
        1 => quoted(path),
        count => format!("{} and {} more", quoted(path), count - 1),
    };
    let installer = if first.package.is_conda { "`conda install --force-reinstall`" } else { REINSTALL };
    let reinstall = format!("Reinstall {labels} with {installer}.");
    let keep_one = format!(
        "Uninstall {labels}, and then install only the one that you need. Uninstalling just one deletes the files of both."
    );
    let copy = facts.copies.at_path(path);
    let mut status = Status::Hit;
    let (id, summary, effect, advice) = match state {
        FileState::Gone => (
            FILE_MISSING,
            format!("its package lists {listed}, which is not there"),
            "does not find the library",
            reinstall,
        ),
        FileState::Replaced if owners.len() == 1 => {
            let found = copy.and_then(|it| Some((it.installed.library?, it)));
            let is_another_version = found.is_some_and(|(library, copy)| {
                let stated = first.package.version.parse().ok();
                let stated =
                    stated.and_then(|it| library.place_package(&library.in_file(Some(&copy.file)), &it));
                stated.is_some_and(|stated| stated.positions.is_disjoint(&copy.placed.positions))
            });
            // A tool such as `strip` changes a file too.
            status = if is_another_version { Status::Hit } else { Status::Possible };
            let origin =
                found.map(|(library, copy)| library.span(&copy.placed.positions)).filter(|it| !it.is_empty());
            let origin = origin.map_or(String::new(), |span| format!(". By its symbols, it is from {span}"));
            (
                FILE_REPLACED,
                format!("{listed} is not the file that its package installed{origin}"),
                MIXES_BUILDS,
                reinstall,
            )
        }
        _ => {
            let present = files.iter().filter_map(|file| match file.state {
                FileState::OwnedBy(owner) => Some((owner, file_name(&file.path))),
                _ => None,
            });
            let present = present.unique_by(|(owner, _)| *owner);
            let mut whose = present
                .map(|(owner, file)| format!("{} is that of {}", quoted(file), quoted(&all[owner].label)));
            let whose = match whose.join(", and ") {
                _ if facts.inventory.supply == Supply::Installer => {
                    "The one that is installed last wins".to_owned()
                }
                whose if whose.is_empty() => {
                    "Their lists of files do not tell whose file is there".to_owned()
                }
                whose => format!("The present {whose}"),
            };
            let advice = match facts.inventory.supply {
                Supply::Installer => format!("Keep only one of {labels}."),
                _ => keep_one,
            };
            (FILE_CONFLICT, format!("{labels} each install {listed}. {whose}"), MIXES_BUILDS, advice)
        }
    };
    let library = facts.knowledge.library_name(file_name(path)).unwrap_or(file_name(path));
    let cause = Cause::missing(id, library, file_name(path), BTreeSet::new(), summary);
    Finding { status, advice: Some(advice), ..facts.hit(&first.label, Evidence::Files, cause, effect) }
}

/// Libraries that ship in one wheel call each other's private functions, so they must be of one version.
fn mismatched_neighbours(facts: &TargetFacts<'_, '_>) -> Vec<Finding> {
    let copies = Vec::from_iter(facts.copies.shared().filter(|copy| copy.installed.library.is_some()));
    let bound = facts.inventory.binaries.iter().filter(|binary| binary.is_vendor_file).flat_map(|binary| {
        let found = binary.needed.values().filter_map(|needed| needed.found);
        found.map(|at| (binary.path.as_str(), facts.inventory.installed[at].path.as_str()))
    });
    let bound = BTreeSet::from_iter(bound);
    let are_used_together = |one: &LibraryCopy, other: &LibraryCopy| {
        let (first, second) = (one.installed.path.as_str(), other.installed.path.as_str());
        let place = |path: &str, copy: &LibraryCopy| {
            (
                path.rsplit_once('/').map(|it| it.0.to_owned()),
                copy.file.rsplit_once(".so").map(|it| it.1.to_owned()),
            )
        };
        bound.contains(&(first, second))
            || bound.contains(&(second, first))
            || place(first, one) == place(second, other)
    };
    let mut findings = Vec::new();
    for (position, one) in copies.iter().enumerate() {
        for other in &copies[position + 1..] {
            let Some((library, sibling)) = one.installed.library.zip(other.installed.library) else {
                continue;
            };
            let wheel = |library: &Known| library.versions[0].wheel.as_ref().map(|it| it.0.to_owned());
            if library.is(sibling) || wheel(library).is_none() || wheel(library) != wheel(sibling) {
                continue;
            }
            if one.is_replaced
                || other.is_replaced
                || !one.is_other_version_than(other)
                || !are_used_together(one, other)
            {
                continue;
            }
            let summary = format!("{} is used with {}", one.described(), other.described());
            let cause =
                Cause::missing(VERSION_MISMATCH, &sibling.spec.name, &other.file, BTreeSet::new(), summary);
            let (first, second) = (quoted(&one.file), quoted(&other.file));
            let advice = Some(format!("Take {first} and {second} from one version of their package."));
            findings.push(Finding { advice, ..facts.hit(one.label(), Evidence::Files, cause, MIXES_BUILDS) });
        }
    }
    findings
}

/// The copies that `LD_LIBRARY_PATH` puts before the target's own.
fn shadowed(facts: &TargetFacts<'_, '_>, notes: &mut Notes) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (at, outside) in
        facts.copies.all.iter().enumerate().filter(|(_, it)| it.installed.place == Place::LibraryPath)
    {
        let mut own = facts.copies.all.iter().filter(|copy| copy.installed.place == Place::Target);
        let (Some(library), Some(own)) =
            (outside.installed.library, own.find(|copy| copy.file == outside.file))
        else {
            continue;
        };
        // `DT_RPATH` comes first, so binaries that all have one do not load the other copy.
        let needs = || facts.inventory.binaries.iter().filter_map(|binary| binary.needed.get(&outside.file));
        if needs().next().is_some() && needs().all(|needed| needed.found != Some(at)) {
            continue;
        }
        let sentence = format!("`LD_LIBRARY_PATH` puts {} before {}", outside.described(), own.described());
        if outside.is_older_than(own) {
            let cause =
                Cause::missing(LIBRARY_SHADOWED, &library.spec.name, &own.file, BTreeSet::new(), sentence);
            let folder = outside.installed.path.rsplit_once('/').map_or("/", |(folder, _)| folder);
            findings.push(Finding {
                status: Status::Possible,
                advice: Some(format!(
                    "Take the folder that leads to {} out of `LD_LIBRARY_PATH`.",
                    quoted(folder)
                )),
                ..facts.hit(
                    own.label(),
                    Evidence::Files,
                    cause,
                    "may load an older library than the one that was installed",
                )
            });
        } else if outside.version.is_some() && own.version.is_some() || own.is_older_than(outside) {
            notes.note(format!("{sentence}."));
        } else {
            notes.doubt(format!("{sentence}, and nothing tells which of the two is older."));
        }
    }
    findings
}
