//! `[audit]` in `specs/project.toml`: what `audit` must know of the vendor's packages and their users.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct AuditSpec {
    /// Patterns for the names of the vendor's packages, whose libraries must fit one another.
    pub vendor: Vec<String>,
    /// Patterns for the functions that look another up by its name, as `dlsym` does.
    pub lookups: Vec<String>,
    pub built_for: Vec<BuiltForSpec>,
    /// The conda package that stands for each wheel, with the same version numbers.
    pub conda: BTreeMap<String, String>,
}

/// Where a package states the release that it was built for.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BuiltForSpec {
    /// A pattern for the file's path.
    pub files: String,
    /// The text just before the number.
    pub after: String,
    /// The factors of the major and the minor: `[1000, 10]` reads 13040 as 13.4. Without it, the number is
    /// written `13.4`.
    pub scale: Option<[NonZeroU32; 2]>,
}
