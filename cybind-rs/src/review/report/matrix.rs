//! A library's compatibility matrix, as Markdown.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::Serialize;

use super::markup::Markup;
use super::project::step_file;
use crate::base::assets::Templates;
use crate::base::error::Result;
use crate::model::release::Release;
use crate::review::layout_diff::{Crossing, Finding, Matrix, Remedy, Severity, Step, listed};

const MOST_ITEMS: usize = 5;

#[derive(Serialize)]
struct Page<'a> {
    title: String,
    releases: &'a [Release],
    rows: Vec<(Release, Vec<String>)>,
    patches: &'a [Release],
    patch_rows: Vec<(Release, Vec<String>)>,
    /// Cells with the same reasons link to the same ones.
    reasons: Vec<Reasons>,
    /// Runs of versions, each with the symbols that their libraries lack.
    unexported: Vec<(String, String)>,
}

#[derive(PartialEq, Serialize)]
struct Reasons {
    lines: Vec<Reason>,
    refused: [String; 2],
    reports: Vec<String>,
}

#[derive(PartialEq, Serialize)]
struct Reason {
    items: String,
    rule: &'static str,
    old_code: &'static str,
    new_code: &'static str,
}

pub fn render(matrix: &Matrix, title: &str, steps: &[Step], templates: &Templates) -> Result<String> {
    let mut cells = BTreeMap::new();
    let mut all_reasons: Vec<Reasons> = Vec::new();
    for crossing in &matrix.crossings {
        let remedies = || crossing.breaking.iter().filter_map(|finding| finding.bindings);
        let worst = [remedies().map(|it| it.old_code).min(), remedies().map(|it| it.new_code).min()];
        // A refusal that a finding explains needs no line of its own.
        let refused = [(worst[0], &crossing.refused.old_code), (worst[1], &crossing.refused.new_code)]
            .map(|(worst, names)| if worst == Some(Remedy::Refuse) { &[] } else { &names[..] });
        let [old_code, new_code] = if !crossing.share_a_file {
            [word(Remedy::OtherFile); 2].map(str::to_owned)
        } else if crossing.breaking.is_empty() && refused.iter().all(|names| names.is_empty()) {
            [if crossing.old == crossing.new { "=" } else { "ok" }; 2].map(str::to_owned)
        } else {
            let reasons = reasons(crossing, refused, &matrix.library, steps);
            let number = 1 + all_reasons.iter().position(|known| *known == reasons).unwrap_or_else(|| {
                all_reasons.push(reasons);
                all_reasons.len() - 1
            });
            [0, 1].map(|side| {
                let remedies = worst[side].into_iter().chain(refused[side].first().and(Some(Remedy::Refuse)));
                format!("[{}](#reasons-{number})", word(remedies.min().unwrap_or(Remedy::Unaffected)))
            })
        };
        cells.extend([((crossing.old, crossing.new), old_code), ((crossing.new, crossing.old), new_code)]);
    }
    let releases = &matrix.releases[..];
    let mut cell = |bindings, library| cells.remove(&(bindings, library)).unwrap_or_default();
    let mut table = |columns: &[Release]| {
        releases.iter().map(|&row| (row, columns.iter().map(|&column| cell(row, column)).collect())).collect()
    };
    let (rows, patch_rows) = (table(releases), table(&matrix.patches));
    let title = Markup::Markdown.text(title);
    let unexported = matrix.unexported.chunk_by(|one, next| one.1 == next.1).map(|run| {
        let versions = run.iter().map(|(version, _)| version).join(", ");
        (versions, Markup::Markdown.prose(&listed(&run[0].1, usize::MAX)))
    });
    let (patches, unexported) = (&matrix.patches, unexported.collect());
    let page = Page { title, releases, rows, patches, patch_rows, reasons: all_reasons, unexported };
    templates.render("reports/matrix.md", page)
}

/// `refused` has the further names that the older bindings refuse, and then those of the newer ones.
fn reasons(crossing: &Crossing, refused: [&[String]; 2], library: &str, steps: &[Step]) -> Reasons {
    let mut groups: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for finding in &crossing.breaking {
        let Some(bindings) = finding.bindings else { continue };
        groups.entry((finding.rule, bindings.old_code, bindings.new_code)).or_default().push(&finding.item);
    }
    let lines = groups.into_iter().map(|((rule, old_code, new_code), items)| Reason {
        items: Markup::Markdown.prose(&listed(&items, MOST_ITEMS)),
        rule: rule.id(),
        old_code: word(old_code),
        new_code: word(new_code),
    });
    let items: BTreeSet<&str> = crossing.breaking.iter().map(|finding| &*finding.item).collect();
    let explains = |finding: &Finding| finding.library == library && items.contains(finding.item.as_str());
    let between =
        steps.iter().filter(|step| crossing.old.without_patch() <= step.old && step.new <= crossing.new);
    let reports = between
        .filter(|step| {
            step.comparison.findings.iter().take_while(|it| it.severity <= Severity::Source).any(explains)
        })
        .map(|step| format!("[{} to {}]({})", step.old, step.new, step_file(step)));
    let refused = refused.map(|names| Markup::Markdown.prose(&listed(names, MOST_ITEMS)));
    Reasons { lines: lines.collect(), refused, reports: reports.collect() }
}

fn word(remedy: Remedy) -> &'static str {
    match remedy {
        Remedy::Unguarded => "unguarded",
        Remedy::OtherFile => "other file",
        Remedy::Refuse => "refuse",
        Remedy::Translate => "translate",
        Remedy::OldSymbolKept => "kept",
        Remedy::Unaffected => "ok",
    }
}
