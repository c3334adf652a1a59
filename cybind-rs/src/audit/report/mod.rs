//! Renders what `audit` found.

mod text;
mod view;

use self::view::{Page, TargetView};
use crate::audit::{Audit, Status, Verdict};
use crate::base::error::Result;
use crate::review::report::github::command;
use crate::review::report::{MOST_MARKDOWN_BYTES, Markup, json};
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

pub fn render(audit: &Audit, format: AuditFormat, project: &Project) -> Result<String> {
    let page = |markup, most| Page::new(audit, &project.specs.project.krate.product, markup, most);
    match format {
        AuditFormat::Text => Ok(text::report(&page(Markup::Plain, text::MOST_ENTRIES))),
        AuditFormat::Github => {
            Ok(page(Markup::Plain, text::MOST_ENTRIES).targets.shown.iter().map(annotations).collect())
        }
        AuditFormat::Json => json(audit),
        AuditFormat::Markdown => {
            let mut text = String::new();
            for most in [400, 100, 40, 15, 5, 2, 1] {
                text = project.templates.render("reports/audit.md", page(Markup::Markdown, most))?;
                if text.len() <= MOST_MARKDOWN_BYTES {
                    break;
                }
            }
            Ok(text)
        }
    }
}

fn annotations(target: &TargetView) -> String {
    let mut commands = String::new();
    for story in &target.stories.shown {
        let level = match story.status {
            Status::Hit => "error",
            Status::Possible => "warning",
            Status::Handled => "notice",
        };
        for entry in &story.entries.shown {
            let title = format!("{} {} ({})", story.library, entry.item, entry.id);
            let pins =
                target.pins.iter().filter(|_| story.status != Status::Handled).map(|it| format!("Pin: {it}"));
            let lines =
                [format!("{}: {}", target.name, story.title), entry.change.clone(), entry.effect.clone()];
            commands += &command(level, &title, &Vec::from_iter(lines.into_iter().chain(pins)).join("\n"));
        }
    }
    let level = if target.verdict == Verdict::NotKnown { "warning" } else { "notice" };
    let lines = [&target.headline].into_iter().chain(&target.facts).chain(&target.notes.shown);
    commands + &command(level, &target.name, &Vec::from_iter(lines.cloned()).join("\n"))
}
