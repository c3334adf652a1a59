//! How the generated crate finds its libraries: the project's `[search]` and each `[library.loading]`.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

/// In a folder or a file name, `*` matches any run of characters within one name.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct SearchSpec {
    /// Environment variables that name an installation's root.
    pub homes: Vec<String>,
    /// Folders below a Python environment's `site-packages`.
    pub wheels: Vec<String>,
    pub linux: Vec<String>,
    pub windows: Vec<String>,
    pub major: Option<MajorSpec>,
}

/// The signs that a file belongs to one major of the toolkit, which `{major}` stands for.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct MajorSpec {
    pub files: Vec<String>,
    pub folders: Vec<String>,
    pub distributions: Vec<String>,
    /// The environment variable by which a user chooses the major of the portable modules.
    pub variable: Option<String>,
    pub check: Option<MajorCheck>,
}

/// Handwritten code that asks a library whether the machine can run a major.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MajorCheck {
    pub library: String,
    pub template: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct LoadingSpec {
    pub system_first: bool,
    /// The libraries that this one asks the system loader for.
    pub loads: Vec<Spanned<String>>,
    /// The libraries that this one may open by name, and that are installed with it.
    pub opens: Vec<Spanned<String>>,
    pub companions: Vec<String>,
    pub other_names: Vec<String>,
    /// For each major of the library's releases, what else its DLL may be called.
    pub windows_names: BTreeMap<u32, Vec<String>>,
    pub below_home: Vec<String>,
    pub wheels: Vec<String>,
    /// Whether majors of the toolkit have different builds under one file name.
    pub per_major: Option<Spanned<bool>>,
}

impl LoadingSpec {
    pub fn is_per_major(&self) -> bool {
        self.per_major.as_ref().is_some_and(|key| *key.get_ref())
    }
}
