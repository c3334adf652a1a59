//! `specs/project.toml`: the crate to generate and where its headers come from.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::audit::AuditSpec;
use super::loading::SearchSpec;
use crate::model::release::Release;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProjectSpec {
    #[serde(rename = "format")]
    _format: u32,
    #[serde(default)]
    pub standard_headers: StandardHeaders,
    /// The release whose API the portable modules of the toolkit's libraries have.
    pub portable: Option<Release>,
    #[serde(rename = "crate")]
    pub krate: CrateSpec,
    pub toolkit: Option<ToolkitSpec>,
    /// Releases whose headers are in a folder.
    #[serde(default, rename = "release")]
    pub folders: BTreeMap<Release, FolderSpec>,
    #[serde(default)]
    pub search: SearchSpec,
    #[serde(default)]
    pub audit: AuditSpec,
    /// The features that each template in `templates/examples/` needs, by its name.
    #[serde(default)]
    pub examples: BTreeMap<String, Vec<String>>,
}

/// The C library and the predefined macros that headers are parsed with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum StandardHeaders {
    System,
    #[default]
    BuiltIn,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct CrateSpec {
    pub name: String,
    pub version: String,
    pub description: String,
    pub license: Option<String>,
    /// What docs put before a release's number.
    pub product: String,
    pub feature_prefix: String,
    #[serde(default)]
    pub default_features: Vec<String>,
    /// The version of each crate that a feature of its name brings in.
    #[serde(default)]
    pub optional_dependencies: BTreeMap<String, String>,
    /// A template for the crate's README and front page.
    pub readme: Option<String>,
}

/// Releases whose headers come from wheels, pinned in the lock.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolkitSpec {
    /// The wheel whose requirements name each release's components.
    pub package: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FolderSpec {
    /// Relative to the project.
    pub include: PathBuf,
}
