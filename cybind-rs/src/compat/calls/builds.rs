//! What the loader can learn about a loaded library, and which releases that leaves possible.

use std::fmt::{self, Display};

use itertools::Itertools;

use super::probe::{self, Probe};
use super::versions::Version;
use crate::base::error::{Error, Result};
use crate::model::release::Release;
use crate::spec::{BuildRange, BuildsSpec, ExceptionSpec, LibrarySpec};

/// What the loader takes a library for. The loader's tables know it by how it prints.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loaded {
    /// The library reports this release's version.
    Release(Release),
    /// The library's build is one of the spec's exceptions.
    Exception { releases: Vec<Release>, doubtful: bool },
    /// The library's build is any other.
    Ordinary,
    /// The library's build cannot be read.
    Unreadable,
}

/// The loader's table of the same name.
pub struct Builds {
    pub probe: Probe,
    pub skip_parts: usize,
    pub linux: Vec<(BuildRange, Loaded)>,
    pub windows: Vec<(BuildRange, Loaded)>,
}

impl Display for Loaded {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Release(release) => release.fmt(formatter),
            Self::Exception { releases, doubtful } => {
                let releases: Vec<String> = releases.iter().map(Release::to_string).collect();
                write!(formatter, "{}like {}", if *doubtful { "perhaps " } else { "" }, releases.join(" or "))
            }
            Self::Ordinary => formatter.write_str("ordinary"),
            Self::Unreadable => formatter.write_str("unreadable"),
        }
    }
}

impl Loaded {
    /// What the loader takes the library of `version` for.
    pub(super) fn of(spec: &LibrarySpec, version: &Version) -> Self {
        let Some(builds) = &spec.about.builds else { return Self::Release(version.release) };
        let naming = builds.exceptions.iter().filter(|exception| names(exception, version));
        naming.min_by_key(|exception| exception.doubtful).map_or(Self::Ordinary, Self::excepted)
    }

    fn excepted(exception: &ExceptionSpec) -> Self {
        Self::Exception { releases: exception.releases.get_ref().clone(), doubtful: exception.doubtful }
    }
}

fn names(exception: &ExceptionSpec, version: &Version) -> bool {
    exception.releases.get_ref().iter().any(|name| version.is_named_by(*name))
}

/// Each thing that a library can be taken for, with the versions that it may then be. `own` are one file's versions.
///
/// An ordinary build may be like any release that no exception names. So a new release needs no
/// entry, and one that should have had one leads to refusals, never to wrong calls.
pub(super) fn kinds(spec: &LibrarySpec, versions: &[Version], own: &[usize]) -> Vec<(Loaded, Vec<usize>)> {
    let those = |wanted: &dyn Fn(&Version) -> bool| -> Vec<usize> {
        own.iter().copied().filter(|at| wanted(&versions[*at])).collect()
    };
    let Some(builds) = &spec.about.builds else {
        let kind =
            |one: &Version| (Loaded::Release(one.release), those(&|other| other.reported == one.reported));
        return own.iter().map(|at| kind(&versions[*at])).collect();
    };
    let ordinary = those(&|version| Loaded::of(spec, version) == Loaded::Ordinary);
    let mut kinds = Vec::new();
    for exception in &builds.exceptions {
        let mut possible = those(&|version| names(exception, version));
        // Where the project lacks the exception's releases, nothing is known of its builds.
        if exception.doubtful && !possible.is_empty() {
            possible.extend(&ordinary);
        }
        kinds.push((Loaded::excepted(exception), possible));
    }
    kinds.extend([(Loaded::Ordinary, ordinary), (Loaded::Unreadable, own.to_vec())]);
    kinds.into_iter().sorted().dedup().collect()
}

pub(super) fn table(spec: &LibrarySpec, builds: &BuildsSpec, pins: &[&Version]) -> Result<Builds> {
    Error::check_all(builds.exceptions.iter().filter_map(|exception| mistake(spec, exception)))?;
    let name = &builds.function;
    let probe = probe::find(spec, name, pins)?.ok_or_else(|| {
        let error = spec.source.error(name.span(), format!("no release has a function `{name}`"));
        error.help("name the function that reports the library's build")
    })?;
    let on = |range: fn(&ExceptionSpec) -> Option<BuildRange>| {
        let exceptions = builds.exceptions.iter();
        exceptions.filter_map(|exception| Some((range(exception)?, Loaded::excepted(exception)))).collect()
    };
    Ok(Builds {
        probe,
        skip_parts: builds.skip_parts,
        linux: on(|exception| exception.linux.clone()),
        windows: on(|exception| exception.windows.clone()),
    })
}

fn mistake(spec: &LibrarySpec, exception: &ExceptionSpec) -> Option<Error> {
    let ranges: Vec<&BuildRange> = exception.linux.iter().chain(&exception.windows).collect();
    let is_empty =
        |range: &&BuildRange| range.since.0 > range.until.0 && !range.since.0.starts_with(&range.until.0);
    (exception.releases.get_ref().is_empty() || ranges.is_empty() || ranges.iter().any(is_empty)).then(|| {
        let error = spec.source.error(exception.releases.span(), "this exception covers nothing");
        error.help("give it `releases`, and `linux` or `windows` with a `since` that is not after `until`")
    })
}
