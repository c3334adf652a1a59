//! Decides what changed between releases, how bad it is, and who is hurt. `report` renders it.

mod finding;
mod gate;
mod graph;
mod library;
mod matrix;
mod presence;
mod reach;
mod record;
mod remedy;
mod rules;
mod side;
mod symbols;
mod timeline;
mod types;
mod values;
mod wording;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

pub use finding::{Bits, Change, Comparison, Directions, FieldChange, Finding, Holder, Place, Remedy, Sides};
pub use matrix::{Matrix, Pair};
pub use rules::{Rule, Severity};
pub use timeline::{Timeline, timelines};
pub use wording::{layout_change, listed};

use self::finding::UNAFFECTED;
use self::library::Scope;
use self::side::Side;
use crate::error::{Error, Result};
use crate::model::{Catalog, Model, Models, Target};
use crate::release::{Release, Series};
use crate::spec::{LibrarySpec, Specs};

/// Two neighbouring releases.
pub struct Step {
    pub old: Release,
    pub new: Release,
    pub comparison: Comparison,
}

/// All that there is to say about the releases of one series.
pub struct Review {
    pub series: Series,
    pub steps: Vec<Step>,
    pub matrices: Vec<Matrix>,
    pub unacknowledged: Vec<Error>,
}

/// One side of a comparison, ready for look-ups.
struct Prepared<'a> {
    label: &'a str,
    /// `None` for a header folder, which no bindings belong to.
    release: Option<Release>,
    libraries: BTreeMap<&'a str, Side<'a>>,
}

impl<'a> Prepared<'a> {
    fn new(release: Option<Release>, model: &'a Model) -> Self {
        let libraries = model.libraries.iter().map(|library| (library.name.as_str(), Side::new(library)));
        Self { label: &model.label, release, libraries: libraries.collect() }
    }

    fn all(models: &'a Models) -> Vec<Self> {
        let models: Vec<_> = models.iter().collect();
        models.into_par_iter().map(|(release, model)| Self::new(Some(*release), model)).collect()
    }
}

/// Compares any two sides. Each comes with its release, unless it is a header folder.
pub fn compare(specs: &Specs, old: (Option<Release>, &Model), new: (Option<Release>, &Model)) -> Comparison {
    compare_prepared(&specs.libraries, &Prepared::new(old.0, old.1), &Prepared::new(new.0, new.1))
}

/// Compares neighbours, applies the gate and fills the matrices. Fails on a stray acknowledgement.
pub fn review(specs: &Specs, catalog: &Catalog) -> Result<Vec<Review>> {
    specs.series().into_iter().map(|series| review_series(specs, catalog, series)).collect()
}

fn review_series(specs: &Specs, catalog: &Catalog, series: Series) -> Result<Review> {
    let libraries: Vec<&LibrarySpec> = specs.libraries_of(&series).collect();
    let models = catalog.releases(libraries.iter().map(|spec| spec.name.as_str()));
    let prepared = Prepared::all(&models);
    let steps = steps(specs, &prepared);
    gate::check_entries(&libraries, &steps)?;
    let matrix = |spec: &&LibrarySpec| {
        let sides =
            prepared.iter().filter_map(|it| Some((it.release?, it.libraries.get(spec.name.as_str())?)));
        matrix::matrix(spec, &sides.collect::<Vec<_>>(), &steps)
    };
    let matrices = libraries.par_iter().map(matrix).collect();
    Ok(Review { series, unacknowledged: gate::unacknowledged(&steps), steps, matrices })
}

/// What a newer patch does that a published module cannot follow: anything but adding items,
/// deprecating them, and moving sentinels, masks and version numbers.
pub fn patch_violations(old: &Model, new: &Model) -> Vec<String> {
    let comparison = compare_prepared(&[], &Prepared::new(None, old), &Prepared::new(None, new));
    let allowed = [Rule::SentinelMoved, Rule::MaskWidened, Rule::VersionBumped, Rule::Deprecated];
    let findings = comparison.findings.iter();
    findings
        .filter(|finding| finding.severity != Severity::Added && !allowed.contains(&finding.rule))
        .map(|finding| format!("{}: `{}`: {}", finding.library, finding.item, finding.summary))
        .collect()
}

fn steps(specs: &Specs, prepared: &[Prepared<'_>]) -> Vec<Step> {
    let step = |pair: &[Prepared<'_>]| {
        let comparison = compare_prepared(&specs.libraries, &pair[0], &pair[1]);
        Some(Step { old: pair[0].release?, new: pair[1].release?, comparison })
    };
    prepared.par_windows(2).filter_map(step).collect()
}

fn compare_prepared(specs: &[LibrarySpec], old: &Prepared<'_>, new: &Prepared<'_>) -> Comparison {
    let mut findings = Vec::new();
    let names: BTreeSet<&str> = old.libraries.keys().chain(new.libraries.keys()).copied().collect();
    for name in names {
        let spec = specs.iter().find(|spec| spec.name == name);
        let platforms = spec.map_or(&[Target::Linux, Target::Windows][..], |spec| &spec.about.platforms);
        let sides = old.libraries.get(name).zip(new.libraries.get(name));
        let mut found = match sides {
            Some((old, new)) => library::compare(old, new, platforms, Scope::All),
            None => vec![whole_library(name, old.libraries.contains_key(name))],
        };
        if let (Some(spec), Some(from), Some(to)) = (spec, old.release, new.release) {
            for finding in found.iter_mut().filter(|finding| finding.is_breaking()) {
                finding.acknowledged = gate::reason(spec, finding, from, to);
                finding.bindings =
                    sides.map(|(old, new)| remedy::remedies(spec, finding, (from, old), (to, new)));
            }
        }
        findings.append(&mut found);
    }
    findings.sort_by_key(|finding| finding.severity);
    Comparison { old: old.label.to_owned(), new: new.label.to_owned(), findings }
}

fn whole_library(name: &str, is_gone: bool) -> Finding {
    let finding = if is_gone {
        Finding::new(Rule::LibraryRemoved, name, "the library's headers are gone")
            .with_effects("works only if the library is still shipped", UNAFFECTED)
    } else {
        Finding::new(Rule::LibraryAdded, name, "new library")
    };
    Finding { library: name.to_owned(), ..finding }
}
