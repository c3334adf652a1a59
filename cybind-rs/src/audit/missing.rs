//! Finds the symbols, symbol versions and file names that a target needs and a library does not have.

use std::collections::{BTreeMap, BTreeSet};

use super::assessment::Assessment;
use super::components::Component;
use super::facts::TargetFacts;
use super::floors;
use super::installed::LibraryCopy;
use super::inventory::Supply;
use super::known::split_file_name;
use super::outcome::{Basis, Cause, Evidence, Finding, Status, quoted, quoted_list};

const SYMBOL_MISSING: &str = "symbol-missing";
const VERSION_MISSING: &str = "symbol-version-missing";
pub const FILE_MISSING: &str = "file-missing";
const DOES_NOT_LOAD: &str = "fails to load, or at its first call, with an undefined symbol";

/// What the binaries of one component import from one file.
#[derive(Default)]
struct Links<'s> {
    binaries: BTreeSet<&'s str>,
    /// Each symbol, with the symbol version that the import asks for.
    symbols: BTreeSet<&'s (String, Option<String>)>,
}

/// Checks each import against the target's own copy of the library, as the system loader would.
pub fn among_installed(facts: &TargetFacts<'_, '_>, components: &[Component<'_, '_>]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for component in components {
        let mut by_file: BTreeMap<(&str, Option<usize>), Links> = BTreeMap::new();
        for binary in &component.binaries {
            for (file, needed) in binary.needed.iter().filter(|(_, needed)| !needed.symbols.is_empty()) {
                let links = by_file.entry((file, needed.found)).or_default();
                links.binaries.insert(&binary.path);
                links.symbols.extend(&needed.symbols);
            }
        }
        for ((file, found), links) in by_file {
            let mut copies = match found {
                Some(at) => vec![&facts.copies.all[at]],
                None => facts.copies.visible(component, |copy| copy.installed.soname == file),
            };
            copies.retain(|copy| !is_overridden(facts, component, copy));
            // If several files have this name, the system loader may well find the one that fits best.
            let unresolved = copies.into_iter().map(|copy| unresolved(facts, component, &links, copy));
            findings.extend(unresolved.min_by_key(Vec::len).into_iter().flatten());
        }
    }
    findings
}

/// Whether the target will run with another version than this copy: one that the user names, or the host's driver.
fn is_overridden(
    facts: &TargetFacts<'_, '_>,
    component: &Component<'_, '_>,
    copy: &LibraryCopy<'_, '_>,
) -> bool {
    copy.installed.library.is_some_and(|library| {
        let has_driver = facts.options.machine.as_ref().is_some_and(|it| it.driver_release().is_some());
        !component.is_vendor() && facts.options.against.of(library).is_some()
            || library.comes_with_system() && (has_driver || facts.inventory.supply == Supply::Nowhere)
    })
}

fn unresolved(
    facts: &TargetFacts<'_, '_>,
    component: &Component<'_, '_>,
    links: &Links<'_>,
    copy: &LibraryCopy<'_, '_>,
) -> Vec<Finding> {
    let (exports, stem) = (&copy.installed.exports, split_file_name(&copy.file).0);
    // The loader takes a symbol from any library that is loaded.
    let others = || {
        let loaded = facts.copies.shared().chain(facts.copies.of_owner(component.owner_at));
        loaded.filter(|other| split_file_name(&other.file).0 != stem)
    };
    let mut lacking: BTreeMap<Option<&str>, BTreeSet<String>> = BTreeMap::new();
    for (symbol, version) in links.symbols.iter().copied() {
        let version = version.as_deref();
        let missing_version = version.filter(|version| exports.lacks_version(version));
        let is_there =
            exports.has(symbol, version) || others().any(|it| it.installed.exports.has(symbol, version));
        if missing_version.is_some() || !is_there {
            lacking.entry(missing_version).or_default().insert(symbol.clone());
        }
    }
    let (library, soname) = (copy.installed.library, &copy.installed.soname);
    let (users, holder) = (quoted_list(&links.binaries, 2), quoted(copy.label()));
    let findings = lacking.into_iter().map(|(version, symbols)| {
        let (id, item, what, effect) = match version {
            Some(version) => (VERSION_MISSING, version, "this symbol version", "fails to load"),
            None => (SYMBOL_MISSING, soname.as_str(), "these symbols", DOES_NOT_LOAD),
        };
        let name = library.map_or(soname, |library| &library.spec.name);
        let cause =
            Cause::missing(id, name, item, symbols, format!("{holder} lacks {what}, needed by {users}"));
        Finding {
            product: library.map_or("", |library| library.product).to_owned(),
            against: library.map(|library| library.releases(&copy.placed.positions)).unwrap_or_default(),
            advice: library
                .is_none()
                .then(|| format!("Install {} and {holder} from the same release.", quoted(&component.label))),
            ..facts.hit(&component.label, Evidence::Imports, cause, effect)
        }
    });
    findings.collect()
}

/// Checks against the headers, for versions that come from `--against` or from requirements. No file shows
/// what those export.
pub fn by_declarations(facts: &TargetFacts<'_, '_>, assessment: &Assessment<'_, '_>) -> Option<Finding> {
    let Assessment { usage, library, compared, floor, required, .. } = assessment;
    let (name, floor) = (&library.spec.name, floor.as_ref().filter(|floor| floor.certain)?);
    let needed = &library.versions[*compared.loadable.last()?].file;
    let effect =
        if usage.evidence == Evidence::Records { "gets an error from each such call" } else { DOES_NOT_LOAD };
    if let Some(other) = &compared.other_file {
        let functions = usage.calls.iter().map(|call| call.function.clone()).collect();
        let summary = format!("there the library's file is {}", quoted(other));
        let cause = Cause::missing(FILE_MISSING, name, needed, functions, summary);
        return Some(assessment.finding(facts, cause, &compared.positions, "does not find the library"));
    }
    let is_settled =
        compared.basis == Basis::Installed && usage.evidence == Evidence::Imports && usage.file.is_some();
    let candidates = match compared.basis {
        _ if is_settled => return None,
        // A version that is too old is a finding only if the package's own requirements offer it.
        Basis::EveryVersion => &compared.positions & &required.mentioned.as_ref()?.positions,
        _ => compared.positions.clone(),
    };
    let too_old = &candidates & &library.positions(|version| version.pin() < floor.release);
    let oldest = library.versions[*too_old.first()?].pin();
    let newer =
        usage.calls.iter().filter(|call| !call.is_optional && floors::first_with(usage, call) > Some(oldest));
    let functions = newer.map(|call| floors::name(usage, call).to_owned()).collect();
    let summary =
        format!("the first release with all that it needs is {} {}", library.product, floor.release);
    let cause = Cause::missing(SYMBOL_MISSING, name, needed, functions, summary);
    let finding = assessment.finding(facts, cause, &too_old, effect);
    let is_certain =
        !matches!(compared.basis, Basis::Installed | Basis::Driver) || too_old == compared.positions;
    Some(Finding { status: if is_certain { Status::Hit } else { Status::Possible }, ..finding })
}
