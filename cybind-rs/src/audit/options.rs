//! What the user says in place of what a target shows: releases, a driver, GPUs and accepted findings.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::accepted::Accepted;
use super::knowledge::Knowledge;
use super::known::Known;
use super::machine::{self, Machine};
use crate::base::error::{Error, Result};
use crate::model::release::{Release, Series};

/// The options as they were typed.
pub struct TypedOptions<'t> {
    /// Each is like `13.3`, or `nccl=2.27` to say whose release it is.
    pub built_for: &'t [String],
    pub against: &'t [String],
    pub driver: Option<&'t str>,
    pub gpus: &'t [String],
    pub accepted: Accepted,
    /// The folders of `LD_LIBRARY_PATH`, as absolute paths.
    pub library_path: Vec<PathBuf>,
}

pub struct Options<'a> {
    pub built_for: Releases,
    pub against: Releases,
    /// `None` if the project has no table of drivers and GPUs.
    pub machine: Option<Machine<'a>>,
    pub accepted: Accepted,
    pub library_path: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Releases {
    by_library: BTreeMap<String, Release>,
    by_series: BTreeMap<Series, Release>,
}

impl<'a> Options<'a> {
    pub fn new(knowledge: &Knowledge<'a>, typed: TypedOptions<'_>) -> Result<Self> {
        let built_for = Releases::new(knowledge, typed.built_for).map_err(|it| it.context("--built-for"))?;
        let against = Releases::new(knowledge, typed.against).map_err(|it| it.context("--against"))?;
        let machine = match knowledge.machine() {
            Some(spec) => Some(Machine::new(spec, typed.driver, typed.gpus, against.named(&spec.library))?),
            None if typed.driver.is_none() && typed.gpus.is_empty() => None,
            None => {
                let error = Error::new("`--driver` and `--gpu` need the project's table of drivers and GPUs");
                return Err(
                    error.help("add `[audit.machine]` to specs/project.toml, as the stock specs have it")
                );
            }
        };
        Ok(Self { built_for, against, machine, accepted: typed.accepted, library_path: typed.library_path })
    }
}

impl Releases {
    fn new(knowledge: &Knowledge<'_>, typed: &[String]) -> Result<Self> {
        let mut releases = Self::default();
        for typed in typed {
            let (library, number) =
                typed.split_once('=').map_or((None, typed.as_str()), |it| (Some(it.0), it.1));
            if let Some(driver) = knowledge.machine().and_then(|spec| machine::driver_number(spec, number)) {
                let error =
                    Error::new(format!("{driver} is the number of a display driver, and not a release"));
                return Err(error.help(format!("write `--driver {driver}`")));
            }
            let release: Release = number.parse().map_err(Error::new)?;
            let earlier = match library {
                Some(name) => {
                    knowledge.specs.find_library(name)?;
                    releases.by_library.insert(name.to_owned(), release)
                }
                None => releases.by_series.insert(knowledge.series_of(release), release),
            };
            if let Some(earlier) = earlier.filter(|earlier| *earlier != release) {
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

    pub fn toolkit(&self) -> Option<Release> {
        self.by_series.get(&Series::Toolkit).copied()
    }

    /// The release of the toolkit's library of this name.
    fn named(&self, library: &str) -> Option<Release> {
        self.by_library.get(library).copied().or(self.toolkit())
    }
}
