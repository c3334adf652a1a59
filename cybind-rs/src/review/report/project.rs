//! The reports that are committed: one for each pair of neighbouring releases, and a matrix a library.

use std::fmt::Write;

use super::markup::Markup;
use super::view::{Report, headline};
use super::{MOST_MARKDOWN_BYTES, markdown, matrix};
use crate::base::assets::Templates;
use crate::base::error::Result;
use crate::base::files::{Files, GENERATED};
use crate::base::parallel;
use crate::model::release::Series;
use crate::review::layout_diff::{Matrix, Review, Step};
use crate::spec::LibrarySpec;

const FOLDER: &str = "reports";
const MOST_IN_SUMMARY: usize = 8;

/// The report of each step, by path below `generated/`.
pub fn step_files(review: &Review, templates: &Templates) -> Result<Files> {
    let page = |step: &Step| {
        let page = markdown(&step.comparison, templates, MOST_MARKDOWN_BYTES)?;
        Ok((format!("{}/{}", folder(&review.series), step_file(step)), page))
    };
    parallel::map(&review.steps, page).into_iter().collect()
}

/// The library's matrix, by path below `generated/`. A library with one release has none.
pub fn matrix_files(spec: &LibrarySpec, review: &Review, templates: &Templates) -> Result<Files> {
    let page = |matrix: &Matrix| {
        let page = matrix::render(matrix, &spec.about.title, &review.steps, templates)?;
        Ok((format!("{}/matrix-{}.md", folder(&review.series), spec.name), page))
    };
    review.matrices.iter().filter(|it| it.library == spec.name && it.releases.len() > 1).map(page).collect()
}

/// What broke in the step, and where its report is.
pub fn summary(review: &Review, step: &Step) -> String {
    let library = review.series.library().map(|library| format!("{library} ")).unwrap_or_default();
    let mut summary = format!("{library}{} since {}: {}\n", step.new, step.old, headline(&step.comparison));
    let overview = Report::new(&step.comparison, Markup::Plain, MOST_IN_SUMMARY).overview;
    for row in &overview.shown {
        let functions = if row.others.is_empty() { String::new() } else { format!(", in {}", row.others) };
        _ = writeln!(summary, "  breaking: {} {}: {}{functions}", row.library, row.item, row.summary);
    }
    if overview.more > 0 {
        _ = writeln!(summary, "  and {} more", overview.more);
    }
    summary + &format!("Report: {GENERATED}/{}/{}\n", folder(&review.series), step_file(step))
}

fn folder(series: &Series) -> String {
    series.library().map_or(FOLDER.to_owned(), |library| format!("{FOLDER}/{library}"))
}

pub fn step_file(step: &Step) -> String {
    format!("{}-to-{}.md", step.old, step.new)
}
