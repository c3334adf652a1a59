//! `[audit]` in `specs/project.toml`: what `audit` must know of the vendor's packages and their users.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::num::NonZeroU32;

use pep440_rs::VersionSpecifiers;
use serde::Deserialize;

use super::skew::BuildNumber;
use crate::model::release::Release;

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
    /// Patterns for the conda packages that are parts of the toolkit, and so change their versions together.
    pub conda_toolkit: Vec<String>,
    /// The words that come before a release in the name of a package or a file, as `kit` does in `app-kit12`.
    pub release_prefixes: Vec<String>,
    /// The versions in which a wheel exists, for the wheels that the lock does not name.
    pub published: BTreeMap<String, VersionSpecifiers>,
    /// For each library, the extras of the toolkit's package that install it. If this table is empty, the
    /// toolkit's package installs every library.
    pub toolkit_extras: BTreeMap<String, Vec<String>>,
    pub machine: Option<MachineSpec>,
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

/// What `--driver` and `--gpu` must know. Both lists are in ascending order.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MachineSpec {
    /// The library that the display driver brings, and that runs the GPU code.
    pub library: String,
    /// The ELF section that holds fat binaries.
    pub section: String,
    /// Patterns for the names of files whose GPU code most programs never run.
    #[serde(default)]
    pub auxiliary: Vec<String>,
    /// The first release whose driver reads fat binaries that are compressed with Zstandard.
    pub zstd_since: Release,
    pub drivers: Vec<DriverSpec>,
    pub gpus: Vec<GpuSpec>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DriverSpec {
    pub release: Release,
    /// The first Linux driver of that release.
    pub number: DriverNumber,
    /// The newest PTX version that this driver compiles.
    pub ptx: Release,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GpuSpec {
    pub capability: Release,
    /// The first release whose driver supports the GPU.
    pub since: Option<Release>,
    /// The last major of the toolkit that supports the GPU.
    pub last_major: Option<u32>,
    /// The last branch of the driver that supports the GPU.
    pub last_driver: Option<u32>,
}

/// A display driver's number. It keeps its text, because the zero in `535.104.05` is part of it.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct DriverNumber {
    text: String,
    /// Never empty. The first part is the driver's branch.
    pub parts: Vec<u32>,
}

impl DriverNumber {
    pub fn branch(&self) -> u32 {
        self.parts[0]
    }
}

impl TryFrom<String> for DriverNumber {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Ok(Self { parts: BuildNumber::try_from(text.clone())?.0, text })
    }
}

impl Display for DriverNumber {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}
