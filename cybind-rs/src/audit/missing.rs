//! Finds the symbols, symbol versions and file names that a target needs and a library does not have.

use std::collections::{BTreeMap, BTreeSet};

use super::assessment::Assessment;
use super::compared::visible;
use super::facts::TargetFacts;
use super::floors;
use super::installed::LibraryCopy;
use super::inventory::{Component, Links};
use super::known::split_file_name;
use super::outcome::{Basis, Cause, Evidence, Finding, Missing, Status, quoted, quoted_list};
use crate::review::layout_diff::Severity;

const SYMBOL_MISSING: &str = "symbol-missing";
const VERSION_MISSING: &str = "symbol-version-missing";
pub const FILE_MISSING: &str = "file-missing";
const DOES_NOT_LOAD: &str = "fails to load, or at its first call, with an undefined symbol";

/// Checks each import against the target's own copy of the library, as the system loader would.
pub fn among_installed(facts: &TargetFacts<'_, '_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (owner, component) in facts.inventory.components.iter().enumerate() {
        for (file, links) in &component.links {
            let is_replaced = |copy: &LibraryCopy| {
                !component.is_vendor
                    && copy.installed.library.is_some_and(|it| facts.options.against.of(it).is_some())
            };
            let named =
                facts.copies.iter().filter(|copy| copy.installed.soname == *file && !is_replaced(copy));
            // If several files have this name, the system loader may well find the one that fits best.
            let unresolved =
                visible(named, owner).into_iter().map(|copy| unresolved(facts, component, links, copy));
            findings.extend(unresolved.min_by_key(Vec::len).into_iter().flatten());
        }
    }
    findings
}

fn unresolved(
    facts: &TargetFacts<'_, '_>,
    component: &Component<'_>,
    links: &Links,
    copy: &LibraryCopy<'_, '_>,
) -> Vec<Finding> {
    let (exports, stem) = (&copy.installed.exports, split_file_name(&copy.file).0);
    // The loader takes a symbol from any library that is loaded.
    let others = Vec::from_iter(facts.copies.iter().filter(|other| split_file_name(&other.file).0 != stem));
    let mut lacking: BTreeMap<Option<&str>, BTreeSet<String>> = BTreeMap::new();
    for (symbol, version) in &links.symbols {
        let version = version.as_deref();
        let missing_version = version.filter(|version| exports.lacks_version(version));
        let is_there =
            exports.has(symbol, version) || others.iter().any(|it| it.installed.exports.has(symbol, version));
        if missing_version.is_some() || !is_there {
            lacking.entry(missing_version).or_default().insert(symbol.clone());
        }
    }
    let (library, soname) = (copy.installed.library, &copy.installed.soname);
    let (users, holder) = (quoted_list(&links.binaries, 2), quoted(&copy.label()));
    let findings = lacking.into_iter().map(|(version, symbols)| {
        let (id, item, what, effect) = match version {
            Some(version) => (VERSION_MISSING, version, "this symbol version", "fails to load"),
            None => (SYMBOL_MISSING, soname.as_str(), "these symbols", DOES_NOT_LOAD),
        };
        let name = library.map_or(soname, |library| &library.spec.name);
        Finding {
            cause: missing(id, name, item, symbols, format!("{holder} lacks {what}, needed by {users}")),
            target: facts.target.to_owned(),
            component: component.label(),
            status: Status::Hit,
            evidence: Evidence::Imports,
            product: library.map_or("", |library| library.product).to_owned(),
            built_for: Vec::new(),
            against: library.map(|library| library.releases(&copy.placed.positions)).unwrap_or_default(),
            effect: effect.to_owned(),
            handling: None,
        }
    });
    findings.collect()
}

/// Checks against the headers, for versions that come from `--against` or from requirements. No file shows
/// what those export.
pub fn by_declarations(facts: &TargetFacts<'_, '_>, assessment: &Assessment<'_, '_>) -> Option<Finding> {
    let Assessment { usage, library, compared, floor, .. } = assessment;
    let (name, floor) = (&library.spec.name, floor.as_ref().filter(|floor| floor.certain)?);
    let needed = &library.versions[*compared.loadable.last()?].file;
    let effect =
        if usage.evidence == Evidence::Records { "gets an error from each such call" } else { DOES_NOT_LOAD };
    if let Some(other) = &compared.other_file {
        let functions = usage.calls.iter().map(|call| call.function.clone()).collect();
        let summary = format!("there the library's file is {}", quoted(other));
        let cause = missing(FILE_MISSING, name, needed, functions, summary);
        return Some(assessment.finding(facts, cause, &compared.positions, "does not find the library"));
    }
    let is_settled =
        compared.basis == Basis::Installed && usage.evidence == Evidence::Imports && usage.file.is_some();
    if is_settled || compared.basis == Basis::EveryVersion {
        return None;
    }
    let too_old = &compared.positions & &library.positions(|version| version.pin() < floor.release);
    let oldest = library.versions[*too_old.first()?].pin();
    let newer =
        usage.calls.iter().filter(|call| !call.is_optional && floors::first_with(usage, call) > Some(oldest));
    let functions = newer.map(|call| floors::name(usage, call).to_owned()).collect();
    let summary = format!("only from {} {} on does it have all of these", library.product, floor.release);
    let cause = missing(SYMBOL_MISSING, name, needed, functions, summary);
    let finding = assessment.finding(facts, cause, &too_old, effect);
    let is_certain = compared.basis != Basis::Installed || too_old == compared.positions;
    Some(Finding { status: if is_certain { Status::Hit } else { Status::Possible }, ..finding })
}

fn missing(
    id: &'static str,
    library: &str,
    item: &str,
    functions: BTreeSet<String>,
    summary: String,
) -> Cause {
    let (library, item, functions) = (library.to_owned(), item.to_owned(), functions.into_iter().collect());
    Cause::Missing(Missing { id, library, item, severity: Severity::Breaking, functions, summary })
}
