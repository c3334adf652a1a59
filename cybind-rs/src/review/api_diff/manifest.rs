//! The part of the API that `Cargo.toml` holds.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::bump::Version;
use super::change::{Change, Kind, Rule};
use super::files::{Files, MANIFEST};
use crate::base::error::{Context, Result};

#[derive(Deserialize)]
pub struct Manifest {
    pub package: Package,
    #[serde(default)]
    features: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Package {
    pub name: String,
    pub version: Version,
    rust_version: Option<Version>,
}

impl Manifest {
    /// `None` where there is no crate.
    pub fn read(files: &Files) -> Result<Option<Self>> {
        let parse =
            |text: &String| toml::from_str(text).context(|| format!("cannot read generated/{MANIFEST}"));
        files.get(MANIFEST).map(parse).transpose()
    }

    pub fn changes_since(&self, old: Option<&Self>) -> Vec<Change> {
        let is_new = |name: &&String| {
            is_public(name) && *name != "default" && old.is_none_or(|old| !old.features.contains_key(*name))
        };
        let added =
            self.features.keys().filter(is_new).map(|name| Change::new(name, Rule::Added, Kind::Feature));
        let mut changes: Vec<Change> = added.collect();
        let Some(old) = old else { return changes };

        for name in old.features.keys().filter(|name| is_public(name)) {
            let (before, after) = (old.enabled_by(name), self.enabled_by(name));
            if name != "default" && !self.features.contains_key(name) {
                changes.push(Change::new(name, Rule::Removed, Kind::Feature));
            } else if !before.is_subset(&after) {
                let change = Change::new(name, Rule::FeatureNarrowed, Kind::Feature);
                changes.push(
                    change.between(&Vec::from_iter(before).join(", "), &Vec::from_iter(after).join(", ")),
                );
            }
        }
        if let Some((before, after)) = old.package.rust_version.zip(self.package.rust_version)
            && before < after
        {
            let change = Change::new("rust-version", Rule::RustVersionRaised, Kind::Manifest);
            changes.push(change.between(&before.to_string(), &after.to_string()));
        }
        changes
    }

    /// The crate's own public features that `feature` turns on, directly or not.
    fn enabled_by(&self, feature: &str) -> BTreeSet<&str> {
        let mut enabled = BTreeSet::new();
        let mut pending = vec![feature];
        while let Some(next) = pending.pop() {
            for inner in self.features.get(next).into_iter().flatten() {
                if self.features.contains_key(inner) && enabled.insert(inner.as_str()) {
                    pending.push(inner);
                }
            }
        }
        enabled.retain(|name| is_public(name));
        enabled
    }
}

/// By custom, a leading `_` marks a feature that users must not name.
fn is_public(feature: &str) -> bool {
    !feature.starts_with('_')
}
