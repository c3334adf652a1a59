//! The releases that the user names in place of those that a target shows.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::known::{Knowledge, Known};
use crate::base::error::{Error, Result};
use crate::model::release::{Release, Series};

/// `13.3`, or `nccl=2.27` to say whose release it is.
#[derive(Debug, Clone)]
pub struct TypedRelease {
    library: Option<String>,
    release: Release,
}

impl FromStr for TypedRelease {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let (library, release) =
            typed.split_once('=').map_or((None, typed), |(name, rest)| (Some(name), rest));
        Ok(Self { library: library.map(str::to_owned), release: release.parse()? })
    }
}

pub struct Options {
    pub built_for: Releases,
    pub against: Releases,
}

#[derive(Default)]
pub struct Releases {
    by_library: BTreeMap<String, Release>,
    by_series: BTreeMap<Series, Release>,
}

impl Options {
    pub fn new(known: &Knowledge, built_for: &[TypedRelease], against: &[TypedRelease]) -> Result<Self> {
        Ok(Self {
            built_for: Releases::new(known, built_for).map_err(|it| it.context("--built-for"))?,
            against: Releases::new(known, against).map_err(|it| it.context("--against"))?,
        })
    }
}

impl Releases {
    fn new(knowledge: &Knowledge<'_>, typed: &[TypedRelease]) -> Result<Self> {
        let mut releases = Self::default();
        for TypedRelease { library, release } in typed {
            let earlier = match library {
                Some(name) => {
                    knowledge.specs.find_library(name)?;
                    releases.by_library.insert(name.clone(), *release)
                }
                None => releases.by_series.insert(knowledge.series_of(*release), *release),
            };
            if let Some(earlier) = earlier.filter(|earlier| earlier != release) {
                let message = format!("{earlier} and {release} are releases of the same libraries");
                return Err(Error::new(message).help("give one, or say whose each is: `LIBRARY=RELEASE`"));
            }
        }
        Ok(releases)
    }

    pub fn of(&self, library: &Known<'_>) -> Option<Release> {
        let spec = library.spec;
        self.by_library.get(&spec.name).or_else(|| self.by_series.get(&spec.series())).copied()
    }
}
