//! The reports that are committed: one for each pair of neighbouring releases, and a matrix a library.

use std::collections::BTreeMap;
use std::fmt::Write;

use rayon::prelude::*;

use super::markup::Markup;
use super::view::{Report, headline};
use super::{markdown, matrix};
use crate::assets::Templates;
use crate::diff::{self, Matrix, Step};
use crate::error::{Error, Result};
use crate::model::Models;
use crate::output::GENERATED;
use crate::release::Release;
use crate::spec::Specs;

const FOLDER: &str = "reports";
const MOST_IN_SUMMARY: usize = 8;

pub struct ProjectReports {
    /// By path below `generated/`.
    pub files: BTreeMap<String, String>,
    pub unacknowledged: Vec<Error>,
    steps: Vec<Step>,
}

pub fn project_reports(specs: &Specs, models: &Models, templates: &Templates) -> Result<ProjectReports> {
    let diff::Review { steps, matrices, unacknowledged } = diff::review(specs, models)?;
    let step_page =
        |step: &Step| Ok((format!("{FOLDER}/{}", step_file(step)), markdown(&step.comparison, templates)?));
    let matrix_page = |matrix: &Matrix| {
        let title = specs.library(&matrix.library).map_or(&matrix.library, |spec| &spec.about.title);
        Ok((
            format!("{FOLDER}/matrix-{}.md", matrix.library),
            matrix::render(matrix, title, &steps, templates)?,
        ))
    };
    let matrix_pages = matrices.par_iter().filter(|matrix| matrix.releases.len() > 1).map(matrix_page);
    let pages: Vec<Result<(String, String)>> = steps.par_iter().map(step_page).chain(matrix_pages).collect();
    Ok(ProjectReports { files: pages.into_iter().collect::<Result<_>>()?, unacknowledged, steps })
}

impl ProjectReports {
    /// What broke since the release before, and where the report is. Empty for the first release.
    pub fn summary(&self, release: Release) -> String {
        let Some(step) = self.steps.iter().find(|step| step.new == release) else { return String::new() };
        let mut summary = format!("{} since {}: {}\n", step.new, step.old, headline(&step.comparison));
        let glance = Report::new(&step.comparison, Markup::Plain, MOST_IN_SUMMARY).glance;
        for row in &glance.shown {
            let functions =
                if row.others.is_empty() { String::new() } else { format!(", in {}", row.others) };
            _ = writeln!(summary, "  breaking: {} {}: {}{functions}", row.library, row.item, row.summary);
        }
        if glance.more > 0 {
            _ = writeln!(summary, "  and {} more", glance.more);
        }
        summary + &format!("Report: {GENERATED}/{FOLDER}/{}\n", step_file(step))
    }
}

pub fn step_file(step: &Step) -> String {
    format!("{}-to-{}.md", step.old, step.new)
}
