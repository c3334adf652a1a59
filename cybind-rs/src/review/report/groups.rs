//! Groups breaking findings by their cause, so that a report explains each cause once.

use crate::review::layout_diff::{Comparison, Finding, Rule};

/// A group is a type with the types that embed it, or the symbols or values that break one rule. Types come
/// first, because they corrupt memory.
pub fn groups(comparison: &Comparison) -> Vec<Vec<&Finding>> {
    let mut groups: Vec<Vec<&Finding>> = Vec::new();
    for finding in comparison.findings.iter().filter(|finding| finding.is_breaking()) {
        let has_same_cause = |other: &Finding| match (is_type(other), is_type(finding)) {
            (true, true) => other.root() == finding.root(),
            _ => other.rule == finding.rule && other.acknowledged == finding.acknowledged,
        };
        match groups.iter_mut().find(|group| group[0].library == finding.library && has_same_cause(group[0]))
        {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    groups.iter_mut().for_each(|group| group.sort_by_key(|finding| finding.caused_by.len()));
    groups.sort_by_key(|group| !is_type(group[0]));
    groups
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
