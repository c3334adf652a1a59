//! A library's compatibility matrix, as Markdown.

use std::collections::{BTreeMap, BTreeSet};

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
}

#[derive(PartialEq, Serialize)]
struct Reasons {
    lines: Vec<Reason>,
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
        let [old_code, new_code] = if !crossing.share_a_file {
            [word(Remedy::OtherFile); 2].map(str::to_owned)
        } else if crossing.breaking.is_empty() {
            ["ok"; 2].map(str::to_owned)
        } else {
            let reasons = reasons(crossing, &matrix.library, steps);
            let number = 1 + all_reasons.iter().position(|known| *known == reasons).unwrap_or_else(|| {
                all_reasons.push(reasons);
                all_reasons.len() - 1
            });
            let remedies = || crossing.breaking.iter().filter_map(|finding| finding.bindings);
            let worst = [remedies().map(|it| it.old_code).min(), remedies().map(|it| it.new_code).min()];
            worst.map(|remedy| format!("[{}](#reasons-{number})", word(remedy.unwrap_or(Remedy::Unguarded))))
        };
        cells.extend([((crossing.old, crossing.new), old_code), ((crossing.new, crossing.old), new_code)]);
    }
    let releases = &matrix.releases[..];
    let mut cell = |bindings, library| cells.remove(&(bindings, library)).unwrap_or_else(|| "=".to_owned());
    let mut table = |columns: &[Release]| {
        releases.iter().map(|&row| (row, columns.iter().map(|&column| cell(row, column)).collect())).collect()
    };
    let (rows, patch_rows) = (table(releases), table(&matrix.patches));
    let title = Markup::Markdown.text(title);
    let page = Page { title, releases, rows, patches: &matrix.patches, patch_rows, reasons: all_reasons };
    templates.render("reports/matrix.md", page)
}

fn reasons(crossing: &Crossing, library: &str, steps: &[Step]) -> Reasons {
    let mut groups: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for finding in &crossing.breaking {
        if let Some(bindings) = finding.bindings {
            groups
                .entry((finding.rule, bindings.old_code, bindings.new_code))
                .or_default()
                .push(&finding.item);
        }
    }
    let lines = groups.into_iter().map(|((rule, old_code, new_code), items)| Reason {
        items: Markup::Markdown.prose(&listed(&items, MOST_ITEMS)),
        rule: rule.id(),
        old_code: word(old_code),
        new_code: word(new_code),
    });
    let items: BTreeSet<&str> = crossing.breaking.iter().map(|finding| finding.item.as_str()).collect();
    let explains = |finding: &Finding| finding.library == library && items.contains(finding.item.as_str());
    let between =
        steps.iter().filter(|step| crossing.old.without_patch() <= step.old && step.new <= crossing.new);
    let reports = between
        .filter(|step| {
            step.comparison.findings.iter().take_while(|it| it.severity <= Severity::Source).any(explains)
        })
        .map(|step| format!("[{} to {}]({})", step.old, step.new, step_file(step)));
    Reasons { lines: lines.collect(), reports: reports.collect() }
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
