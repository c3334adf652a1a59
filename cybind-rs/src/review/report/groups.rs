//! Groups breaking findings by their cause, so that a report explains each cause once.

use itertools::Itertools;

use crate::review::layout_diff::{Comparison, Finding, Rule};

/// A group is a type with the types that embed it, or the symbols or values that break one rule. Types come
/// first, because they corrupt memory. Recurring changes come last.
pub fn groups(comparison: &Comparison) -> Vec<Vec<&Finding>> {
    let mut groups: Vec<Vec<&Finding>> = Vec::new();
    for finding in comparison.findings.iter().filter(|finding| finding.is_breaking()) {
        let has_same_cause = |other: &Finding| match (is_type(other), is_type(finding)) {
            (true, true) => other.root() == finding.root(),
            _ => other.rule == finding.rule && other.acknowledged == finding.acknowledged,
        };
        let is_alike =
            |other: &Finding| (&other.library, other.recurring) == (&finding.library, finding.recurring);
        match groups.iter_mut().find(|group| is_alike(group[0]) && has_same_cause(group[0])) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    groups.iter_mut().for_each(|group| group.sort_by_key(|finding| finding.caused_by.len()));
    groups.sort_by_key(|group| (group[0].recurring, !is_type(group[0])));
    groups
}

/// Counts a type with the types that embed it as one, and so the renumbered enumerators of one enum.
pub fn count_causes(findings: &[&Finding]) -> usize {
    findings.iter().unique_by(|it| (&it.library, it.in_enum.as_deref().unwrap_or(it.root()))).count()
}

pub fn is_type(finding: &Finding) -> bool {
    finding.rule <= Rule::TypeChanged
}

pub fn group_title(group: &[&Finding]) -> String {
    let count = group.len();
    match group[0].rule {
        Rule::ValueChanged => format!("{count} values change"),
        Rule::SignatureChanged => format!("{count} symbols change their signature"),
        Rule::SymbolReplaced => format!("{count} functions bind another symbol"),
        _ => format!("{count} symbols are removed"),
    }
}
