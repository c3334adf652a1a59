//! Release numbers, ranges of them, and the series that they count.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// `13.4` or `13.4.3`. A toolkit's modules are keyed without the patch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release {
    pub major: u32,
    pub minor: u32,
    pub patch: Option<u32>,
}

/// Whose numbers a library's versions go by.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Series {
    /// The project's releases, each of which has one version of several libraries.
    Toolkit,
    /// The library of this name, which is in no toolkit.
    Own(String),
}

impl Series {
    /// The library whose series this is. `None` for the toolkit's.
    pub fn library(&self) -> Option<&str> {
        match self {
            Self::Toolkit => None,
            Self::Own(library) => Some(library),
        }
    }

    /// What selects this series on a command line: nothing, or `--library nccl` and a space.
    pub fn library_option(&self) -> String {
        self.library().map(|library| format!("--library {library} ")).unwrap_or_default()
    }
}

impl Release {
    pub fn without_patch(self) -> Self {
        Self { patch: None, ..self }
    }

    /// `v13_4`
    pub fn module(self) -> String {
        format!("v{}", self.joined("_"))
    }

    pub fn joined(self, separator: &str) -> String {
        self.to_string().replace('.', separator)
    }
}

impl Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)?;
        self.patch.map_or(Ok(()), |patch| write!(formatter, ".{patch}"))
    }
}

impl FromStr for Release {
    type Err = String;

    /// Reads a release as people type it: `13.4`, `13.4.3`, `v13.4`, `13-4`, `v13_4`, `13.4.1.0`.
    fn from_str(typed: &str) -> Result<Self, String> {
        let digits = typed.trim().trim_start_matches(['v', 'V']);
        let parts: Option<Vec<u32>> = digits.split(['.', '-', '_']).map(|part| part.parse().ok()).collect();
        match parts.as_deref() {
            Some(&[major, minor]) => Ok(Self { major, minor, patch: None }),
            Some(&[major, minor, patch] | &[major, minor, patch, 0]) => {
                Ok(Self { major, minor, patch: Some(patch) })
            }
            _ => Err(format!("`{typed}` is not a release; write one like 13.4 or 13.4.1")),
        }
    }
}

impl Serialize for Release {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Release {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Quoted;
        impl Visitor<'_> for Quoted {
            type Value = Release;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a release in quotes, such as \"13.4\"")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Release, E> {
                text.parse().map_err(E::custom)
            }

            fn visit_f64<E: de::Error>(self, _: f64) -> Result<Release, E> {
                Err(E::custom("put the release in quotes: as bare numbers, 13.10 and 13.1 are the same"))
            }
        }
        deserializer.deserialize_any(Quoted)
    }
}

/// The releases from `since` to `until`, both included. A bound without a patch covers every patch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ReleaseRange {
    pub since: Option<Release>,
    pub until: Option<Release>,
}

impl ReleaseRange {
    pub fn contains(self, release: Release) -> bool {
        self.since.is_none_or(|since| since <= release)
            && self.until.is_none_or(|until| release <= until || release.without_patch() == until)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_releases_as_people_type_them() {
        for typed in ["13.4", "v13.4", "13-4", "v13_4", " 13.4 "] {
            assert_eq!(typed.parse::<Release>().unwrap().to_string(), "13.4");
        }
        assert_eq!("13.4.1.0".parse::<Release>().unwrap().to_string(), "13.4.1");
        for typed in ["13", "13.x", "", "13.4.1.2"] {
            assert!(typed.parse::<Release>().is_err(), "{typed}");
        }
    }

    #[test]
    fn orders_by_number_not_by_text() {
        let release = |text: &str| text.parse::<Release>().unwrap();
        let range = ReleaseRange { since: Some(release("13.2")), until: Some(release("13.10")) };
        assert!(range.contains(release("13.9")) && range.contains(release("13.10.2")));
        assert!(!range.contains(release("13.1")) && !range.contains(release("13.11")));
    }
}
