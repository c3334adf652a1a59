//! Holds breaking findings against the specs' acknowledgements.

use super::{Change, Finding, Review, Rule, Sides, Step};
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

/// Notes the entry that covers a finding of a release after `old`, up to `new`.
pub fn acknowledge(spec: &LibrarySpec, finding: &mut Finding, old: Release, new: Release) {
    let mut entries = spec.acknowledged.iter().filter(|entry| applies(entry, old, new));
    if let Some(entry) = entries.rfind(|entry| covers(entry, finding)) {
        finding.acknowledged = Some(entry.reason.clone());
        finding.recurring = matches!(entry.occasion, Occasion::Recurs(_));
    }
}

/// Whether code built before the step may meet the library after it, or was promised that it could.
fn is_gated(specs: &[&LibrarySpec], step: &Step, finding: &Finding) -> bool {
    let file = |spec: &LibrarySpec, release: Release| spec.file(release).map(|file| file.linux);
    let keeps_file =
        |spec: &&LibrarySpec| spec.name == finding.library && file(spec, step.old) == file(spec, step.new);
    step.old.major == step.new.major || finding.rule != Rule::LibraryRemoved && specs.iter().any(keeps_file)
}

/// Two versions whose breaks a spec must acknowledge.
struct Gated<'r> {
    old: Release,
    new: Release,
    /// What an acknowledgement names: the newer release, or the patch.
    named: Release,
    breaking: Vec<&'r Finding>,
}

/// Each patch of `library` that differs from its pin, compared with that pin.
fn patches<'r>(review: &'r Review, library: &'r str) -> impl Iterator<Item = Gated<'r>> {
    let matrices = review.matrices.iter().filter(move |matrix| matrix.library == library);
    matrices.flat_map(|matrix| {
        let within_a_release =
            matrix.crossings.iter().filter(|it| it.old.without_patch() == it.new.without_patch());
        within_a_release.filter_map(|it| {
            let named = [it.old, it.new].into_iter().find(|version| matrix.patches.contains(version))?;
            Some(Gated { old: it.old, new: it.new, named, breaking: it.patch_findings.iter().collect() })
        })
    })
}

/// An entry for a release also speaks of that release's patches, which are often like the release before.
fn applies_to_patch(entry: &Acknowledgement, patch: Release) -> bool {
    let Occasion::Release(release) = entry.occasion else { return true };
    release == patch || release == patch.without_patch()
}

/// One error for each root cause that no spec accepts, within a major or under one soname.
pub fn unacknowledged(specs: &[&LibrarySpec], review: &Review) -> Vec<Error> {
    let mut open: Vec<Gated> = Vec::new();
    for step in &review.steps {
        let is_open =
            |it: &&Finding| it.is_breaking() && it.acknowledged.is_none() && is_gated(specs, step, it);
        let breaking = step.comparison.findings.iter().filter(is_open).collect();
        open.push(Gated { old: step.old, new: step.new, named: step.new, breaking });
    }
    for spec in specs {
        for mut patch in patches(review, &spec.name) {
            let entries = || spec.acknowledged.iter().filter(|entry| applies_to_patch(entry, patch.named));
            patch.breaking.retain(|finding| !entries().any(|entry| covers(entry, finding)));
            open.push(patch);
        }
    }
    let mut errors = Vec::new();
    for Gated { old, new, named, breaking } in open {
        for finding @ Finding { library, item, summary, .. } in &breaking {
            if item == finding.root()
                || !breaking.iter().any(|it| it.library == *library && it.item == finding.root())
            {
                errors.push(Error::new(format!("`{item}` breaks from {old} to {new}, unacknowledged: {summary}")).help(format!(
                    "read the report, then add to specs/{library}.toml:\n[[acknowledged]]\nrelease = \"{named}\"\n\
                     item = \"{item}\"\nreason = \"why users are safe, or what they must do\""
                )));
            }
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
pub fn unmatched(spec: &LibrarySpec, review: &Review) -> Vec<Unmatched> {
    let check = |entry: &Acknowledgement| {
        let Acknowledgement { occasion: Occasion::Release(release), item, .. } = entry else { return None };
        let is_its_step = |step: &&Step| {
            step.new.without_patch() == release.without_patch() || applies(entry, step.old, step.new)
        };
        let of_patches = patches(review, &spec.name).filter(|patch| applies_to_patch(entry, patch.named));
        let findings = review.steps.iter().filter(is_its_step).flat_map(|step| &step.comparison.findings);
        let findings = findings.chain(of_patches.flat_map(|patch| patch.breaking));
        let (breaking, others): (Vec<&Finding>, Vec<_>) =
            findings.filter(|it| it.library == spec.name).partition(|it| it.is_breaking());
        // Reading a library's symbols may show that an acknowledged break is none. That must not stop the run.
        let was_breaking = |it: &&Finding| it.leaves_a_symbol() && spec::matches(item.get_ref(), &it.item);
        let matrices = review.matrices.iter().filter(|matrix| matrix.library == spec.name);
        let mut unexported = matrices.flat_map(|it| &it.unexported).flat_map(|(_, symbols)| symbols);
        if breaking.iter().any(|finding| covers(entry, finding))
            || others.iter().any(was_breaking)
            || unexported.any(|symbol| spec::matches(item.get_ref(), symbol))
        {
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
