//! What changed in the generated crate's public API between two copies of it.
//!
//! It reads the Rust that users compile, not the specs, so it also sees what a template or a new
//! generator changed.

mod bump;
mod cfg;
mod change;
mod changelog;
mod compare;
mod describe;
pub mod files;
mod judge;
mod layout;
mod macros;
mod manifest;
mod pairs;
pub mod render;
mod resolve;
mod spell;
mod syntax;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use self::bump::{Bump, Version};
use self::change::Finding;
use self::compare::{Place, PlatformChanges};
use self::files::Files;
use self::manifest::Manifest;
use crate::base::error::{Error, Result};
use crate::model::release::Release;
use crate::review::layout_diff::Severity;

#[derive(Debug, Serialize)]
pub struct ApiDiff {
    #[serde(rename = "crate")]
    name: String,
    version: Versions,
    /// The worst first.
    findings: Vec<Finding>,
    /// Where the version is set.
    #[serde(skip)]
    pub version_file: String,
}

#[derive(Debug, Serialize)]
struct Versions {
    /// `None` if the base has no crate.
    base: Option<Version>,
    current: Version,
    bump: Bump,
    needed: Version,
    sufficient: bool,
}

impl ApiDiff {
    /// Whether any finding is `level` or worse.
    pub fn reaches(&self, level: Severity) -> bool {
        self.findings.iter().any(|finding| finding.severity <= level)
    }
}

pub fn compare(old: &Files, new: &Files) -> Result<ApiDiff> {
    let at_base = |error: Error| error.context("at the base");
    let old_manifest = Manifest::read(old).map_err(at_base)?;
    let manifest = Manifest::read(new)?.ok_or_else(|| Error::new("there is no generated/Cargo.toml"))?;

    let mut seen = Vec::new();
    if old != new {
        let (old, new) = (syntax::parse(old).map_err(at_base)?, syntax::parse(new)?);
        for platform in cfg::PLATFORMS {
            let mut here = compare::on_platform(&old, &new, platform)?;
            let in_manifest = manifest.changes_since(old_manifest.as_ref());
            here.changes.extend(in_manifest.into_iter().map(|change| (Place::CRATE, change)));
            seen.push((platform, here));
        }
    }
    let (base, current) = (old_manifest.map(|old| old.package.version), manifest.package.version);
    let findings = merge_findings(&seen);

    let bump = match findings.first().map(|worst| worst.severity) {
        Some(Severity::Breaking) => Bump::Major,
        Some(_) => Bump::Minor,
        None if old != new => Bump::Patch,
        None => Bump::None,
    };
    let needed = base.map_or(current, |base| base.after(bump));
    let version = Versions { base, current, bump, needed, sufficient: current >= needed };
    Ok(ApiDiff {
        name: manifest.package.name,
        version,
        findings,
        version_file: "specs/project.toml".to_owned(),
    })
}

/// Merges what is the same in several releases or platforms.
fn merge_findings(seen: &[(&'static str, PlatformChanges)]) -> Vec<Finding> {
    let mut merged: BTreeMap<_, (BTreeSet<Release>, BTreeSet<&str>)> = BTreeMap::new();
    for (platform, here) in seen {
        for (place, change) in &here.changes {
            let key = (change.rule.severity(), place.layer, &place.library, change);
            let (releases, platforms) = merged.entry(key).or_default();
            releases.extend(place.release);
            platforms.insert(platform);
        }
    }
    let platforms_with = |library: &Option<String>| {
        seen.iter()
            .filter(|(_, here)| library.as_ref().is_none_or(|name| here.libraries.contains(name)))
            .count()
    };
    merged
        .into_iter()
        .map(|((severity, layer, library, change), (releases, platforms))| Finding {
            change: change.clone(),
            severity,
            layer,
            library: library.clone(),
            summary: change.rule.summary(),
            releases: Vec::from_iter(releases),
            spares_a_platform: platforms.len() < platforms_with(library),
            platforms: Vec::from_iter(platforms),
        })
        .collect()
}
