//! Takes headers from an installed toolkit, which need not have the `on_request` packages.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::origin::Origin;
use crate::base::error::{Error, Result};
use crate::headers::pins::{Location, Pins};
use crate::headers::wheels::{Header, Pin, PinnedWheel, includes};
use crate::model::release::Series;
use crate::spec::LibrarySpec;

/// Points the origins that must be parsed at an installation, and checks that it holds their pinned headers.
/// An `on_request` package that the installation lacks comes from the snapshots or the cache.
pub fn take_headers_from(pins: &Pins, folder: &Path, origins: &mut [Origin]) -> Result<()> {
    if !folder.is_dir() {
        return Err(Error::new(format!("there is no folder {}", folder.display()))
            .help("give --include-dir a toolkit's root or its include/"));
    }
    origins.iter_mut().for_each(|origin| origin.must_parse &= !origin.is_other_patch());
    let Some(first) = origins.iter().find(|origin| origin.must_parse) else { return Ok(()) };
    let (specs, spec) = (&pins.project.specs, first.spec);
    let Some(pin) = first.pin else {
        let (file, _) = specs.folder_entry(&spec.series(), first.release);
        let message = format!("--include-dir is for pinned releases, and {} is a folder", first.release);
        return Err(Error::new(message).help(format!("change its `include` in {file} instead")));
    };
    let include = pins.include_folder(spec, folder);
    let is_optional =
        |origin: &Origin| origin.spec.is_on_request(origin.release) && !has_library(&include, origin.spec);
    if !origins.iter().filter(|origin| origin.must_parse).all(is_optional) {
        origins.iter_mut().for_each(|origin| origin.must_parse &= !is_optional(origin));
    }

    let (mut installed, mut roots) = (BTreeSet::new(), Vec::new());
    for origin in origins.iter_mut().filter(|origin| origin.must_parse) {
        let main = pin.wheels_of(specs, origin.spec).into_iter().next();
        let is_installed = |wheel: &PinnedWheel| {
            pin.wheels.contains_key(&wheel.name)
                && (main.as_ref() == Some(wheel) || !is_left_out(wheel, pin, &include))
        };
        if origin.spec.sees_whole_release() {
            origin.locations.retain(|it| it.is_own || it.wheel.as_ref().is_some_and(is_installed));
        }
        for Location { folder, wheel, .. } in &mut origin.locations {
            if let Some(wheel) = wheel.as_ref().filter(|wheel| is_installed(wheel)) {
                installed.insert(wheel.name.clone());
                folder.clone_from(&include);
            }
        }
        roots.extend(&origin.spec.about.headers);
    }
    let include = [include];
    let named = includes::named(&include, roots);
    let is_needed = |(path, header): &(&String, &Header)| {
        named.contains_key(*path) && header.wheel().is_none_or(|wheel| installed.contains(wheel))
    };
    let differences = includes::differences(&include, pin.headers.iter().filter(is_needed));
    if differences.is_empty() {
        return Ok(());
    }
    let help = match pins.lock.pins_of(&spec.series()).find(|(_, other)| could_be(&include, other)) {
        Some((_, other)) if other.patch != pin.patch => {
            format!("these are the headers of {0}: use --ctk {0}", other.patch)
        }
        _ => "give --ctk the exact patch that is installed, or leave out --include-dir".to_owned(),
    };
    let (include, title) = (include[0].display(), specs.title(&spec.series(), pin.patch));
    let differences = includes::summary(&differences);
    Err(Error::new(format!("{include} does not hold the headers of {title}: {differences}")).help(help))
}

/// The `on_request` wheels that `spec` needs and `include` lacks. The folder's release is not known, so they come from the newest pin.
pub fn missing_wheels(pins: &Pins, spec: &LibrarySpec, include: &Path) -> Vec<Location> {
    let newest = pins.lock.pins_of(&Series::Toolkit).next_back().filter(|_| spec.series() == Series::Toolkit);
    let Some((_, pin)) = newest.filter(|_| !spec.sees_whole_release()) else { return Vec::new() };
    let others = pin.wheels_seen_by(&pins.project.specs, spec).into_iter().skip(1);
    others.filter(|wheel| is_left_out(wheel, pin, include)).map(|wheel| pins.cached(wheel)).collect()
}

/// A folder has a library if it has the first of its headers.
pub fn has_library(include: &Path, spec: &LibrarySpec) -> bool {
    spec.about.headers.first().is_some_and(|header| include.join(header).is_file())
}

fn is_left_out(wheel: &PinnedWheel, pin: &Pin, include: &Path) -> bool {
    let mut its_headers = pin.headers.iter().filter(|(_, header)| header.wheel() == Some(&wheel.name));
    wheel.on_request && !its_headers.any(|(path, _)| include.join(path).is_file())
}

/// Whether `include` has headers of `pin`, and all of those are unchanged.
fn could_be(include: &[PathBuf; 1], pin: &Pin) -> bool {
    let mut present = pin.headers.iter().filter(|(path, _)| include[0].join(path).is_file()).peekable();
    present.peek().is_some() && includes::differences(include, present).is_empty()
}
