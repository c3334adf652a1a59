//! Gets an origin's headers ready for the parser, and tells which of them are another library's.

use std::collections::{BTreeMap, BTreeSet};

use super::origin::Origin;
use crate::base::error::{Error, Result};
use crate::base::files::read_text;
use crate::base::{console, parallel};
use crate::headers::parse::Input;
use crate::headers::pins::{Location, Pins};
use crate::headers::wheels::{Pin, PinnedWheel, includes};
use crate::model::release::{Release, Series};
use crate::spec::LibrarySpec;

/// Downloads or repairs the headers that `origins` read from the cache.
pub fn provide_headers(pins: &Pins, origins: &[&Origin]) -> Result<()> {
    let specs = &pins.project.specs;
    let mut wanted: BTreeMap<String, (&Pin, Vec<PinnedWheel>)> = BTreeMap::new();
    for origin in origins {
        for Location { folder, wheel, .. } in &origin.locations {
            let Some(wheel) = wheel.as_ref().filter(|it| *folder == pins.wheels.include(it)) else {
                continue;
            };
            // A library's own pin also lists the headers that it borrows. A folder has no pin, so the wheel's is used.
            let has_wheel = |(_, pin): &(_, &Pin)| pin.wheels.get(&wheel.name) == Some(&wheel.wheel);
            let of_wheel = || pins.lock.pins.iter().map(|(key, pin)| (key.0.clone(), pin)).find(has_wheel);
            let own = origin.pin.map(|pin| (origin.spec.series(), pin));
            let Some((series, pin)) = own.or_else(of_wheel) else { continue };
            let (_, wheels) = wanted.entry(specs.title(&series, pin.patch)).or_insert_with(|| {
                // A pin of format 1 does not say which wheel holds a header, so all its wheels are needed.
                (pin, if pin.locates_headers() { Vec::new() } else { pin.all_wheels(specs, origin.spec) })
            });
            if !wheels.contains(wheel) {
                wheels.push(wheel.clone());
            }
        }
    }
    let are_there = parallel::map(wanted.values(), |(pin, wheels)| pins.wheels.has_headers(wheels, pin));
    let mut missing = wanted.iter().zip(are_there).filter(|(_, are_there)| !are_there);
    missing.try_for_each(|((title, (pin, wheels)), _)| pins.wheels.provide_headers(title, wheels, pin))
}

/// The text of each header that the library reaches in `release`, except those of the libraries that it uses.
pub fn header_texts(pins: &Pins, spec: &LibrarySpec, release: Release) -> Result<Vec<String>> {
    let Some(origin) = Origin::of_release(pins, spec, release)? else { return Ok(Vec::new()) };
    provide_headers(pins, &[&origin])?;
    let input = for_parser(pins, &origin)?;
    let mut reached = includes::reached(&input.folders, &spec.about.headers);
    reached.retain(|header, _| !input.foreign_headers.contains(header));
    reached.into_iter().map(|(header, position)| read_text(&input.folders[position].join(header))).collect()
}

pub fn for_parser(pins: &Pins, origin: &Origin) -> Result<Input> {
    let (specs, spec, mut folders) = (&pins.project.specs, origin.spec, origin.folders());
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
        let label = &origin.label;
        console::warning(format_args!("{label} has no {header}, so what that declares counts as absent"));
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
    let foreign_headers = listed.cloned().chain(used_headers(pins, origin)).collect();
    folders.dedup();
    Ok(Input { folders, foreign_headers, absent })
}

/// The headers that the used libraries reach, and those that come from their wheels or folders.
fn used_headers(pins: &Pins, origin: &Origin) -> BTreeSet<String> {
    let (specs, spec, folders) = (&pins.project.specs, origin.spec, origin.folders());
    let used = specs.used_by(spec);
    if used.is_empty() {
        return BTreeSet::new();
    }
    let theirs = includes::reached(&folders, used.iter().flat_map(|used| &used.about.headers));
    // An installation has all headers in one folder, but the lock knows which wheel each is from.
    let newest = || pins.lock.pins_of(&spec.series()).next_back().map(|(_, pin)| pin);
    let pin = origin.pin.or_else(newest);
    let own_wheels = pin.map(|pin| pin.wheels_of(specs, spec)).unwrap_or_default();
    let is_foreign = |path: &String, location: &Location| {
        let is_own_wheel = pin
            .and_then(|pin| pin.headers.get(path)?.wheel())
            .map(|wheel| own_wheels.iter().any(|own| own.name == wheel));
        // In a series of its own, a library's header hides a used library's header of the same name.
        let may_be_shared = spec.series() == Series::Toolkit
            || origin.locations.iter().all(|other| other.is_own || !other.folder.join(path).is_file());
        !location.is_own || (may_be_shared && theirs.contains_key(path)) || is_own_wheel == Some(false)
    };
    let mut ours = includes::reached(&folders, &spec.about.headers);
    ours.retain(|path, position| is_foreign(path, &origin.locations[*position]));
    let unreached = theirs.iter().filter(|(_, position)| !origin.locations[**position].is_own);
    ours.keys().chain(unreached.map(|(path, _)| path)).cloned().collect()
}
