//! Holds breaking findings against the specs' acknowledgements.

use super::remedy::share_a_file;
use super::{Change, Finding, Rule, Sides, Step};
use crate::base::error::{Error, Result};
use crate::model::release::Release;
use crate::spec::{self, Acknowledgement, LibrarySpec, Occasion, Recurring, Unmatched};

/// An entry covers the items that its pattern matches, and the findings that those cause.
fn covers(entry: &Acknowledgement, finding: &Finding) -> bool {
    let matches = |name: &str| spec::matches(entry.item.get_ref(), name);
    let is_meant = match entry.occasion {
        Occasion::Release(_) => true,
        Occasion::Recurs(change) => is_only(change, finding),
    };
    finding.is_breaking() && is_meant && (matches(&finding.item) || matches(finding.root()))
}

/// Nobody reads a finding that a standing entry covers, so it must be that change and no more.
fn is_only(change: Recurring, finding: &Finding) -> bool {
    match change {
        Recurring::NewSymbol => {
            let is_same = |sides: &Sides<String>| around_symbol(&sides.old) == around_symbol(&sides.new);
            finding.rule == Rule::SymbolReplaced && finding.declaration.as_ref().is_some_and(is_same)
        }
        Recurring::AddedFields => {
            let changes = || finding.fields.iter().map(|field| field.change);
            finding.rule == Rule::RecordSuperseded
                && changes().any(|change| change == Change::Added)
                && changes().all(|change| matches!(change, Change::Same | Change::Added | Change::Reserved))
        }
    }
}

/// What a prototype has before its symbol, and after.
fn around_symbol(prototype: &str) -> (&str, &str) {
    let (head, parameters) = prototype.split_once('(').unwrap_or((prototype, ""));
    (head.trim_end_matches(|letter: char| letter.is_alphanumeric() || letter == '_'), parameters)
}

/// Whether the entry speaks of a release after `old`, up to `new`.
fn applies(entry: &Acknowledgement, old: Release, new: Release) -> bool {
    let Occasion::Release(release) = entry.occasion else { return true };
    let [release, old, new] = [release, old, new].map(Release::without_patch);
    old.min(new) < release && release <= old.max(new)
}

/// The reason that the spec gives for a finding of a release after `old`, up to `new`.
pub fn reason(spec: &LibrarySpec, finding: &Finding, old: Release, new: Release) -> Option<String> {
    let mut entries = spec.acknowledged.iter().filter(|entry| applies(entry, old, new));
    entries.rfind(|entry| covers(entry, finding)).map(|entry| entry.reason.clone())
}

/// Whether code built before the step may meet the library after it, or was promised that it could.
fn is_gated(specs: &[&LibrarySpec], step: &Step, finding: &Finding) -> bool {
    let keeps_file =
        |spec: &&LibrarySpec| spec.name == finding.library && share_a_file(spec, step.old, step.new);
    step.old.major == step.new.major || finding.rule != Rule::LibraryRemoved && specs.iter().any(keeps_file)
}

/// One error for each root cause that no spec accepts, within a major or under one soname.
pub fn unacknowledged(specs: &[&LibrarySpec], steps: &[Step]) -> Vec<Error> {
    let mut errors = Vec::new();
    for step in steps {
        let is_open =
            |it: &&Finding| it.is_breaking() && it.acknowledged.is_none() && is_gated(specs, step, it);
        let open: Vec<&Finding> = step.comparison.findings.iter().filter(is_open).collect();
        for finding in &open {
            let Finding { library, item, summary, .. } = finding;
            if item != finding.root()
                && open.iter().any(|it| it.library == *library && it.item == finding.root())
            {
                continue;
            }
            let (old, new) = (step.old, step.new);
            errors.push(Error::new(format!("`{item}` breaks from {old} to {new}, unacknowledged: {summary}")).help(
                format!(
                    "read the report, then add to specs/{library}.toml:\n[[acknowledged]]\nrelease = \"{new}\"\n\
                     item = \"{item}\"\nreason = \"why users are safe, or what they must do\""
                ),
            ));
        }
    }
    errors
}

/// Fails on each acknowledgement that gives no reason.
pub fn check_reasons(specs: &[&LibrarySpec]) -> Result<()> {
    Error::check_all(specs.iter().flat_map(|spec| {
        let blank = spec.acknowledged.iter().filter(|entry| entry.reason.trim().is_empty());
        blank.map(|Acknowledgement { item, .. }| {
            let error =
                spec.source.error(item.span(), format!("the acknowledgement of `{item}` gives no reason"));
            error.help("say why users are safe, or what they must do")
        })
    }))
}

/// The acknowledgements of `spec` that cover no finding. A standing one may wait for its first.
pub fn unmatched(spec: &LibrarySpec, steps: &[Step]) -> Vec<Unmatched> {
    let check = |entry: &Acknowledgement| {
        let Acknowledgement { occasion: Occasion::Release(release), item, .. } = entry else { return None };
        let is_its_step = |step: &&Step| {
            step.new.without_patch() == release.without_patch() || applies(entry, step.old, step.new)
        };
        let findings = steps.iter().filter(is_its_step).flat_map(|step| &step.comparison.findings);
        let breaking: Vec<&Finding> =
            findings.filter(|it| it.is_breaking() && it.library == spec.name).collect();
        if breaking.iter().any(|finding| covers(entry, finding)) {
            return None;
        }
        let message = format!("the acknowledgement of `{item}` matches no breaking finding of {release}");
        let error = (spec.source.error(item.span(), message))
            .help("remove it, or correct its item or release")
            .suggest(item.get_ref(), breaking.iter().map(|finding| finding.item.as_str()));
        Some(Unmatched { library: spec.name.clone(), entry: format!("{item} in {release}"), error })
    };
    spec.acknowledged.iter().filter_map(check).collect()
}
