//! Provides a release's headers and libraries in the cache, for tests and builds. The lock stays as it is.

use std::path::PathBuf;

use itertools::Itertools;

use super::pins::Pins;
use super::selection::Selection;
use super::sources::{self, Origin};
use super::wheels::{Extent, Pin};
use crate::base::error::{Error, Result};
use crate::model::release::{Release, Series};
use crate::spec::LibrarySpec;

/// A folder that holds the `include/` and `lib/` of `wanted`.
pub fn installation(pins: &Pins, wanted: Release, selection: &Selection) -> Result<PathBuf> {
    let (specs, series) = (&pins.project.specs, selection.series());
    let (libraries, pin) = libraries_to_fetch(pins, wanted, selection)?;
    let needs = pins.needs(&series, &libraries)?;
    let used = libraries.iter().flat_map(|spec| specs.used_by(spec)).filter(|used| used.series() == series);
    let own = libraries.iter().copied().chain(used).flat_map(|spec| pin.wheels_of(specs, spec));
    let wheels = Vec::from_iter(own.chain(needs.borrowed.clone()));
    pins.wheels.fetch(&needs, &pin, &wheels, extent(selection))
}

/// The include folders that the libraries of `wanted` are parsed with, in the order in which they are searched.
pub fn include_folders(pins: &Pins, wanted: Release, selection: &Selection) -> Result<Vec<PathBuf>> {
    let (libraries, pin) = libraries_to_fetch(pins, wanted, selection)?;
    let origins = libraries.iter().filter_map(|spec| Origin::of_pin(pins, spec, &pin, true).transpose());
    let origins: Vec<Origin> = origins.collect::<Result<_>>()?;
    sources::provide_headers(pins, &Vec::from_iter(&origins))?;
    Ok(origins.iter().flat_map(Origin::folders).unique().collect())
}

fn libraries_to_fetch<'s>(
    pins: &Pins,
    wanted: Release,
    selection: &Selection<'s>,
) -> Result<(Vec<&'s LibrarySpec>, Pin)> {
    let (specs, series) = (&pins.project.specs, selection.series());
    if let Some(release) = pins.folder_release(&series, wanted) {
        let (file, _) = specs.folder_entry(&series, release);
        return Err(Error::new(format!("there is nothing to fetch: {release} is a folder of headers"))
            .help(format!("see its `include` in {file}")));
    }
    let mut libraries = selection.libraries.clone();
    if extent(selection) == Extent::Usual {
        libraries.retain(|spec| !spec.is_on_request(wanted.without_patch()));
    }
    let pin = pins.pin_for(&series, &libraries, wanted)?;
    if let Some(spec) = libraries.iter().find(|spec| selection.is_named && !pin.has(spec)) {
        if let Some(requirement) = pin.unavailable.get(&spec.name) {
            return Err(pins.needs(&series, &libraries)?.unlisted(pin.patch, requirement));
        }
        let title = specs.title(&series, pin.patch);
        return Err(Error::new(format!("{title} has no `{}`", spec.name)).help("fetch another release"));
    }
    Ok((libraries, pin))
}

fn extent(selection: &Selection) -> Extent {
    let is_requested = selection.is_named || selection.series() != Series::Toolkit;
    if is_requested { Extent::Requested } else { Extent::Usual }
}
