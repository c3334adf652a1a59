//! How the bindings of each release fare on the library of each other, and of each patch that differs.

use std::collections::BTreeSet;

use super::library::{self, Scope};
use super::patches::{self, Patch};
use super::{Finding, Rule, Sides, Step, remedy};
use crate::compat::layout::Declarations;
use crate::model::Catalog;
use crate::model::release::Release;
use crate::spec::LibrarySpec;

/// A matrix is as wide as a page allows, and its cost stays the same as releases pile up.
const MOST_RELEASES: usize = 16;

pub struct Matrix {
    pub library: String,
    /// The newest that have the library, oldest first.
    pub releases: Vec<Release>,
    /// Those of their patches whose ABI differs from the pin's. They have a library, and no bindings.
    pub patches: Vec<Release>,
    pub crossings: Vec<Crossing>,
}

/// Two versions, and so a cell for each that has bindings.
pub struct Crossing {
    pub old: Release,
    pub new: Release,
    /// If not, neither's bindings load the other's library, and nothing is compared.
    pub share_a_file: bool,
    pub breaking: Vec<Finding>,
}

type Version<'a> = (Release, &'a Declarations<'a>);

pub fn matrix<'a>(
    spec: &'a LibrarySpec,
    catalog: &'a Catalog,
    pins: &[Version<'a>],
    steps: &[Step],
) -> Matrix {
    let pins = &pins[pins.len().saturating_sub(MOST_RELEASES)..];
    let mut crossings = Vec::new();
    for (position, &old) in pins.iter().enumerate() {
        for &new in &pins[position + 1..] {
            crossings.push(crossing(spec, old, new, &suspects(spec, steps, old.0, new.0)));
        }
    }
    let patches = patches::of(spec, catalog, pins);
    for patch in &patches {
        crossings.extend(pins.iter().map(|&pin| patch_crossing(spec, steps, pin, patch)));
    }
    Matrix {
        library: spec.name.clone(),
        releases: pins.iter().map(|pin| pin.0).collect(),
        patches: patches.iter().map(|patch| patch.release).collect(),
        crossings,
    }
}

fn patch_crossing(spec: &LibrarySpec, steps: &[Step], pin: Version<'_>, patch: &Patch<'_>) -> Crossing {
    let own = patch.release.without_patch();
    let mut suspects = suspects(spec, steps, pin.0.min(own), pin.0.max(own));
    suspects.extend(patch.findings.iter().flat_map(names));
    let exact = pin.1.index.library.label.parse().unwrap_or(pin.0);
    let version = (patch.release, &patch.declarations);
    if exact < patch.release {
        crossing(spec, pin, version, &suspects)
    } else {
        crossing(spec, version, pin, &suspects)
    }
}

fn crossing<'a>(
    spec: &'a LibrarySpec,
    old: Version<'a>,
    new: Version<'a>,
    suspects: &BTreeSet<&str>,
) -> Crossing {
    let share_a_file = remedy::share_a_file(spec, old.0, new.0);
    let mut breaking = Vec::new();
    if share_a_file && !suspects.is_empty() {
        let sides = Sides { old: old.1, new: new.1 };
        breaking = library::compare(Some(spec), sides, Scope::Only(suspects));
        breaking.retain(Finding::is_breaking);
        remedy::add_remedies(spec, sides, share_a_file, &mut breaking);
    }
    Crossing { old: old.0, new: new.0, share_a_file, breaking }
}

/// Only what broke or went away in some step can be broken between the ends, so only that is
/// compared. A change that a later release undoes then drops out.
fn suspects<'s>(spec: &LibrarySpec, steps: &'s [Step], old: Release, new: Release) -> BTreeSet<&'s str> {
    let is_ours = |finding: &&Finding| is_suspect(finding) && finding.library == spec.name;
    let between = steps.iter().filter(|step| old < step.new && step.new <= new);
    between.flat_map(|step| &step.comparison.findings).filter(is_ours).flat_map(names).collect()
}

pub(super) fn is_suspect(finding: &Finding) -> bool {
    use Rule::{ConstantSuperseded, FieldRetired, NameRemoved, TypeSuperseded};
    finding.is_breaking()
        || matches!(finding.rule, NameRemoved | TypeSuperseded | FieldRetired | ConstantSuperseded)
}

pub(super) fn names(finding: &Finding) -> impl Iterator<Item = &str> {
    finding.functions.iter().chain([&finding.item]).map(String::as_str)
}
