//! The reports that are committed: one for each pair of neighbouring releases, and a matrix a library.

use std::fmt::Write;

use rayon::prelude::*;

use super::markup::Markup;
use super::view::{Report, headline};
use super::{MOST_MARKDOWN_BYTES, markdown, matrix};
use crate::base::assets::Templates;
use crate::base::error::Result;
use crate::base::files::{Files, GENERATED};
use crate::model::release::{Release, Series};
use crate::review::layout_diff::{Matrix, Review, Step};
use crate::spec::Specs;

const FOLDER: &str = "reports";
const MOST_IN_SUMMARY: usize = 8;

/// By path below `generated/`.
pub fn files(specs: &Specs, reviews: &[Review], templates: &Templates) -> Result<Files> {
    let mut pages: Vec<Result<(String, String)>> = Vec::new();
    for Review { series, steps, matrices, .. } in reviews {
        let folder = folder(series);
        let step_page = |step: &Step| {
            let page = markdown(&step.comparison, templates, MOST_MARKDOWN_BYTES)?;
            Ok((format!("{folder}/{}", step_file(step)), page))
        };
        let matrix_page = |matrix: &Matrix| {
            let title = specs.library(&matrix.library).map_or(&matrix.library, |spec| &spec.about.title);
            let page = matrix::render(matrix, title, steps, templates)?;
            Ok((format!("{folder}/matrix-{}.md", matrix.library), page))
        };
        pages.par_extend(steps.par_iter().map(step_page));
        pages.par_extend(matrices.par_iter().filter(|matrix| matrix.releases.len() > 1).map(matrix_page));
    }
    pages.into_iter().collect()
}

/// What broke since the release before, and where the report is. Empty for the first release.
pub fn summary(review: &Review, release: Release) -> String {
    let Some(step) = review.steps.iter().find(|step| step.new == release) else { return String::new() };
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
