//! Writes an API diff as text, Markdown or JSON.

use anstyle::AnsiColor;
use serde::Serialize;

use super::bump::Bump;
use super::change::{Finding, Kind, Layer};
use super::{ApiDiff, Severity};
use crate::base::assets::Templates;
use crate::base::error::{Context, Result};
use crate::model::release::Release;
use crate::review::report::{MOST_MARKDOWN_BYTES, Markup};

/// What `templates/api_diff/` gets.
#[derive(Serialize)]
struct Page<'a> {
    #[serde(flatten)]
    diff: &'a ApiDiff,
    base: String,
    version_file: &'a str,
    /// `2 breaking, 1 added`
    tally: String,
    sections: Vec<Section>,
    note: String,
}

#[derive(Serialize)]
struct Section {
    layer: Layer,
    entries: Vec<Entry>,
    left_out: usize,
}

#[derive(Serialize)]
struct Entry {
    severity: String,
    /// The item's name, after its kind where the name alone would not do.
    subject: String,
    summary: &'static str,
    /// Releases and platform.
    scope: String,
    before: Option<String>,
    after: Option<String>,
}

pub fn text(diff: &ApiDiff, base: &str, templates: &Templates) -> Result<String> {
    let page = Page::new(diff, base, Markup::Plain, usize::MAX, templates)?;
    templates.render("api_diff/report.txt", page)
}

pub fn markdown(diff: &ApiDiff, base: &str, templates: &Templates) -> Result<String> {
    markdown_within(diff, base, templates, MOST_MARKDOWN_BYTES)
}

pub fn markdown_within(
    diff: &ApiDiff,
    base: &str,
    templates: &Templates,
    most_bytes: usize,
) -> Result<String> {
    let mut most = diff.findings.len();
    loop {
        let page = Page::new(diff, base, Markup::Markdown, most, templates)?;
        let text = templates.render("api_diff/report.md", page)?;
        if text.len() <= most_bytes || most == 0 {
            return Ok(text);
        }
        most = most * 3 / 4;
    }
}

pub fn json(diff: &ApiDiff, base: &str, templates: &Templates) -> Result<String> {
    #[derive(Serialize)]
    struct Document<'a> {
        format: u32,
        base: &'a str,
        #[serde(flatten)]
        diff: &'a ApiDiff,
        note: Option<String>,
    }
    let note = Some(note(diff, usize::MAX, templates)?).filter(|note| !note.is_empty());
    let document = Document { format: 1, base, diff, note };
    Ok(serde_json::to_string_pretty(&document).context(|| "cannot write JSON")? + "\n")
}

/// The breaking-change note, in Markdown. Empty if nothing breaks.
fn note(diff: &ApiDiff, most: usize, templates: &Templates) -> Result<String> {
    if diff.version.bump != Bump::Major {
        return Ok(String::new());
    }
    let breaking = diff.findings.partition_point(|finding| finding.severity == Severity::Breaking);
    let sections = sections(&diff.findings[..breaking], Markup::Markdown, most);
    let version = diff.version.needed.max(diff.version.current);
    #[derive(Serialize)]
    struct Note {
        heading: String,
        sections: Vec<Section>,
    }
    let heading = format!("{} {version}", Markup::Markdown.code(&diff.name));
    templates.render("api_diff/note.md", Note { heading, sections })
}

impl<'a> Page<'a> {
    /// Shows the `most` worst findings, and counts the rest.
    fn new(
        diff: &'a ApiDiff,
        base: &str,
        markup: Markup,
        most: usize,
        templates: &Templates,
    ) -> Result<Self> {
        let runs = diff.findings.chunk_by(|left, right| left.severity == right.severity);
        let tally: Vec<String> =
            runs.map(|run| format!("{} {}", run.len(), run[0].severity.name())).collect();
        Ok(Self {
            diff,
            base: markup.code(base),
            version_file: &diff.version_file,
            tally: tally.join(", "),
            sections: sections(&diff.findings, markup, most),
            note: note(diff, most, templates)?,
        })
    }
}

fn sections(findings: &[Finding], markup: Markup, most: usize) -> Vec<Section> {
    let (shown, hidden) = findings.split_at(most.min(findings.len()));
    let section = |layer| Section {
        layer,
        entries: shown.iter().filter(|it| it.layer == layer).map(|it| Entry::new(it, markup)).collect(),
        left_out: hidden.iter().filter(|it| it.layer == layer).count(),
    };
    let all = [Layer::Sys, Layer::Wrappers, Layer::Crate].into_iter().map(section);
    all.filter(|section| !section.entries.is_empty() || section.left_out > 0).collect()
}

impl Entry {
    fn new(finding: &Finding, markup: Markup) -> Self {
        let change = &finding.change;
        let kind = match change.kind {
            Kind::Module => "module ",
            Kind::Feature => "feature ",
            Kind::Impl => "impl ",
            _ => "",
        };
        let mut scope = spans(&finding.releases);
        if finding.spares_a_platform {
            scope.extend(finding.platforms.iter().map(|platform| format!("on {platform}")));
        }
        Self {
            severity: badge(finding.severity, markup),
            subject: format!("{kind}{}", markup.code(&change.item)),
            summary: finding.summary,
            scope: scope.join(", "),
            before: change.before.as_deref().map(|text| markup.code(text)),
            after: change.after.as_deref().map(|text| markup.code(text)),
        }
    }
}

fn badge(severity: Severity, markup: Markup) -> String {
    let color = match severity {
        Severity::Breaking => AnsiColor::Red,
        Severity::Source => AnsiColor::Yellow,
        Severity::Compatible => AnsiColor::Cyan,
        Severity::Added => AnsiColor::Green,
    };
    let (name, style) = (severity.name(), color.on_default().bold());
    if markup == Markup::Plain { format!("{style}{name:<10}{style:#}") } else { name.to_owned() }
}

/// `12.0 to 12.6`, `12.8`, `12.9`
fn spans(releases: &[Release]) -> Vec<String> {
    let runs = releases.chunk_by(|left, right| left.major == right.major && right.minor - left.minor == 1);
    let span = |run: &[Release]| match run {
        [first, _, .., last] => vec![format!("{first} to {last}")],
        few => few.iter().map(Release::to_string).collect(),
    };
    runs.flat_map(span).collect()
}
