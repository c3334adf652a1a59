//! Holds breaking findings against the specs' acknowledgements.

use super::remedy::share_a_file;
use super::{Finding, Rule, Step};
use crate::error::{Error, Result};
use crate::release::Release;
use crate::spec::{self, Acknowledgement, LibrarySpec};

/// An entry covers the items that its pattern matches, and the findings that those cause.
fn covers(entry: &Acknowledgement, finding: &Finding) -> bool {
    let matches = |name: &str| spec::matches(entry.item.get_ref(), name);
    finding.is_breaking() && (matches(&finding.item) || matches(finding.root()))
}

/// The reason that the spec gives for a finding of a release after `old`, up to `new`.
pub fn reason(spec: &LibrarySpec, finding: &Finding, old: Release, new: Release) -> Option<String> {
    let (old, new) = (old.without_patch(), new.without_patch());
    let between = |release: Release| old.min(new) < release && release <= old.max(new);
    let mut entries = spec.acknowledged.iter().filter(|entry| between(entry.release.without_patch()));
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

/// Fails on each acknowledgement that gives no reason or matches nothing.
pub fn check_entries(specs: &[&LibrarySpec], steps: &[Step]) -> Result<()> {
    let mut errors = Vec::new();
    for spec in specs {
        for entry in &spec.acknowledged {
            let (item, release) = (entry.item.get_ref(), entry.release);
            let error = |message: String| spec.source.error(entry.item.span(), message);
            let step = steps.iter().find(|step| step.new.without_patch() == release.without_patch());
            let findings = step.iter().flat_map(|step| &step.comparison.findings);
            let breaking: Vec<&Finding> =
                findings.filter(|it| it.is_breaking() && it.library == spec.name).collect();
            if entry.reason.trim().is_empty() {
                errors.push(
                    error(format!("the acknowledgement of `{item}` gives no reason"))
                        .help("say why users are safe, or what they must do"),
                );
            } else if !breaking.iter().any(|finding| covers(entry, finding)) {
                errors.push(
                    error(format!(
                        "the acknowledgement of `{item}` matches no breaking finding of {release}"
                    ))
                    .help("remove it, or correct its item or release")
                    .suggest(item, breaking.iter().map(|finding| finding.item.as_str())),
                );
            }
        }
    }
    Error::check_all(errors)
}
