//! Renders what `audit` found.

mod facts;
mod table;
mod text;
mod view;

use itertools::Itertools;

use self::view::{Page, TargetView};
use crate::audit::outcome::{Audit, Status, Verdict};
use crate::base::error::Result;
use crate::review::report::github::command;
use crate::review::report::{MOST_MARKDOWN_BYTES, Markup, json, shorten_to_fit};
use crate::spec::workspace::Project;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum AuditFormat {
    /// For a terminal
    Text,
    /// For a pull request comment or a job summary
    Markdown,
    /// For programs
    Json,
    /// Annotations for GitHub Actions
    Github,
}

pub fn render(audit: &Audit, format: AuditFormat, is_verbose: bool, project: &Project) -> Result<String> {
    let page =
        |markup, most| Page::new(audit, &project.specs.project.krate.product, is_verbose, markup, most);
    match format {
        AuditFormat::Text => Ok(text::report(&page(Markup::Plain, text::MOST_ENTRIES))),
        AuditFormat::Github => {
            Ok(page(Markup::Plain, text::MOST_ENTRIES).targets.shown.iter().map(annotations).collect())
        }
        AuditFormat::Json => json(audit),
        AuditFormat::Markdown => shorten_to_fit(MOST_MARKDOWN_BYTES, &[400, 100, 40, 15, 5, 2, 1], |most| {
            project.templates.render("reports/audit.md", page(Markup::Markdown, most))
        }),
    }
}

fn annotations(target: &TargetView) -> String {
    let mut commands = String::new();
    for group in &target.groups.shown {
        let level = match group.status {
            Status::Hit => "error",
            Status::Possible => "warning",
            Status::Accepted | Status::Handled => "notice",
        };
        for entry in &group.entries.shown {
            let title = format!("{} {} ({})", group.library, entry.item, entry.id);
            let pins =
                target.pins.iter().map(|pin| format!("Pin: {pin}")).filter(|_| group.status.is_harmful());
            let lines =
                [format!("{}: {}", target.name, group.title), entry.change.clone(), entry.effect.clone()];
            commands += &command(level, &title, &lines.into_iter().chain(pins).join("\n"));
        }
    }
    let level = if target.verdict == Verdict::NotKnown { "warning" } else { "notice" };
    let lists = [&target.advice.shown, &target.facts, &target.doubts.shown, &target.notes.shown];
    let mut lines = [&target.headline].into_iter().chain(lists.into_iter().flatten());
    commands + &command(level, &target.name, &lines.join("\n"))
}
