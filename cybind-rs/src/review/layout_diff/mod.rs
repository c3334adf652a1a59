//! Puts `compat`'s verdicts on two releases into words, with who is hurt. `report` renders them.

mod finding;
mod gate;
mod library;
mod matrix;
mod pairs;
mod presence;
mod remedy;
mod symbols;
mod timeline;
mod types;
mod uncompared;
mod values;
mod wording;

use std::collections::{BTreeMap, BTreeSet};

pub use finding::{
    Bits, Comparison, Directions, FieldChange, Finding, Holder, Place, Remedy, Sides, Step, Uncompared,
};
pub use matrix::{Crossing, Matrix};
pub use pairs::Pairs;
pub use remedy::Direction;
pub use timeline::{Span, Timeline, timelines};
pub use wording::{UNAFFECTED, layout_change, listed};

pub use crate::compat::layout::{Change, Rule, Severity};

use self::finding::Compared;
use self::library::Scope;
use crate::base::error::{Error, Result};
use crate::base::{digest, parallel};
use crate::compat::calls::{self, CallTable, CallTables, Caller};
use crate::compat::layout::Declarations;
use crate::headers::sources::Sources;
use crate::model::release::{Release, Series};
use crate::model::{Catalog, Model, Models, Unavailable};
use crate::spec::{LibrarySpec, Specs, Unmatched};

/// All that there is to say about the releases of one series.
pub struct Review {
    pub series: Series,
    pub steps: Vec<Step>,
    pub matrices: Vec<Matrix>,
    pub unacknowledged: Vec<Error>,
}

impl Review {
    /// A digest of all that the reports of the steps say about `library`.
    pub fn digest_of(&self, library: &str) -> String {
        let of_step = |Step { old, new, comparison }: &Step| {
            let Comparison { old: old_label, new: new_label, findings, not_compared } = comparison;
            let findings = Vec::from_iter(findings.iter().filter(|it| it.library == library));
            let not_compared = Vec::from_iter(not_compared.iter().filter(|it| it.library == library));
            format!("{:?}", (old, new, old_label, new_label, findings, not_compared))
        };
        digest::of_value(&Vec::from_iter(self.steps.iter().map(of_step)))
    }
}

/// One side of a comparison, ready for look-ups.
struct IndexedRelease<'a> {
    label: &'a str,
    /// `None` for a header folder, which no bindings belong to.
    release: Option<Release>,
    libraries: BTreeMap<&'a str, Declarations<'a>>,
    unavailable: &'a Unavailable,
}

impl<'a> IndexedRelease<'a> {
    fn new(release: Option<Release>, model: &'a Model) -> Self {
        let libraries = parallel::map(&model.libraries, |it| (it.name.as_str(), Declarations::new(it)));
        let libraries = BTreeMap::from_iter(libraries);
        Self { label: &model.label, release, libraries, unavailable: &model.unavailable }
    }

    fn all(models: &'a Models) -> Vec<Self> {
        parallel::map(models, |(release, model)| Self::new(Some(*release), model))
    }
}

/// Compares any two sides. Each comes with its release, unless it is a header folder.
pub fn compare_headers(
    specs: &Specs,
    old: (Option<Release>, &Model),
    new: (Option<Release>, &Model),
) -> Comparison {
    compare_indexed(&specs.libraries, &IndexedRelease::new(old.0, old.1), &IndexedRelease::new(new.0, new.1))
}

/// The same, with what the bindings do about each finding. That can depend on every version of a library in `sources`.
pub fn compare(
    specs: &Specs,
    sources: &Sources,
    old: (Option<Release>, &Model),
    new: (Option<Release>, &Model),
) -> Result<Comparison> {
    let mut comparison = compare_headers(specs, old, new);
    let Some(releases) = old.0.zip(new.0) else { return Ok(comparison) };
    let needs_remedy = |finding: &Finding| {
        finding.is_breaking() || !(finding.fields.is_empty() || finding.functions.is_empty())
    };
    let concerned = |spec: &&LibrarySpec| {
        comparison.findings.iter().any(|it| it.library == spec.name && needs_remedy(it))
    };
    let known = parallel::map(specs.libraries.iter().filter(concerned), |spec| {
        Ok((spec, sources.versions_of(spec)?))
    });
    let known: Vec<_> = known.into_iter().collect::<Result<_>>()?;
    // A patch that is not its release's pin has a place of its own in the table.
    let [old, new] = [(releases.0, old.1), (releases.1, new.1)].map(|(release, model)| {
        let origins =
            known.iter().flat_map(|(_, known)| known).filter(|(origin, _)| origin.version == release);
        let pinned = origins.filter_map(|(origin, _)| Some(origin.pin?.patch)).next();
        let patch = model.label.parse().ok().filter(|patch| pinned.is_some_and(|pinned| pinned != *patch));
        (patch.unwrap_or(release), patch.is_none(), model)
    });
    let tables = parallel::map(&known, |(spec, known)| {
        let versions =
            known.iter().map(|(origin, library)| (origin.version, !origin.is_other_patch(), library));
        let unknown = [old, new].into_iter().filter(|side| known.iter().all(|(it, _)| it.version != side.0));
        let unknown =
            unknown.filter_map(|(at, is_pin, model)| Some((at, is_pin, model.library(&spec.name)?)));
        let is_a_side = |version: Release| version == old.0 || version == new.0;
        Ok((spec.name.as_str(), CallTable::among(specs, spec, versions.chain(unknown), is_a_side)?))
    });
    add_remedies(&tables.into_iter().collect::<Result<_>>()?, (old.0, new.0), &mut comparison);
    Ok(comparison)
}

/// Compares neighbours, applies the gate and fills the matrices, for the libraries that have a table.
pub fn review(specs: &Specs, catalog: &Catalog, tables: &CallTables) -> Result<Vec<Review>> {
    parallel::map(specs.series(), |series| review_series(specs, catalog, tables, series))
        .into_iter()
        .collect()
}

/// The acknowledgements that cover no finding of `reviews`, and the keys that have no effect on `tables`.
pub fn unmatched(specs: &Specs, tables: &CallTables, reviews: &[Review]) -> Vec<Unmatched> {
    let of_series = |review: &Review| {
        let libraries = libraries_with_table(specs, tables, &review.series);
        Vec::from_iter(libraries.into_iter().flat_map(|spec| gate::unmatched(spec, review)))
    };
    reviews.iter().flat_map(of_series).chain(tables.values().flat_map(calls::unmatched)).collect()
}

pub fn libraries_with_table<'s>(
    specs: &'s Specs,
    tables: &CallTables,
    series: &Series,
) -> Vec<&'s LibrarySpec> {
    specs.libraries_of(series).filter(|spec| tables.contains_key(spec.name.as_str())).collect()
}

pub fn review_series(
    specs: &Specs,
    catalog: &Catalog,
    tables: &CallTables,
    series: Series,
) -> Result<Review> {
    let libraries = libraries_with_table(specs, tables, &series);
    gate::check_reasons(&libraries)?;
    // The steps are those of the whole series, so that a library's findings do not depend on which others are reviewed.
    let mut models = catalog.releases(specs.libraries_of(&series).map(|spec| spec.name.as_str()));
    for model in models.values_mut() {
        model.libraries.retain(|library| tables.contains_key(library.name.as_str()));
    }
    let models = with_gaps_bridged(models);
    let step = |pair: &[IndexedRelease<'_>]| {
        let (old, new) = (pair[0].release?, pair[1].release?);
        let mut comparison = compare_indexed(&specs.libraries, &pair[0], &pair[1]);
        add_remedies(tables, (old, new), &mut comparison);
        Some(Step { old, new, comparison })
    };
    let steps: Vec<Step> =
        parallel::map(IndexedRelease::all(&models).windows(2), step).into_iter().flatten().collect();
    let matrices = parallel::map(&libraries, |spec| matrix::matrix(&tables[spec.name.as_str()], &steps));
    let review = Review { series, steps, matrices, unacknowledged: Vec::new() };
    Ok(Review { unacknowledged: gate::unacknowledged(&libraries, &review), ..review })
}

/// Where a library is unavailable, the version before it stands in. The next step then tells all that changed since.
fn with_gaps_bridged(mut models: Models) -> Models {
    let mut before: Option<&Model> = None;
    for model in models.values_mut() {
        model.libraries.extend(model.unavailable.keys().filter_map(|name| before?.library(name).cloned()));
        before = Some(model);
    }
    models
}

fn add_remedies(tables: &CallTables, (old, new): (Release, Release), comparison: &mut Comparison) {
    for findings in comparison.findings.chunk_by_mut(|one, other| one.library == other.library) {
        if let Some(table) = tables.get(findings[0].library.as_str())
            && let Some(positions) = table.position(old).zip(table.position(new))
        {
            remedy::add_remedies(table, positions, Caller::Release, findings);
        }
    }
}

/// What a newer patch does that a published module cannot follow: anything but adding items,
/// deprecating them, and moving sentinels, masks and version numbers.
pub fn patch_violations(old: &Model, new: &Model) -> Vec<String> {
    let comparison = compare_indexed(&[], &IndexedRelease::new(None, old), &IndexedRelease::new(None, new));
    let allowed = [
        Rule::SentinelMoved,
        Rule::MaskWidened,
        Rule::VersionBumped,
        Rule::Deprecated,
        Rule::SymbolUnexported,
    ];
    let lost = new.unavailable.iter().filter(|(library, _)| old.library(library).is_some());
    let findings = comparison.findings.iter();
    findings
        .filter(|finding| finding.severity != Severity::Added && !allowed.contains(&finding.rule))
        .map(|finding| format!("{}: `{}`: {}", finding.library, finding.item, finding.summary))
        .chain(lost.map(|(library, wheel)| format!("{library}: pip's index has no {wheel}")))
        .collect()
}

fn compare_indexed(specs: &[LibrarySpec], old: &IndexedRelease<'_>, new: &IndexedRelease<'_>) -> Comparison {
    let names: BTreeSet<&str> = old.libraries.keys().chain(new.libraries.keys()).copied().collect();
    let of_library = |name: &str| {
        let spec = specs.iter().find(|spec| spec.name == name);
        let sides = old.libraries.get(name).zip(new.libraries.get(name)).map(|(old, new)| Sides { old, new });
        if let Some(wheel) =
            new.unavailable.get(name).or(old.unavailable.get(name).filter(|_| sides.is_none()))
        {
            let reason = format!("pip's index has no `{wheel}`");
            return (
                Vec::new(),
                vec![Uncompared { library: name.to_owned(), item: name.to_owned(), reason }],
            );
        }
        let mut found = match sides {
            Some(sides) => library::compare(spec, sides, Scope::All),
            None => vec![whole_library(name, old.libraries.contains_key(name))],
        };
        if let (Some(spec), Some(from), Some(to)) = (spec, old.release, new.release) {
            for finding in found.iter_mut().filter(|finding| finding.is_breaking()) {
                gate::acknowledge(spec, finding, from, to);
            }
        }
        (found, Vec::from_iter(sides.into_iter().flat_map(uncompared::declarations)))
    };
    let (mut findings, mut not_compared) = (Vec::new(), Vec::new());
    for (mut found, mut uncompared) in parallel::map(names, of_library) {
        findings.append(&mut found);
        not_compared.append(&mut uncompared);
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
