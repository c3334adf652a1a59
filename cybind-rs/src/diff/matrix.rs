//! How the bindings of each release fare on the library of each other.

use std::collections::BTreeSet;

use super::library::{self, Scope};
use super::{Finding, Rule, Sides, Step, remedy};
use crate::compat::Declarations;
use crate::release::Release;
use crate::spec::LibrarySpec;

/// A matrix is as wide as a page allows, and its cost stays the same as releases pile up.
const MOST_RELEASES: usize = 16;

pub struct Matrix {
    pub library: String,
    /// The newest that have the library, oldest first.
    pub releases: Vec<Release>,
    pub crossings: Vec<Crossing>,
}

/// Two releases, and so two cells.
pub struct Crossing {
    pub old: Release,
    pub new: Release,
    /// If not, neither's bindings load the other's library, and nothing is compared.
    pub share_a_file: bool,
    pub breaking: Vec<Finding>,
}

pub fn matrix<'a>(
    spec: &'a LibrarySpec,
    sides: &[(Release, &'a Declarations<'a>)],
    steps: &[Step],
) -> Matrix {
    let sides = &sides[sides.len().saturating_sub(MOST_RELEASES)..];
    let mut crossings = Vec::new();
    for (position, &old) in sides.iter().enumerate() {
        // Only what broke or went away in some step can be broken between the ends, so only that
        // is compared. A change that a later release undoes then drops out.
        let mut suspects = BTreeSet::new();
        for &new in &sides[position + 1..] {
            let findings =
                steps.iter().filter(|step| step.new == new.0).flat_map(|step| &step.comparison.findings);
            for finding in findings.filter(|finding| finding.library == spec.name && is_suspect(finding)) {
                suspects.extend(finding.functions.iter().chain([&finding.item]).map(String::as_str));
            }
            let share_a_file = remedy::share_a_file(spec, old.0, new.0);
            let mut breaking = Vec::new();
            if share_a_file && !suspects.is_empty() {
                let sides = Sides { old: old.1, new: new.1 };
                breaking = library::compare(Some(spec), sides, Scope::Only(&suspects));
                breaking.retain(Finding::is_breaking);
                remedy::add_remedies(spec, sides, share_a_file, &mut breaking);
            }
            crossings.push(Crossing { old: old.0, new: new.0, share_a_file, breaking });
        }
    }
    Matrix { library: spec.name.clone(), releases: sides.iter().map(|side| side.0).collect(), crossings }
}

fn is_suspect(finding: &Finding) -> bool {
    finding.is_breaking() || matches!(finding.rule, Rule::NameRemoved | Rule::TypeSuperseded)
}
