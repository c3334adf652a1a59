//! Finds the items that a changelog names, so that a release can fail on any break that it does not announce.

use super::ApiDiff;
use super::bump::Version;
use crate::review::layout_diff::Severity;

impl ApiDiff {
    /// The items of the findings at `level` or worse that `changelog` does not name.
    ///
    /// Only the sections whose `## ` heading has the crate's name and a later version than the base's count.
    /// A name stands in backticks, and may list alternatives: `` `cublas::{s,d}gels_batched` ``.
    pub fn unannounced(&self, changelog: &str, level: Severity) -> Vec<&str> {
        let is_new = |section: &&str| {
            let mut words = section.lines().next().unwrap_or_default().split_whitespace();
            words.clone().any(|word| word == self.name)
                && words.any(|word| Version::try_from(word.to_owned()).ok() > self.version.base)
        };
        let changelog = format!("\n{changelog}");
        let sections = changelog.split("\n## ").filter(is_new);
        let spans = sections.flat_map(|section| section.split('`').skip(1).step_by(2));
        // A wildcard would announce breaks that nobody has seen.
        let names = Vec::from_iter(spans.filter(|span| !span.contains(['*', '?', '[', '!'])));
        let is_named = |item: &str| names.iter().any(|name| fast_glob::glob_match(name, item));
        let severe = self.findings.iter().filter(|finding| finding.severity <= level);
        severe.map(|finding| finding.change.item.as_str()).filter(|item| !is_named(item)).collect()
    }

    /// Whether the crate's version is high enough for its changes.
    pub fn has_sufficient_version(&self) -> bool {
        self.version.sufficient
    }
}
