//! `specs/ctk.lock`: the patch, wheels and headers that each release stands for.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use toml::Value;

use crate::error::{Error, Result};
use crate::release::Release;

pub const LOCK_FILE: &str = "ctk.lock";
const FORMAT: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Lock {
    /// By release, without the patch.
    pub pins: BTreeMap<Release, Pin>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub patch: Release,
    /// Packages that a spec names but this patch does not have.
    #[serde(default)]
    pub lacks: BTreeSet<String>,
    /// By their full name.
    pub wheels: BTreeMap<String, Wheel>,
    /// The digest of each header that the specs reach, by its path in `include/`.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wheel {
    pub version: String,
    pub sha256: String,
}

#[derive(Deserialize)]
struct Numbered {
    format: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LockFile {
    #[serde(rename = "format")]
    _format: u32,
    #[serde(default)]
    release: BTreeMap<Release, Pin>,
}

impl Lock {
    pub fn decode(text: &str) -> Result<Self> {
        let file = format!("specs/{LOCK_FILE}");
        let restore = "restore the lock from git, or delete the release's entries and pin it again";
        let explain = |error: toml::de::Error| {
            Error::new(error.message()).at(&file, text, error.span().unwrap_or_default()).help(restore)
        };
        let Numbered { format } = toml::from_str(text).map_err(explain)?;
        if format != FORMAT {
            return Err(Error::new(format!("{file} has format {format}, and this cybind reads {FORMAT}"))
                .help("install a newer cybind"));
        }
        let pins = toml::from_str::<LockFile>(text).map_err(explain)?.release;
        for (release, pin) in &pins {
            if let Some(fault) = pin.fault(*release) {
                return Err(Error::new(format!("{file}, release {release}: {fault}")).help(restore));
            }
        }
        Ok(Self { pins })
    }

    pub fn encode(&self) -> String {
        let quoted = |text: &str| Value::from(text).to_string();
        let mut text =
            format!("# Written by `regenerate`, which pins each release it is given.\nformat = {FORMAT}\n");
        for (release, pin) in &self.pins {
            text += &format!("\n[release.\"{release}\"]\npatch = \"{}\"\n", pin.patch);
            if !pin.lacks.is_empty() {
                text += &format!("lacks = {}\n", Value::from(Vec::from_iter(pin.lacks.iter().cloned())));
            }
            text += &format!("\n[release.\"{release}\".wheels]\n");
            for (name, Wheel { version, sha256 }) in &pin.wheels {
                text += &format!("{name} = {{ version = \"{version}\", sha256 = \"{sha256}\" }}\n");
            }
            text += &format!("\n[release.\"{release}\".headers]\n");
            for (header, sha256) in &pin.headers {
                text += &format!("{} = \"{sha256}\"\n", quoted(header));
            }
        }
        text
    }
}

impl Pin {
    /// The wheel that a spec calls `package`.
    pub fn wheel(&self, package: &str) -> Option<&Wheel> {
        let found = self.wheels.iter().find(|(name, _)| is_package(name, package, self.patch));
        found.map(|(_, wheel)| wheel)
    }

    /// Names, versions and digests become pip's arguments and the cache's file names.
    pub(super) fn fault(&self, release: Release) -> Option<String> {
        if self.patch.without_patch() != release {
            return Some(format!("{} is not one of its patches", self.patch));
        }
        self.wheels.iter().find_map(|(name, Wheel { version, sha256 })| {
            if !is_plain(name, "-") || !is_plain(version, ".+!") {
                Some(format!("`{name}` `{version}` is not a package and a version"))
            } else if sha256.len() != 64 || !sha256.bytes().all(|digit| digit.is_ascii_hexdigit()) {
                Some(format!("the hash of {name} is not a SHA-256"))
            } else {
                None
            }
        })
    }
}

pub(super) fn is_plain(word: &str, punctuation: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_alphanumeric())
        && word.chars().all(|letter| letter.is_ascii_alphanumeric() || punctuation.contains(letter))
}

/// A package's name as indexes compare them.
pub(super) fn normalized(name: &str) -> String {
    name.to_ascii_lowercase().replace(['_', '.'], "-")
}

/// Whether `name` is `package`, perhaps with a suffix that names the release's major, like `-cu12`.
pub(super) fn is_package(name: &str, package: &str, release: Release) -> bool {
    let Some(suffix) = name.strip_prefix(&normalized(package)) else { return false };
    let letters = suffix.strip_prefix('-').and_then(|tag| tag.strip_suffix(&release.major.to_string()));
    suffix.is_empty() || letters.is_some_and(|letters| letters.bytes().all(|byte| byte.is_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const STOCK: &str = include_str!("../../specs/ctk.lock");

    #[test]
    fn the_stock_lock_is_in_its_written_form() {
        assert_eq!(Lock::decode(STOCK).unwrap().encode(), STOCK.replace("\r\n", "\n"));
    }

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
    fn a_malformed_lock_is_refused() {
        for (old, new, complaint) in [
            ("format = 1", "format = 2\nnovel = 1", "install a newer cybind"),
            ("sha256 = \"", "sha256 = \"../", "is not a SHA-256"),
            ("version = \"", "version = \"--pre ", "is not a package and a version"),
            ("patch = \"11.8.0", "patch = \"12.0.0", "is not one of its patches"),
            ("patch = ", "<<<<<<< HEAD\npatch = ", "specs/ctk.lock:5"),
        ] {
            let error = Lock::decode(&STOCK.replacen(old, new, 1)).unwrap_err().to_string();
            assert!(error.contains(complaint), "{error}");
        }
    }
}
