//! Renders an audit for a terminal. No line starts with a name from a target, because a CI runner could take
//! it for a command.

use super::table::COLUMNS;
use super::view::{ComponentView, Page, TargetView};
use crate::audit::outcome::{Status, Verdict};
use crate::review::layout_diff::Severity;
use crate::review::report::text::{BOLD, DIM, Lines, style, widest};
use crate::review::report::view::List;

pub const MOST_ENTRIES: usize = 1000;

pub fn report(page: &Page) -> String {
    let mut lines = Lines::default();
    for (position, target) in page.targets.shown.iter().enumerate() {
        if position > 0 {
            lines.line(0, "");
        }
        write_target(&mut lines, target);
    }
    lines.more(0, page.targets.more);
    lines.0
}

fn write_target(lines: &mut Lines, target: &TargetView) {
    let verdict = style(match target.verdict {
        Verdict::Hit => Severity::Breaking,
        Verdict::Possible | Verdict::NotKnown => Severity::Source,
        Verdict::NoKnownBreak | Verdict::Unrelated => Severity::Compatible,
    });
    let TargetView { kind, name, headline, .. } = target;
    lines.line(0, &format!("{kind} {BOLD}{name}{BOLD:#}: {verdict}{headline}{verdict:#}"));
    target.facts.iter().for_each(|fact| lines.wrapped(2, fact));
    if !target.pins.is_empty() {
        lines.line(0, &format!("\n{BOLD}Pins that avoid this{BOLD:#}"));
        target.pins.iter().for_each(|pin| lines.line(2, pin));
    }
    write_list(lines, "What to do", &target.advice);
    for group in &target.groups.shown {
        let label = style(match group.status {
            Status::Hit => Severity::Breaking,
            Status::Possible => Severity::Source,
            Status::Accepted | Status::Handled => Severity::Compatible,
        });
        lines.line(0, &format!("\n{label}{}{label:#}: {}", group.label, group.title));
        for entry in &group.entries.shown {
            lines.line(2, &format!("- {} {DIM}[{}]{DIM:#}", entry.change, entry.id));
            lines.line(4, &entry.effect);
        }
        lines.more(2, group.entries.more);
    }
    lines.more(0, target.groups.more);
    write_list(lines, "Not known", &target.doubts);
    target.components.shown.iter().for_each(|component| write_component(lines, component));
    lines.more(0, target.components.more);
    write_list(lines, "Notes", &target.notes);
}

fn write_list(lines: &mut Lines, title: &str, sentences: &List<String>) {
    if !sentences.shown.is_empty() {
        lines.line(0, &format!("\n{BOLD}{title}{BOLD:#}"));
    }
    sentences.shown.iter().for_each(|sentence| lines.line(2, &format!("- {sentence}")));
    lines.more(2, sentences.more);
}

fn write_component(lines: &mut Lines, component: &ComponentView) {
    lines.line(0, &format!("\n{BOLD}Used by{BOLD:#} {}", component.title));
    let rows =
        Vec::from_iter([COLUMNS.map(str::to_owned)].into_iter().chain(component.rows.shown.iter().cloned()));
    let widths = [0, 1, 2, 3, 4].map(|column| widest(&rows, |row| &row[column]));
    for (position, row) in rows.iter().enumerate().filter(|_| !component.rows.shown.is_empty()) {
        let cells = String::from_iter(row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")));
        lines.line(2, &if position == 0 { format!("{DIM}{}{DIM:#}", cells.trim_end()) } else { cells });
    }
    lines.more(2, component.rows.more);
    component.gpu_code.shown.iter().for_each(|sentence| lines.line(2, sentence));
    lines.more(2, component.gpu_code.more);
}
