//! Puts `compat`'s verdicts on two releases into words, with who is hurt. `report` renders them.

mod finding;
mod gate;
mod library;
mod matrix;
mod pairs;
mod patches;
mod presence;
mod remedy;
mod symbols;
mod timeline;
mod types;
mod uncompared;
mod values;
mod wording;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

pub use finding::{
    Bits, Comparison, Directions, FieldChange, Finding, Holder, Place, Remedy, Sides, Step, Uncompared,
};
pub use matrix::{Crossing, Matrix};
pub use pairs::Pairs;
pub use timeline::{Span, Timeline, timelines};
pub use wording::{UNAFFECTED, layout_change, listed};

pub use crate::compat::layout::{Change, Rule, Severity};

use self::finding::Compared;
use self::library::Scope;
use crate::base::error::{Error, Result};
use crate::compat::layout::Declarations;
use crate::model::release::{Release, Series};
use crate::model::{Catalog, Model, Models};
use crate::spec::{LibrarySpec, Specs, Unmatched};

/// All that there is to say about the releases of one series.
pub struct Review {
    pub series: Series,
    pub steps: Vec<Step>,
    pub matrices: Vec<Matrix>,
    pub unacknowledged: Vec<Error>,
}

/// One side of a comparison, ready for look-ups.
struct IndexedRelease<'a> {
    label: &'a str,
    /// `None` for a header folder, which no bindings belong to.
    release: Option<Release>,
    libraries: BTreeMap<&'a str, Declarations<'a>>,
}

impl<'a> IndexedRelease<'a> {
    fn new(release: Option<Release>, model: &'a Model) -> Self {
        let libraries =
            model.libraries.iter().map(|library| (library.name.as_str(), Declarations::new(library)));
        Self { label: &model.label, release, libraries: libraries.collect() }
    }

    fn all(models: &'a Models) -> Vec<Self> {
        let models: Vec<_> = models.iter().collect();
        models.into_par_iter().map(|(release, model)| Self::new(Some(*release), model)).collect()
    }
}

/// Compares any two sides. Each comes with its release, unless it is a header folder.
pub fn compare(specs: &Specs, old: (Option<Release>, &Model), new: (Option<Release>, &Model)) -> Comparison {
    compare_indexed(&specs.libraries, &IndexedRelease::new(old.0, old.1), &IndexedRelease::new(new.0, new.1))
}

/// Compares neighbours, applies the gate and fills the matrices.
pub fn review(specs: &Specs, catalog: &Catalog) -> Result<Vec<Review>> {
    specs.series().into_iter().map(|series| review_series(specs, catalog, series)).collect()
}

/// The acknowledgements that cover no finding of `reviews`.
pub fn unmatched(specs: &Specs, reviews: &[Review]) -> Vec<Unmatched> {
    let of_series = |review: &Review| {
        Vec::from_iter(
            specs.libraries_of(&review.series).flat_map(|spec| gate::unmatched(spec, &review.steps)),
        )
    };
    reviews.iter().flat_map(of_series).collect()
}

fn review_series(specs: &Specs, catalog: &Catalog, series: Series) -> Result<Review> {
    let libraries: Vec<&LibrarySpec> = specs.libraries_of(&series).collect();
    let models = catalog.releases(libraries.iter().map(|spec| spec.name.as_str()));
    let indexed = IndexedRelease::all(&models);
    let steps = steps(specs, &indexed);
    gate::check_reasons(&libraries)?;
    let matrix = |spec: &&LibrarySpec| {
        let sides =
            indexed.iter().filter_map(|it| Some((it.release?, it.libraries.get(spec.name.as_str())?)));
        matrix::matrix(spec, catalog, &sides.collect::<Vec<_>>(), &steps)
    };
    let matrices = libraries.par_iter().map(matrix).collect();
    Ok(Review { series, unacknowledged: gate::unacknowledged(&libraries, &steps), steps, matrices })
}

/// What a newer patch does that a published module cannot follow: anything but adding items,
/// deprecating them, and moving sentinels, masks and version numbers.
pub fn patch_violations(old: &Model, new: &Model) -> Vec<String> {
    let comparison = compare_indexed(&[], &IndexedRelease::new(None, old), &IndexedRelease::new(None, new));
    let allowed = [Rule::SentinelMoved, Rule::MaskWidened, Rule::VersionBumped, Rule::Deprecated];
    let findings = comparison.findings.iter();
    findings
        .filter(|finding| finding.severity != Severity::Added && !allowed.contains(&finding.rule))
        .map(|finding| format!("{}: `{}`: {}", finding.library, finding.item, finding.summary))
        .collect()
}

fn steps(specs: &Specs, indexed: &[IndexedRelease<'_>]) -> Vec<Step> {
    let step = |pair: &[IndexedRelease<'_>]| {
        let comparison = compare_indexed(&specs.libraries, &pair[0], &pair[1]);
        Some(Step { old: pair[0].release?, new: pair[1].release?, comparison })
    };
    indexed.par_windows(2).filter_map(step).collect()
}

fn compare_indexed(specs: &[LibrarySpec], old: &IndexedRelease<'_>, new: &IndexedRelease<'_>) -> Comparison {
    let (mut findings, mut not_compared) = (Vec::new(), Vec::new());
    let names: BTreeSet<&str> = old.libraries.keys().chain(new.libraries.keys()).copied().collect();
    for name in names {
        let spec = specs.iter().find(|spec| spec.name == name);
        let sides = old.libraries.get(name).zip(new.libraries.get(name)).map(|(old, new)| Sides { old, new });
        let mut found = match sides {
            Some(sides) => library::compare(spec, sides, Scope::All),
            None => vec![whole_library(name, old.libraries.contains_key(name))],
        };
        not_compared.extend(sides.into_iter().flat_map(uncompared::declarations));
        if let (Some(spec), Some(from), Some(to)) = (spec, old.release, new.release) {
            for finding in found.iter_mut().filter(|finding| finding.is_breaking()) {
                finding.acknowledged = gate::reason(spec, finding, from, to);
            }
            if let Some(sides) = sides {
                remedy::add_remedies(spec, sides, remedy::share_a_file(spec, from, to), &mut found);
            }
        }
        findings.append(&mut found);
    }
    findings.sort_by_key(|finding| finding.severity);
    Comparison { old: old.label.to_owned(), new: new.label.to_owned(), findings, not_compared }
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
