//! Gets an origin's headers ready for the parser, and tells which of them are another library's.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::Sources;
use super::origin::{Location, Origin};
use crate::base::console;
use crate::base::error::{Error, Result};
use crate::headers::parse::Input;
use crate::headers::wheels::{Pin, PinnedWheel, headers};
use crate::model::release::Series;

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
}
