//! Holds breaking findings against the specs' acknowledgements.

use super::{Finding, Step};
use crate::error::{Error, Result};
use crate::release::Release;
use crate::spec::{Acknowledgement, LibrarySpec};

/// An entry covers its item and the findings that the item causes. A final `*` matches any ending.
fn covers(entry: &Acknowledgement, finding: &Finding) -> bool {
    let pattern = entry.item.get_ref();
    let matches = |name: &str| match pattern.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => name == pattern,
    };
    finding.is_breaking() && (matches(&finding.item) || matches(finding.root()))
}

/// The reason that the spec gives for a finding of a release after `old`, up to `new`.
pub fn reason(spec: &LibrarySpec, finding: &Finding, old: Release, new: Release) -> Option<String> {
    let (old, new) = (old.without_patch(), new.without_patch());
    let between = |release: Release| old.min(new) < release && release <= old.max(new);
    let mut entries = spec.acknowledged.iter().filter(|entry| between(entry.release.without_patch()));
    entries.rfind(|entry| covers(entry, finding)).map(|entry| entry.reason.clone())
}

/// One error for each root cause, within a major, that no spec accepts.
pub fn unacknowledged(steps: &[Step]) -> Vec<Error> {
    let mut errors = Vec::new();
    for step in steps.iter().filter(|step| step.old.major == step.new.major) {
        let open: Vec<&Finding> = step
            .comparison
            .findings
            .iter()
            .filter(|it| it.is_breaking() && it.acknowledged.is_none())
            .collect();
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
