//! What the lock says of one release: its patch, wheels and headers, and how its other patches compare.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::model::release::Release;
use crate::spec::without_build;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub patch: Release,
    /// Packages that a spec names but this patch does not have.
    #[serde(default)]
    pub lacks: BTreeSet<String>,
    /// The libraries that cannot be read, each with the requirement that pip's index has no wheel for.
    #[serde(default)]
    pub unavailable: BTreeMap<String, String>,
    /// The wheels of other series that the headers were parsed against, as `name==version`.
    #[serde(default)]
    pub against: BTreeSet<String>,
    /// By their full name.
    pub wheels: BTreeMap<String, Wheel>,
    /// Each header that the specs reach, by its path in `include/`.
    #[serde(default)]
    pub headers: BTreeMap<String, Header>,
    /// By the library's name.
    #[serde(default)]
    pub compared: BTreeMap<String, Compared>,
    /// By the library's name. A library whose file was not read has no entry.
    #[serde(default)]
    pub exports: BTreeMap<String, RecordedExports>,
    /// The other patches in which a library differs. Each has only the wheels that those libraries need.
    #[serde(default)]
    pub patches: BTreeMap<Release, Pin>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wheel {
    pub version: String,
    pub sha256: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "a header's `wheel` and `sha256`")]
pub enum Header {
    InWheel {
        wheel: String,
        sha256: String,
    },
    /// Format 1 has the digest alone.
    Anywhere(String),
}

/// How one library's ABI in the other published patches compares with the pin's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Compared {
    /// The fingerprint of the pinned version at the time. Empty if a patch could not be read.
    pub inputs: String,
    pub alike: BTreeSet<Release>,
    pub differs: BTreeSet<Release>,
}

/// Where the symbols of one library's file differ from its headers. See `model::Exports`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct RecordedExports {
    pub kept: BTreeSet<String>,
    pub missing: BTreeSet<String>,
}

impl Pin {
    pub(super) fn new(patch: Release) -> Self {
        let (lacks, unavailable, against, wheels, headers, compared, exports, patches) = Default::default();
        Self { patch, lacks, unavailable, against, wheels, headers, compared, exports, patches }
    }

    /// The wheel that a spec calls `package`, with its full name.
    pub fn wheel(&self, package: &str) -> Option<(&String, &Wheel)> {
        self.wheels.iter().find(|(name, _)| is_package(name, package, self.patch))
    }

    /// Whether it says which wheel holds each header.
    pub fn locates_headers(&self) -> bool {
        self.headers.values().all(|header| header.wheel().is_some())
    }

    /// Whether the ABI of `library` in `patch` is known to differ from the pin's.
    pub fn differs(&self, library: &str, patch: Release) -> bool {
        self.compared.get(library).is_some_and(|compared| compared.differs.contains(&patch))
    }

    /// The pinned patch, and those that were compared with it.
    pub fn known_patches(&self) -> BTreeSet<Release> {
        let compared = self.compared.values().flat_map(|it| it.alike.iter().chain(&it.differs));
        compared.copied().chain([self.patch]).collect()
    }

    /// What is wrong with a pin that was read from a file. Its names, versions and digests must be plain,
    /// because they become pip's arguments and the cache's file names.
    pub(super) fn flaw(&self, release: Release) -> Option<String> {
        if self.patch.without_patch() != release {
            return Some(format!("{} is not one of its patches", self.patch));
        }
        let mut differing = self.compared.values().flat_map(|compared| &compared.differs);
        let is_pinned = |patch: &Release| self.patches.get(patch).is_some_and(|pin| pin.patch == *patch);
        if let Some(patch) = differing.find(|patch| !is_pinned(patch)) {
            return Some(format!("{patch} is said to differ, and has no entry under `patches`"));
        }
        let in_wheels = self.wheels.iter().find_map(|(name, wheel)| wheel.flaw(name));
        in_wheels.or_else(|| self.patches.values().find_map(|pin| pin.flaw(release)))
    }
}

impl Wheel {
    pub(super) fn flaw(&self, name: &str) -> Option<String> {
        let Self { version, sha256 } = self;
        if !is_plain(name, "-") || !is_plain(version, ".+!") {
            Some(format!("`{name}` `{version}` is not a package and a version"))
        } else if sha256.len() != 64 || !sha256.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            Some(format!("the hash of {name} is not a SHA-256"))
        } else {
            None
        }
    }

    pub(super) fn check_hash(&self, name: &str, found: &str) -> Result<()> {
        let Self { version, sha256 } = self;
        if found == sha256 {
            return Ok(());
        }
        Err(Error::new(format!("{name} {version} has the wrong SHA-256 hash\npinned: {sha256}\nserved: {found}"))
            .help("if specs/ctk.lock was edited, restore it; if not, pip's index serves a damaged or different file: try again, or use another index"))
    }
}

impl Header {
    pub fn wheel(&self) -> Option<&str> {
        match self {
            Self::InWheel { wheel, .. } => Some(wheel),
            Self::Anywhere(_) => None,
        }
    }

    pub fn sha256(&self) -> &str {
        let (Self::InWheel { sha256, .. } | Self::Anywhere(sha256)) = self;
        sha256
    }
}

/// The patch that a wheel's version belongs to: 9.1.0 for `9.1.0.70`. A pre-release has none.
pub(super) fn patch_of(version: &str) -> Option<Release> {
    let parts = version.split('.').take_while(|part| !part.starts_with("post"));
    let numbers: Vec<u32> = parts.map(|part| part.parse().ok()).collect::<Option<_>>()?;
    Some(Release { major: *numbers.first()?, minor: *numbers.get(1)?, patch: numbers.get(2).copied() })
}

pub(super) fn is_plain(word: &str, punctuation: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_alphanumeric())
        && word.chars().all(|letter| letter.is_ascii_alphanumeric() || punctuation.contains(letter))
}

/// A package's name as indexes compare them.
pub fn normalized(name: &str) -> String {
    name.to_ascii_lowercase().replace(['_', '.'], "-")
}

/// Whether `name` is `package`, perhaps with a suffix that names the release's major, like `-cu12`.
/// If `package` has such a suffix itself, any other build of it counts too.
pub(super) fn is_package(name: &str, package: &str, release: Release) -> bool {
    if plainly_differ(name, package) {
        return false;
    }
    let package = normalized(package);
    if without_build(&package) != package
        && without_build(name) != name
        && without_build(name) == without_build(&package)
    {
        return true;
    }
    let Some(suffix) = name.strip_prefix(&package) else { return false };
    let letters = suffix.strip_prefix('-').and_then(|tag| tag.strip_suffix(&release.major.to_string()));
    suffix.is_empty() || letters.is_some_and(|letters| letters.bytes().all(|byte| byte.is_ascii_lowercase()))
}

/// Every wheel is compared with every package, and one letter tells most pairs apart: the last of `package`, before
/// anything that may be the suffix of a build.
fn plainly_differ(name: &str, package: &str) -> bool {
    let may_have_build = package.ends_with(|last: char| last.is_ascii_digit());
    let end = if may_have_build { package.rfind(['-', '_', '.']) } else { None };
    let Some(at) = end.unwrap_or(package.len()).checked_sub(1) else { return false };
    let letter = package.as_bytes()[at].to_ascii_lowercase();
    letter.is_ascii_alphanumeric() && name.as_bytes().get(at) != Some(&letter)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_matches_with_the_suffix_of_its_major_only() {
        let matches = |name| is_package(name, "nvidia_cufile", "12.9".parse().unwrap());
        assert!(matches("nvidia-cufile") && matches("nvidia-cufile-cu12"));
        assert!(
            !matches("nvidia-cufile-cu11")
                && !matches("nvidia-cufile-dev-cu12")
                && !matches("nvidia-cufiles")
        );
    }

    #[test]
    fn a_package_with_a_build_matches_its_other_builds_however_it_is_spelled() {
        for package in ["tiny-lib-cu12", "Tiny_LIB_cu12", "tiny.lib.cu12"] {
            let matches = |name| is_package(name, package, "2.0".parse().unwrap());
            assert!(matches("tiny-lib-cu12") && matches("tiny-lib-x9"), "{package}");
            assert!(!matches("tiny-lit-cu12") && !matches("tiny"), "{package}");
        }
    }
}
