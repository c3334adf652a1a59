//! Gets an origin's headers ready for the parser, and tells which of them are another library's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Sources;
use super::origin::{Location, Origin};
use crate::console;
use crate::error::{Error, Result};
use crate::parse::Input;
use crate::release::Series;
use crate::toolkit::{Header, Pin, PinnedWheel, headers};

impl Sources<'_> {
    /// Downloads or mends the wheels' headers that `origins` read from the cache.
    pub(super) fn provide_headers(&self, origins: &[&Origin]) -> Result<()> {
        let specs = &self.project.specs;
        let mut wanted: BTreeMap<String, (&Pin, Vec<PinnedWheel>)> = BTreeMap::new();
        for origin in origins {
            for wheel in origin.locations.iter().filter_map(|location| self.cached_wheel(location)) {
                let holds = |pin: &&Pin| pin.wheels.get(&wheel.name) == Some(&wheel.wheel);
                let lender = || {
                    self.lock.pins.iter().find(|(_, pin)| holds(pin)).map(|((it, _), pin)| (it.clone(), pin))
                };
                // A library's pin also lists the headers that it reaches in another series.
                let Some((series, pin)) = origin.pin.map(|pin| (origin.spec.series(), pin)).or_else(lender)
                else {
                    continue;
                };
                let title = format!("{} {}", specs.product_of(&series), pin.patch);
                let (_, wheels) = wanted.entry(title).or_insert_with(|| {
                    // Only all wheels together can be checked against a pin of format 1.
                    (pin, if pin.locates_headers() { Vec::new() } else { pin.all_wheels(specs, origin.spec) })
                });
                if !wheels.contains(wheel) {
                    wheels.push(wheel.clone());
                }
            }
        }
        let lacking: Vec<_> =
            wanted.par_iter().filter(|(_, (pin, wheels))| !self.toolkits.has_headers(wheels, pin)).collect();
        lacking
            .into_iter()
            .try_for_each(|(title, (pin, wheels))| self.toolkits.provide_headers(title, wheels, pin))
    }

    fn cached_wheel<'l>(&self, location: &'l Location) -> Option<&'l PinnedWheel> {
        location.wheel.as_ref().filter(|wheel| location.folder == self.toolkits.include(wheel))
    }

    pub(super) fn input(&self, origin: &Origin) -> Result<Input> {
        let (specs, spec, mut folders) = (&self.project.specs, origin.spec, origin.folders());
        if let Some(location) = origin.locations.iter().find(|location| !location.folder.is_dir()) {
            let (file, table) = specs.folder_entry(&spec.series(), origin.release);
            let help = if location.is_own {
                format!("correct `include` under `{table}` in {file}")
            } else {
                format!("`{}` uses the headers there: correct the `include` that names it", spec.name)
            };
            return Err(Error::new(format!("there is no folder {}", location.folder.display())).help(help));
        }
        let is_absent = |header: &&String| origin.is_typed_folder && !folders[0].join(header).is_file();
        let absent = Vec::from_iter(spec.about.headers.iter().filter(is_absent).cloned());
        for header in &absent {
            console::warning(format_args!(
                "{} has no {header}, so what that declares counts as absent",
                origin.label
            ));
        }
        // Libraries of separate series may well have headers of the same name.
        let is_shadowed = |header: &String| {
            let mut own = origin.locations.iter().filter(|location| location.is_own);
            own.any(|location| location.folder.join(header).is_file())
        };
        let listed = specs.libraries.iter().filter(|other| other.name != spec.name).flat_map(|other| {
            let is_apart = other.series() != spec.series();
            other.about.headers.iter().filter(move |header| !is_apart || !is_shadowed(header))
        });
        let foreign_headers = listed.cloned().chain(self.used_headers(origin)).collect();
        folders.dedup();
        Ok(Input { folders, foreign_headers, absent })
    }

    /// The headers that the used libraries reach, and those that come from their wheels or folders.
    fn used_headers(&self, origin: &Origin) -> BTreeSet<String> {
        let (specs, spec, folders) = (&self.project.specs, origin.spec, origin.folders());
        let used = specs.used_by(spec);
        if used.is_empty() {
            return BTreeSet::new();
        }
        let theirs = headers::reached(&folders, used.iter().flat_map(|used| &used.about.headers));
        // An installation has all headers in one folder, but the lock knows which wheel each is from.
        let newest = || self.lock.pins_of(&spec.series()).next_back().map(|(_, pin)| pin);
        let pin = origin.pin.or_else(newest);
        let own_wheels = pin.map(|pin| pin.wheels_of(specs, spec)).unwrap_or_default();
        let is_foreign = |path: &String, location: &Location| {
            let is_own_wheel = pin
                .and_then(|pin| pin.headers.get(path)?.wheel())
                .map(|wheel| own_wheels.iter().any(|own| own.name == wheel));
            // A header of its own series' folder hides a used library's of the same name.
            let may_be_shared = spec.series() == Series::Toolkit
                || origin.locations.iter().all(|other| other.is_own || !other.folder.join(path).is_file());
            !location.is_own || (may_be_shared && theirs.contains_key(path)) || is_own_wheel == Some(false)
        };
        let mut ours = headers::reached(&folders, &spec.about.headers);
        ours.retain(|path, position| is_foreign(path, &origin.locations[*position]));
        let unreached = theirs.iter().filter(|(_, position)| !origin.locations[**position].is_own);
        ours.keys().chain(unreached.map(|(path, _)| path)).cloned().collect()
    }

    /// Points the selected origins at an installation, if that holds their pinned headers.
    pub(super) fn take_headers_from(&self, folder: &Path, origins: &mut [Origin]) -> Result<()> {
        if !folder.is_dir() {
            return Err(Error::new(format!("there is no folder {}", folder.display()))
                .help("give --include-dir a toolkit's root or its include/"));
        }
        origins.iter_mut().for_each(|origin| origin.is_selected &= !origin.is_other_patch());
        let mut selected = Vec::from_iter(origins.iter_mut().filter(|origin| origin.is_selected));
        let Some(first) = selected.first() else { return Ok(()) };
        let (specs, spec) = (&self.project.specs, first.spec);
        let Some(pin) = first.pin else {
            let (file, _) = specs.folder_entry(&spec.series(), first.release);
            return Err(Error::new(format!(
                "--include-dir is for pinned releases, and {} is a folder",
                first.release
            ))
            .help(format!("change its `include` in {file} instead")));
        };
        let include = [self.include_folder(spec, folder)];
        // An installation need not have the packages that come on request. They are taken from the cache.
        let is_installed = |wheel: &PinnedWheel| {
            let mut its_headers =
                pin.headers.iter().filter(|(_, header)| header.wheel() == Some(&wheel.name));
            !wheel.on_request
                || spec.series() != Series::Toolkit
                || its_headers.any(|(path, _)| include[0].join(path).is_file())
        };
        let mut installed = BTreeSet::new();
        for origin in &mut selected {
            if origin.spec.sees_whole_release() {
                origin.locations.retain(|it| it.is_own || it.wheel.as_ref().is_some_and(is_installed));
            }
            for Location { folder, wheel, .. } in &mut origin.locations {
                if let Some(wheel) =
                    wheel.as_ref().filter(|it| pin.wheels.contains_key(&it.name) && is_installed(it))
                {
                    installed.insert(wheel.name.clone());
                    folder.clone_from(&include[0]);
                }
            }
            let main_wheel = pin.wheels_of(specs, origin.spec).into_iter().next();
            origin.is_selected = main_wheel.is_none_or(|wheel| is_installed(&wheel));
        }
        let is_expected = |header: &Header| header.wheel().is_none_or(|wheel| installed.contains(wheel));
        let differences =
            headers::differences(&include, pin.headers.iter().filter(|(_, it)| is_expected(it)));
        if differences.is_empty() {
            return Ok(());
        }
        let help = match self.lock.pins_of(&spec.series()).find(|(_, other)| could_be(&include, other)) {
            Some((_, other)) if other.patch != pin.patch => {
                format!("these are the headers of {0}: use --ctk {0}", other.patch)
            }
            _ => "give --ctk the exact patch that is installed, or leave out --include-dir".to_owned(),
        };
        let (include, product, differences) =
            (include[0].display(), specs.product(spec), headers::summary(&differences));
        Err(Error::new(format!(
            "{include} does not hold the headers of {product} {}: {differences}",
            pin.patch
        ))
        .help(help))
    }
}

/// Whether `include` has headers of `pin`, and all of those are unchanged.
fn could_be(include: &[PathBuf; 1], pin: &Pin) -> bool {
    let mut present = pin.headers.iter().filter(|(path, _)| include[0].join(path).is_file()).peekable();
    present.peek().is_some() && headers::differences(include, present).is_empty()
}
