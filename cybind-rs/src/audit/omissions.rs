//! Says what was not compared, and where the evidence is too weak for an all-clear.

use std::collections::BTreeSet;

use super::assessment::Assessment;
use super::breaks;
use super::facts::TargetFacts;
use super::notes::Notes;
use super::outcome::{Basis, Evidence, TargetKind, quoted, quoted_list};

/// A Python package that names this many functions declares a part of the library itself. One that names fewer
/// only asks for a version or a device count.
const FEWEST_OF_A_BINDING: usize = 5;

pub fn note(facts: &TargetFacts<'_, '_>, assessments: &[Assessment<'_, '_>], notes: &mut Notes) {
    let shown = || assessments.iter().filter(|it| !it.component.is_vendor());
    let has_only_weak_evidence = shown().all(|it| it.usage.evidence.is_weak());
    for uses in assessments.chunk_by(|one, next| one.position == next.position) {
        if !uses[0].component.is_vendor() {
            note_weak_evidence(uses, has_only_weak_evidence, notes);
            note_risks(uses, notes);
        }
    }
    let absent = || {
        shown().filter(|it| {
            it.compared.basis == Basis::NotInstalled
                && (it.library.comes_with_system() || !it.usage.evidence.is_weak())
        })
    };
    for (comes_with_system, why, flag) in [
        (true, "the machine, and not the target, has", "`--driver NUMBER` or `--against RELEASE`"),
        (false, "the environment lacks", "`--against RELEASE`"),
    ] {
        let names = absent().filter(|it| it.library.comes_with_system() == comes_with_system);
        let names = BTreeSet::from_iter(names.map(|it| &it.library.spec.name));
        if !names.is_empty() {
            notes.note(format!(
                "Not compared, as {why} them: {}. {flag} names a version.",
                quoted_list(names, usize::MAX)
            ));
        }
    }
    if shown().any(|it| it.usage.evidence == Evidence::Dlsym) {
        notes.note(
            "Names held for `dlsym` are weaker evidence than imports: some may never be called.".to_owned(),
        );
    }
    if facts.inventory.binaries.is_empty() {
        note_requirements(facts, notes);
    }
}

/// `uses` are those of one component.
fn note_weak_evidence(uses: &[Assessment<'_, '_>], has_only_weak_evidence: bool, notes: &mut Notes) {
    let user = quoted(&uses[0].component.label);
    let libraries = |wanted: &dyn Fn(&Assessment) -> bool| {
        let names = BTreeSet::from_iter(uses.iter().filter(|it| wanted(it)).map(|it| &it.library.spec.name));
        (!names.is_empty()).then(|| quoted_list(names, usize::MAX))
    };
    if let Some(names) = libraries(&|it| it.usage.has_split_names) {
        notes.doubt(format!(
            "{user} uses {names}, but its compiler has split the functions' names, so not every call is seen."
        ));
    }
    let is_all_weak = uses.iter().all(|it| it.usage.evidence.is_weak());
    let named = libraries(&|it| it.usage.evidence == Evidence::Named && !it.usage.has_split_names);
    if let Some(names) = named.filter(|_| is_all_weak) {
        notes.doubt(format!(
            "{user} holds the file name of {names}, but no name of a function that it calls there."
        ));
    }
    let is_binding = uses.iter().any(|it| it.usage.calls.len() >= FEWEST_OF_A_BINDING);
    let is_doubt = is_all_weak && is_binding || has_only_weak_evidence;
    // A module that names a library's file and none of its functions loads it for the package's binaries.
    if let Some(names) =
        libraries(&|it| it.usage.evidence == Evidence::Ctypes && (is_doubt || !it.usage.calls.is_empty()))
    {
        let sentence =
            format!("{user} calls {names} through `ctypes`, so the layouts that it expects are not seen.");
        if is_doubt { notes.doubt(sentence) } else { notes.note(sentence) }
    }
}

/// Notes the uses that would meet a break in some version of a library that was not compared.
fn note_risks(uses: &[Assessment<'_, '_>], notes: &mut Notes) {
    let user = quoted(&uses[0].component.label);
    for assessment in
        uses.iter().filter(|it| it.compared.basis == Basis::NotInstalled && !it.usage.evidence.is_weak())
    {
        let (functions, library) = (breaks::at_risk(assessment), assessment.library);
        if !functions.is_empty() {
            let (functions, name) = (quoted_list(functions, 3), &library.spec.name);
            let sentence =
                format!("{user} would meet a break in {functions} with some versions of `{name}`.");
            if library.comes_with_system() { notes.note(sentence) } else { notes.doubt(sentence) }
        }
    }
    // A package that opens its libraries at run time may need only some of them, but it needs at least one.
    let packaged = || {
        uses.iter().filter(|it| !it.library.comes_with_system() && it.usage.evidence != Evidence::LinkedIn)
    };
    let is_needed = |it: &&Assessment| {
        it.usage.evidence == Evidence::Dlsym
            && (it.usage.is_whole_api() || !it.usage.opens.is_empty() || it.required.enforced.is_some())
            || it.usage.evidence == Evidence::Imports && it.usage.file.is_none()
    };
    let names = BTreeSet::from_iter(packaged().filter(is_needed).map(|it| &it.library.spec.name));
    if !names.is_empty() && packaged().all(|it| it.compared.basis == Basis::NotInstalled) {
        let names = quoted_list(names, usize::MAX);
        notes.doubt(format!(
            "{user} opens {names}, which the environment lacks. The system may supply what is missing."
        ));
    }
}

/// A wheel that shows no call may still be made to use the libraries that it requires.
fn note_requirements(facts: &TargetFacts<'_, '_>, notes: &mut Notes) {
    for owner in
        facts.inventory.owners.iter().filter(|it| !it.is_vendor && facts.inventory.kind == TargetKind::Wheel)
    {
        let applying = owner.installations.iter().filter(|it| !it.has_extra).flat_map(|it| &it.requirements);
        let names = BTreeSet::from_iter(applying.map(|at| &owner.package.requirements[*at].name));
        if !names.is_empty() {
            let (user, names) = (quoted(&owner.label), quoted_list(names, 4));
            notes
                .doubt(format!("{user} requires {names}, but nothing in it shows which functions it calls."));
        }
    }
}
