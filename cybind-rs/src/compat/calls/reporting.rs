//! How one version of a library reports itself, without a whole call table.

use std::iter;

use super::probe::Probe;
use super::versions;
use crate::base::error::Result;
use crate::model::Library;
use crate::model::release::Release;
use crate::spec::LibrarySpec;

pub struct Reporting {
    /// `None` if the spec names no version function, or this version lacks it.
    pub probe: Option<Probe>,
    /// The version as dotted numbers. `None` if the spec does not say what the library reports.
    pub version: Option<String>,
}

pub fn reporting(spec: &LibrarySpec, release: Release, library: &Library) -> Result<Reporting> {
    let (mut versions, mut files) = versions::arrange(spec, iter::once((release, true, library)))?;
    Ok(Reporting {
        probe: files.pop().and_then(|file| file.probe),
        version: versions.pop().and_then(|version| version.reported),
    })
}
