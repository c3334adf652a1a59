//! Groups breaking findings by their cause, so that each cause is told once.

use crate::review::layout_diff::{Comparison, Finding, Rule};

/// The breaking findings, by cause: a type with those that embed it, or a run of symbols or values
/// under one rule. Types come first, as they corrupt memory.
pub fn stories(comparison: &Comparison) -> Vec<Vec<&Finding>> {
    let mut stories: Vec<Vec<&Finding>> = Vec::new();
    for finding in comparison.findings.iter().filter(|finding| finding.is_breaking()) {
        let has_same_cause = |other: &Finding| match (is_type(other), is_type(finding)) {
            (true, true) => other.root() == finding.root(),
            _ => other.rule == finding.rule && other.acknowledged == finding.acknowledged,
        };
        match stories.iter_mut().find(|story| story[0].library == finding.library && has_same_cause(story[0]))
        {
            Some(story) => story.push(finding),
            None => stories.push(vec![finding]),
        }
    }
    stories.iter_mut().for_each(|story| story.sort_by_key(|finding| finding.caused_by.len()));
    stories.sort_by_key(|story| !is_type(story[0]));
    stories
}

pub fn is_type(finding: &Finding) -> bool {
    finding.rule <= Rule::TypeChanged
}

pub fn series_title(story: &[&Finding]) -> String {
    let count = story.len();
    match story[0].rule {
        Rule::ValueChanged => format!("{count} values change"),
        Rule::SignatureChanged => format!("{count} symbols change their signature"),
        Rule::SymbolReplaced => format!("{count} functions bind another symbol"),
        _ => format!("{count} symbols are removed"),
    }
}
