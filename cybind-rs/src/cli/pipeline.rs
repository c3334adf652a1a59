//! The stages from the models to the files of `generated/`. A part that the last run made from the same inputs is
//! taken from the project, and is not made again.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::files::Files;
use crate::base::{console, parallel};
use crate::compat::calls::{self, CallTable, CallTables, Caller};
use crate::generate::bind::{self, Module};
use crate::generate::emit::{self, Share};
use crate::generate::last_run::{Inputs, Part, Record};
use crate::generate::output::{Changes, OutputLock};
use crate::generate::portable::{self, Portable};
use crate::headers::sources::Sources;
use crate::model::Catalog;
use crate::model::release::Release;
use crate::review::layout_diff::{self, Review};
use crate::review::pinning::UnmatchedEntries;
use crate::review::report;
use crate::spec::workspace::Project;
use crate::spec::{LibrarySpec, Specs};

/// What the pipeline makes of a catalog.
pub struct Generated {
    pub changes: Changes,
    pub overview: Overview,
    /// The breaks that no spec accepts.
    pub unacknowledged: Option<Error>,
    /// `None` if the last run's record is still whole and current.
    record: Option<Record>,
}

#[derive(Serialize, Deserialize)]
pub struct Overview {
    pub releases: usize,
    /// For each series, in the order of `Specs::series`.
    pub summaries: Vec<Summaries>,
}

/// What broke in each release but the first.
type Summaries = BTreeMap<Release, String>;

/// One library's files, its share of the crate's other files, and the digest of its findings.
type LibraryOutput<'a> = (Files, (Share<'a>, String));

impl Generated {
    pub fn write(&self, project: &Project, lock: &OutputLock) -> Result<()> {
        self.changes.apply(lock)?;
        self.record.iter().for_each(|record| record.save(&project.root));
        Ok(())
    }
}

/// Nothing is written. With `may_ask`, pip's index may be asked about a spec entry that matches nothing.
pub fn generate(
    project: &Project,
    sources: &mut Sources,
    catalog: &Catalog,
    last_run: &Record,
    may_ask: bool,
) -> Result<Generated> {
    let snapshots = sources.snapshot_files(catalog)?;
    let inputs = Inputs::new(project, catalog, &snapshots);
    let mut run = Run {
        project,
        catalog,
        record: Record::new(&inputs),
        inputs,
        last_run,
        reused_files: FxHashSet::default(),
        unmatched: UnmatchedEntries::new(may_ask),
        unacknowledged: Vec::new(),
    };
    let reused = last_run.reuse(&project.root, &run.inputs.whole());
    let is_reused = reused.is_some();
    run.reused_files.extend(reused.iter().flat_map(|(files, _)| files.keys()).cloned());
    let (mut files, overview) = reused.map_or_else(|| run.make_files(sources), Ok)?;
    files.extend(snapshots);
    run.unmatched.record(&mut sources.pins);
    Ok(Generated {
        changes: Changes::find(&project.root, sources.pins.changed_specs(), files, &run.reused_files)?,
        overview,
        unacknowledged: Error::check_all(run.unacknowledged).err(),
        record: (!is_reused).then_some(run.record),
    })
}

struct Run<'a> {
    project: &'a Project,
    catalog: &'a Catalog,
    inputs: Inputs<'a>,
    last_run: &'a Record,
    /// A part that gives a warning is left out of the record, so that the next run gives the warning again.
    record: Record,
    /// The names of the files that were taken from the project.
    reused_files: FxHashSet<String>,
    unmatched: UnmatchedEntries,
    unacknowledged: Vec<Error>,
}

impl<'a> Run<'a> {
    fn make_files(&mut self, sources: &mut Sources) -> Result<(Files, Overview)> {
        let (Project { specs, templates, .. }, catalog) = (self.project, self.catalog);
        let earlier_warnings = console::warning_count();

        // The edited libraries are sure to be made again, so they are compared while all libraries are bound.
        let is_edited = |spec: &&LibrarySpec| self.last_run.has_changed(&self.inputs.library_alone(spec));
        let edited = Vec::from_iter(specs.libraries.iter().filter(is_edited));
        let views = LazyLock::new(|| specs.views(catalog));
        let (modules, compared) =
            parallel::join(|| bind::declarations(specs, &views), || compare(specs, &edited, catalog));
        let modules = modules?;
        let parts = self.library_parts(&modules);
        let (mut libraries, changed) = self.reuse_libraries(&parts);
        self.unmatched.check(sources, bind::unmatched(&changed, &views), |wider| {
            Ok(bind::unmatched(&changed, &specs.views(wider)))
        })?;
        // An edit that moves a type also changes the libraries that borrow the type.
        let (calls, reviews) =
            if changed.len() == edited.len() { compared } else { compare(specs, &changed, catalog) }?;
        let modules = bind::add_functions(specs, &views, modules, &calls)?;
        let portables = portable::plan(specs, &modules, &calls)?;
        let bindings = emit_libraries(self.project, &modules, &calls, &portables)?;
        self.unmatched.check(sources, layout_diff::unmatched(specs, &calls, &reviews), |wider| {
            let (calls, reviews) = compare(specs, &changed, wider)?;
            Ok(layout_diff::unmatched(specs, &calls, &reviews))
        })?;
        for ((name, table), (mut files, share)) in calls.iter().zip(bindings) {
            let review =
                reviews.iter().find(|it| it.series == table.spec.series()).expect("each series has a review");
            files.append(&mut report::matrix_files(table.spec, review, templates)?);
            let result = (share, review.digest_of(name));
            if !warn_of_unknown_versions(table) && !self.unmatched.has_any_of(name) {
                self.record.add(&parts[name], &files, &result);
            }
            libraries.insert(name, (files, result));
        }

        let (mut files, mut shares, mut findings) = (Files::new(), Vec::new(), BTreeMap::new());
        for (name, (mut own_files, (share, digest))) in libraries {
            files.append(&mut own_files);
            shares.push(share);
            findings.insert(name, digest);
        }
        files.append(&mut self.support_files()?);
        files.append(&mut emit::shared_files(specs, &modules, &shares, templates)?);
        let summaries = reviews.into_iter().map(|review| self.report(review, &findings, &mut files));
        let releases = modules.chunk_by(Module::shares_release_with).count();
        let overview = Overview { releases, summaries: summaries.collect::<Result<_>>()? };
        if console::warning_count() == earlier_warnings && self.unacknowledged.is_empty() {
            self.record.add(&self.inputs.whole(), &files, &overview);
        }
        Ok((files, overview))
    }

    fn library_parts(&self, modules: &[Module<'_>]) -> BTreeMap<&'a str, Part> {
        let (libraries, inputs) = (&self.project.specs.libraries, &self.inputs);
        let parts = parallel::map(libraries, |spec| inputs.library(spec, modules));
        libraries.iter().map(|spec| spec.name.as_str()).zip(parts).collect()
    }

    /// Gives the output of the libraries that are as they were, by name, and the specs of the other libraries.
    fn reuse_libraries(
        &mut self,
        parts: &BTreeMap<&str, Part>,
    ) -> (BTreeMap<&'a str, LibraryOutput<'a>>, Vec<&'a LibrarySpec>) {
        let (mut reused, mut changed) = (BTreeMap::new(), Vec::new());
        let (Project { root, specs, .. }, last_run) = (self.project, self.last_run);
        let outputs: Vec<Option<LibraryOutput<'a>>> =
            parallel::map(&specs.libraries, |spec| last_run.reuse(root, &parts[spec.name.as_str()]));
        for (spec, output) in specs.libraries.iter().zip(outputs) {
            match output {
                Some(output) => {
                    self.keep(&parts[spec.name.as_str()], &output.0);
                    reused.insert(spec.name.as_str(), output);
                }
                None => changed.push(spec),
            }
        }
        if !changed.is_empty() {
            console::status("Generating", changed.iter().map(|spec| &spec.name).format(", "));
        }
        (reused, changed)
    }

    fn support_files(&mut self) -> Result<Files> {
        let part = self.inputs.support();
        if let Some((files, ())) = self.last_run.reuse(&self.project.root, &part) {
            self.keep(&part, &files);
            return Ok(files);
        }
        let files = emit::support_files(&self.project.templates)?;
        self.record.add(&part, &files, &());
        Ok(files)
    }

    /// Notes that `part`, which has these `files`, was taken from the project.
    fn keep(&mut self, part: &Part, files: &Files) {
        self.record.keep(part, self.last_run);
        self.reused_files.extend(files.keys().cloned());
    }

    /// Adds the reports of one series to `files`. `review` covers only the libraries that changed.
    fn report(
        &mut self,
        review: Review,
        findings: &BTreeMap<&str, String>,
        files: &mut Files,
    ) -> Result<Summaries> {
        let (Project { root, specs, templates, .. }, part) =
            (self.project, self.inputs.reports(&review.series, findings));
        if review.unacknowledged.is_empty()
            && let Some((mut reports, summaries)) = self.last_run.reuse(root, &part)
        {
            self.keep(&part, &reports);
            files.append(&mut reports);
            return Ok(summaries);
        }
        // A report has the findings of all libraries of the series.
        let libraries = Vec::from_iter(specs.libraries_of(&review.series));
        let mut review = if review.matrices.len() == libraries.len() {
            review
        } else {
            console::status(
                "Comparing",
                format_args!("the releases of {}", specs.product_of(&review.series)),
            );
            let calls = calls::tables(specs, &libraries, self.catalog)?;
            layout_diff::review_series(specs, self.catalog, &calls, review.series)?
        };
        let mut reports = report::step_files(&review, templates)?;
        let summaries = review.steps.iter().map(|step| (step.new, report::summary(&review, step))).collect();
        if review.unacknowledged.is_empty() {
            self.record.add(&part, &reports, &summaries);
        }
        self.unacknowledged.append(&mut review.unacknowledged);
        files.append(&mut reports);
        Ok(summaries)
    }
}

/// The call tables of `libraries`, and the findings on them in each series.
fn compare<'a>(
    specs: &Specs,
    libraries: &[&'a LibrarySpec],
    catalog: &'a Catalog,
) -> Result<(CallTables<'a>, Vec<Review>)> {
    let calls = calls::tables(specs, libraries, catalog)?;
    let reviews = layout_diff::review(specs, catalog, &calls)?;
    Ok((calls, reviews))
}

/// The bindings of each library that has a table, in the order of `calls`.
fn emit_libraries<'a>(
    Project { specs, templates, .. }: &'a Project,
    modules: &'a [Module<'a>],
    calls: &CallTables<'a>,
    portables: &'a [Portable<'a>],
) -> Result<Vec<(Files, Share<'a>)>> {
    let output = |table: &CallTable<'a>| {
        let portable = portables.iter().find(|portable| portable.spec.name == table.spec.name);
        emit::library_files(specs, modules, table, portable, templates)
    };
    parallel::map(calls.values(), output).into_iter().collect()
}

/// With no version to go by, the loader cannot adapt a call that differs between the releases of one file.
/// Returns whether that is so.
fn warn_of_unknown_versions(table: &CallTable<'_>) -> bool {
    for (loaded, version) in table.versions.iter().enumerate() {
        if let Some(row) = table.rows.iter().find(|row| table.is_unchecked(row, loaded, Caller::Release)) {
            let (file, spec) = (&table.files[version.file].name.linux, &table.spec.source.path);
            console::warning(format_args!(
                "releases of {file} differ in `{}`. Until {spec} has a `[library.version]` that tells them apart, a release's \
                 module trusts that it loads its own library, and a portable module refuses the call",
                row.name
            ));
            return true;
        }
    }
    false
}
