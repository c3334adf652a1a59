//! Reports for a terminal. `console` drops the colours where they do not belong.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::markup::Markup;
use super::view::{FieldRow, Group, List, Names, Note, Report, Row};
use crate::review::layout_diff::{Severity, Span, Timeline};

pub const MOST_NAMES: usize = 1000;
const WIDTH: usize = 100;
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

#[derive(Default)]
pub struct Lines(pub String);

pub fn report(report: &Report) -> String {
    let mut lines = Lines::default();
    lines.line(0, &format!("{BOLD}{} to {}{BOLD:#}: {}", report.old, report.new, report.headline));
    lines.table(Severity::Breaking, "Breaking", &report.overview, "in");
    let title = "Compatible: grown inside a parent that keeps its size";
    lines.table(Severity::Compatible, title, &report.held, "held by");
    let title = "Recurring: breaks that a spec expects in every release";
    lines.table(Severity::Source, title, &report.recurring, "in");
    for group in &report.groups.shown {
        lines.group(group);
    }
    lines.more(0, report.groups.more);
    lines.rows(Severity::Source, "Source: the same bytes, but code may stop compiling", &report.source);
    lines.rows(Severity::Compatible, "Compatible", &report.compatible);
    if !report.added.is_empty() {
        lines.heading(Severity::Added, "Added");
    }
    lines.names(&report.added);
    if !report.not_compared.is_empty() {
        lines.line(0, &format!("\n{BOLD}Not compared{BOLD:#}"));
    }
    lines.names(&report.not_compared);
    lines.0
}

pub fn history(name: &str, timelines: &[Timeline]) -> String {
    let plain = Markup::Plain;
    let mut lines = Lines::default();
    for timeline in timelines {
        let gap = if lines.0.is_empty() { "" } else { "\n" };
        let library = plain.text(&timeline.library);
        lines.line(0, &format!("{gap}{BOLD}{}{BOLD:#} in {library}", plain.text(name)));
        timeline.spans.iter().for_each(|span| lines.span(name, span));
        if !timeline.patches.is_empty() {
            lines.line(2, "Patches that differ from their release's pin, with the way from the pin to them:");
        }
        timeline.patches.iter().for_each(|span| lines.span(name, span));
    }
    lines.0
}

pub fn style(severity: Severity) -> Style {
    let color = match severity {
        Severity::Breaking => AnsiColor::Red,
        Severity::Source => AnsiColor::Yellow,
        Severity::Compatible => AnsiColor::Green,
        Severity::Added => AnsiColor::Cyan,
    };
    color.on_default().bold()
}

/// The width of a column. One very long cell does not widen the rest.
pub fn widest<T>(rows: &[T], cell: impl Fn(&T) -> &str) -> usize {
    rows.iter().map(|row| cell(row).chars().count()).filter(|width| *width <= 44).max().unwrap_or(0)
}

impl Lines {
    pub fn line(&mut self, indent: usize, text: &str) {
        _ = writeln!(self.0, "{:indent$}{}", "", text.trim_end());
    }

    pub fn wrapped(&mut self, indent: usize, text: &str) {
        let (mut line, mut at) = (String::new(), indent);
        for word in text.split(' ') {
            if !line.is_empty() && at + line.len() + word.len() > WIDTH {
                self.line(at, &std::mem::take(&mut line));
                at = indent + 2;
            }
            line.extend([word, " "]);
        }
        self.line(at, &line);
    }

    fn span(&mut self, name: &str, span: &Span) {
        let plain = Markup::Plain;
        let (first, last) = (span.first, span.last);
        let releases = if first == last { first.to_string() } else { format!("{first} to {last}") };
        let declaration = span.declaration.as_deref().unwrap_or("not declared");
        self.line(2, &format!("{BOLD}{releases:<14}{BOLD:#}{}", plain.text(declaration)));
        for finding in &span.findings {
            let (style, severity) = (style(finding.severity), finding.severity.name());
            let item = if finding.item == name { String::new() } else { format!("`{}`: ", finding.item) };
            let summary = plain.prose(&format!("{item}{}", finding.summary));
            let rule = finding.rule.id();
            self.line(16, &format!("{style}{severity}{style:#} {summary} {DIM}[{rule}]{DIM:#}"));
        }
    }

    fn heading(&mut self, severity: Severity, title: &str) {
        let style = style(severity);
        self.line(0, &format!("\n{style}{title}{style:#}"));
    }

    pub fn more(&mut self, indent: usize, count: usize) {
        if count > 0 {
            self.line(indent, &format!("and {count} more, which --format json lists"));
        }
    }

    fn table(&mut self, severity: Severity, title: &str, rows: &List<Row>, preposition: &str) {
        if rows.shown.is_empty() {
            return;
        }
        self.heading(severity, title);
        let libraries = widest(&rows.shown, |row| &row.library);
        let items = widest(&rows.shown, |row| &row.item);
        let summaries = widest(&rows.shown, |row| if row.others.is_empty() { "" } else { &row.summary });
        for Row { library, item, summary, others, .. } in &rows.shown {
            let others = if others.is_empty() { String::new() } else { format!("{preposition} {others}") };
            let names = format!("{library:libraries$}  {BOLD}{item:items$}{BOLD:#}");
            self.line(2, &format!("{names}  {summary:summaries$}  {others}"));
        }
        self.more(2, rows.more);
    }

    fn rows(&mut self, severity: Severity, title: &str, rows: &List<Row>) {
        if !rows.shown.is_empty() {
            self.heading(severity, title);
        }
        let width = widest(&rows.shown, |row| &row.library);
        for row in &rows.shown {
            self.row(&format!("{:width$}  ", row.library), row);
        }
        self.more(2, rows.more);
    }

    fn row(&mut self, prefix: &str, row: &Row) {
        let Row { item, summary, rule, .. } = row;
        self.line(2, &format!("{prefix}{BOLD}{item}{BOLD:#}: {summary} {DIM}[{rule}]{DIM:#}"));
        for (sign, declaration) in ["-", "+"].iter().zip(&row.declarations) {
            self.line(4 + prefix.len(), &format!("{sign} {declaration}"));
        }
    }

    fn group(&mut self, group: &Group) {
        self.heading(Severity::Breaking, &format!("{} in {}: {}", group.kind, group.library, group.title));
        for entry in &group.entries.shown {
            self.row("", &entry.row);
            self.notes(4, &entry.notes);
            let fields = &entry.fields.shown;
            let width = widest(fields, |field| &field.name);
            for FieldRow { change, name, old, new } in fields {
                let arrow = if old.is_empty() || new.is_empty() { "" } else { " → " };
                self.line(6, &format!("{change:9} {name:width$}  {DIM}{old}{arrow}{new}{DIM:#}"));
            }
            self.more(6, entry.fields.more);
        }
        self.more(2, group.entries.more);
        self.notes(2, &group.notes);
    }

    fn names(&mut self, groups: &[Names]) {
        for Names { library, what, names } in groups {
            self.wrapped(2, &format!("{library}, {what}: {}", names.shown.join(", ")));
            self.more(4, names.more);
        }
    }

    fn notes(&mut self, indent: usize, notes: &[Note]) {
        for note in notes {
            self.wrapped(indent, &format!("{} {}", note.label, note.text));
        }
    }
}
