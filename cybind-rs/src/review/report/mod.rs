//! Renders the findings of `layout_diff`.

mod byte_map;
pub mod github;
mod groups;
mod markup;
mod matrix;
mod project;
pub mod text;
pub mod view;

use itertools::Itertools;
use serde::Serialize;

pub use markup::Markup;
pub use project::{matrix_files, step_files, summary};
pub use text::history;
pub use view::headline;

use self::view::Report;
use crate::base::assets::Templates;
use crate::base::error::{Context, Result};
use crate::review::layout_diff::{Comparison, Severity};

const JSON_FORMAT: u32 = 1;
/// GitHub refuses a comment of over 65,536 characters. This leaves room for a line around it.
pub const MOST_MARKDOWN_BYTES: usize = 64_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    Text,
    /// For a pull request comment or a job summary
    Markdown,
    /// For programs
    Json,
    /// One self-contained page, with byte maps
    Html,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum FailOn {
    Breaking,
    Source,
}

impl FailOn {
    pub fn severity(self) -> Severity {
        match self {
            Self::Breaking => Severity::Breaking,
            Self::Source => Severity::Source,
        }
    }
}

pub fn render(comparison: &Comparison, format: Format, templates: &Templates) -> Result<String> {
    match format {
        Format::Text => Ok(text::report(&Report::new(comparison, Markup::Plain, text::MOST_NAMES))),
        Format::Markdown => markdown(comparison, templates, MOST_MARKDOWN_BYTES),
        Format::Json => json(comparison),
        Format::Html => {
            templates.render("reports/diff.html", Report::new(comparison, Markup::Html, usize::MAX))
        }
        Format::Github => Ok(github::annotations(comparison)),
    }
}

pub fn markdown(comparison: &Comparison, templates: &Templates, most_bytes: usize) -> Result<String> {
    shorten_to_fit(most_bytes, &[400, 100, 40, 15, 5, 1, 0], |most| {
        templates.render("reports/diff.md", Report::new(comparison, Markup::Markdown, most))
    })
}

/// Calls `render` with each of the `lengths` that lists may have, until the page fits in `most_bytes`.
pub fn shorten_to_fit(
    most_bytes: usize,
    lengths: &[usize],
    render: impl Fn(usize) -> Result<String>,
) -> Result<String> {
    let is_last_try = |page: &Result<String>| !page.as_ref().is_ok_and(|page| page.len() > most_bytes);
    lengths.iter().map(|most| render(*most)).find_or_last(is_last_try).unwrap_or(Ok(String::new()))
}

/// `content` with the number of its format.
pub fn json(content: &impl Serialize) -> Result<String> {
    #[derive(Serialize)]
    struct Document<T> {
        format: u32,
        #[serde(flatten)]
        content: T,
    }
    let text = serde_json::to_string_pretty(&Document { format: JSON_FORMAT, content });
    Ok(text.context(|| "cannot write the findings as JSON")? + "\n")
}
