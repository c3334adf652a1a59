//! Headers in an installation, which need not have the packages that come on request.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Sources;
use super::origin::{Location, Origin};
use crate::base::error::{Error, Result};
use crate::headers::wheels::{Header, Pin, PinnedWheel, headers};
use crate::model::release::Series;
use crate::spec::LibrarySpec;

impl Sources<'_> {
    /// Points the selected origins at an installation, if that holds their pinned headers. What it need
    /// not have and does not, comes from the snapshots or the cache.
    pub(super) fn take_headers_from(&self, folder: &Path, origins: &mut [Origin]) -> Result<()> {
        if !folder.is_dir() {
            return Err(Error::new(format!("there is no folder {}", folder.display()))
                .help("give --include-dir a toolkit's root or its include/"));
        }
        origins.iter_mut().for_each(|origin| origin.is_selected &= !origin.is_other_patch());
        let Some(first) = origins.iter().find(|origin| origin.is_selected) else { return Ok(()) };
        let (specs, spec) = (&self.project.specs, first.spec);
        let Some(pin) = first.pin else {
            let (file, _) = specs.folder_entry(&spec.series(), first.release);
            return Err(Error::new(format!(
                "--include-dir is for pinned releases, and {} is a folder",
                first.release
            ))
            .help(format!("change its `include` in {file} instead")));
        };
        let include = self.include_folder(spec, folder);
        let is_optional =
            |origin: &Origin| origin.spec.is_on_request(origin.release) && !holds(&include, origin.spec);
        if !origins.iter().filter(|origin| origin.is_selected).all(is_optional) {
            origins.iter_mut().for_each(|origin| origin.is_selected &= !is_optional(origin));
        }

        let (mut installed, mut roots) = (BTreeSet::new(), Vec::new());
        for origin in origins.iter_mut().filter(|origin| origin.is_selected) {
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
        let named = headers::named(&include, roots);
        let is_needed = |(path, header): &(&String, &Header)| {
            named.contains_key(*path) && header.wheel().is_none_or(|wheel| installed.contains(wheel))
        };
        let differences = headers::differences(&include, pin.headers.iter().filter(is_needed));
        if differences.is_empty() {
            return Ok(());
        }
        let help = match self.lock.pins_of(&spec.series()).find(|(_, other)| could_be(&include, other)) {
            Some((_, other)) if other.patch != pin.patch => {
                format!("these are the headers of {0}: use --ctk {0}", other.patch)
            }
            _ => "give --ctk the exact patch that is installed, or leave out --include-dir".to_owned(),
        };
        let (include, product) = (include[0].display(), specs.product(spec));
        let differences = headers::summary(&differences);
        Err(Error::new(format!(
            "{include} does not hold the headers of {product} {}: {differences}",
            pin.patch
        ))
        .help(help))
    }

    /// For a toolkit's folder of no known release: the newest pin's wheels that it lacks and `spec` needs.
    pub(super) fn supplements(&self, spec: &LibrarySpec, include: &Path) -> Vec<Location> {
        let newest =
            self.lock.pins_of(&Series::Toolkit).next_back().filter(|_| spec.series() == Series::Toolkit);
        let Some((_, pin)) = newest.filter(|_| !spec.sees_whole_release()) else { return Vec::new() };
        let others = pin.wheels_seen_by(&self.project.specs, spec).into_iter().skip(1);
        others.filter(|wheel| is_left_out(wheel, pin, include)).map(|wheel| self.cached(wheel)).collect()
    }
}

/// A folder has a library if it has the first of its headers.
pub fn holds(include: &Path, spec: &LibrarySpec) -> bool {
    spec.about.headers.first().is_some_and(|header| include.join(header).is_file())
}

fn is_left_out(wheel: &PinnedWheel, pin: &Pin, include: &Path) -> bool {
    let mut its_headers = pin.headers.iter().filter(|(_, header)| header.wheel() == Some(&wheel.name));
    wheel.on_request && !its_headers.any(|(path, _)| include.join(path).is_file())
}

/// Whether `include` has headers of `pin`, and all of those are unchanged.
fn could_be(include: &[PathBuf; 1], pin: &Pin) -> bool {
    let mut present = pin.headers.iter().filter(|(path, _)| include[0].join(path).is_file()).peekable();
    present.peek().is_some() && headers::differences(include, present).is_empty()
}
