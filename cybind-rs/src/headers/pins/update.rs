//! Adds pins, and keeps the existing ones in line with the specs.

use super::releases::Pins;
use crate::base::console;
use crate::base::error::{Error, Result};
use crate::headers::selection::Selection;
use crate::headers::wheels::{Needs, Pin};
use crate::model::release::{Release, Series};
use crate::spec::LibrarySpec;

impl<'a> Pins<'a> {
    /// Pins each of `wanted`, and narrows `selection` to their releases.
    pub fn pin(&mut self, wanted: &[Release], selection: &mut Selection) -> Result<()> {
        let (specs, series) = (&self.project.specs, selection.series());
        if series != Series::Toolkit {
            // The library may be parsed against the wheels of another series.
            self.refresh()?;
        }
        let libraries = Vec::from_iter(specs.libraries_of(&series));
        for &typed in wanted {
            let release = self.release_of(&series, typed);
            let is_repeated = !selection.releases.get_or_insert_default().insert(release);
            if self.folder_release(&series, typed).is_none() {
                let pin = self.pin_for(&series, &libraries, typed)?;
                let patch = pin.patch;
                self.lock.unreadable.remove(&(series.clone(), patch));
                let replaced = self.lock.pins.insert((series.clone(), release), pin);
                if let Some(other) = replaced.filter(|other| is_repeated && other.patch != patch) {
                    return Err(Error::new(format!(
                        "{} and {patch} are patches of one release",
                        other.patch
                    ))
                    .help("pin one of them; `diff` compares any two"));
                }
            }
            self.lock.dropped.remove(&(series.clone(), release));
        }
        self.refresh()?;
        self.check_toolkit_libraries(selection)?;
        self.warn_of_missing_packages();
        self.check_for_releases(selection)
    }

    /// Warns of each selected series that has no release. That is an error if no other series is selected.
    fn check_for_releases(&self, selection: &Selection) -> Result<()> {
        let specs = &self.project.specs;
        let selected = specs.series().into_iter().filter(|series| selection.has_series(series));
        let (empty, others): (Vec<_>, Vec<_>) = selected.partition(|it| self.releases(it).is_empty());
        let checked = Error::check_all(empty.into_iter().map(|series| {
            let (file, table) = specs.folder_entry(&series, Release { major: 1, minor: 0, patch: None });
            let owner = series.library().map_or("this project".to_owned(), |library| format!("`{library}`"));
            let option = series.library_option();
            Error::new(format!("{owner} has no release yet")).help(format!(
                "pin one with {option}--ctk V, or all with --release all, or add a `{table}` folder to {file}"
            ))
        }));
        if others.is_empty() {
            return checked;
        }
        checked.err().iter().for_each(console::warnings);
        Ok(())
    }

    /// Fails if a library was added to the toolkit's series, and no pinned release has its wheel.
    fn check_toolkit_libraries(&self, selection: &Selection) -> Result<()> {
        let mistake = |spec: &LibrarySpec| {
            let pins = self.lock.pins_of(&Series::Toolkit).filter(|(release, _)| spec.is_in(*release));
            let (mut lacked, mut is_added) = (None, selection.is_named && selection.has_library(spec));
            for (release, pin) in pins {
                let package = &spec.packages(release).find(|package| pin.lacks.contains(&package.name))?.name;
                let recorded = self.recorded.pin(&Series::Toolkit, release);
                if pin.unavailable.contains_key(&spec.name)
                    || recorded.is_some_and(|it| it.lacks.contains(package))
                {
                    return None;
                }
                (lacked, is_added) = (Some(package), is_added || recorded.is_some());
            }
            let (package, product) =
                (lacked.filter(|_| is_added)?, &self.project.specs.project.krate.product);
            let (name, file) = (&spec.name, &spec.source.path);
            Some(Error::new(format!("no pinned release of {product} has {package}, so `{name}` would be empty")).help(format!(
                "if the library has versions of its own, add `series = {{}}` under `[library]` in {file}, and run \
                 `regenerate --library {name} --release all`. If not, correct the package's name, or set `since`"
            )))
        };
        Error::check_all(self.project.specs.libraries_of(&Series::Toolkit).filter_map(mistake))
    }

    fn warn_of_missing_packages(&self) {
        let specs = &self.project.specs;
        for (key @ (series, release), pin) in &self.lock.pins {
            let (recorded, title) = (self.recorded.pins.get(key), specs.title(series, pin.patch));
            let unavailable = pin.unavailable.keys().filter_map(|name| specs.library(name));
            let unlisted =
                Vec::from_iter(unavailable.flat_map(|spec| spec.packages(*release)).map(|it| &it.name));
            let is_new = |package: &&String| recorded.is_none_or(|old| !old.lacks.contains(*package));
            for package in pin.lacks.iter().filter(is_new).filter(|package| !unlisted.contains(package)) {
                console::warning(format_args!("{title} has no {package}, so what needs it is left out"));
            }
            for (library, requirement) in &pin.unavailable {
                if recorded.is_none_or(|old| !old.unavailable.contains_key(library)) {
                    console::warning(format_args!(
                        "pip's index has no {requirement}, so `{library}` is left out of {title}. \
                         `regenerate --patches` asks again"
                    ));
                }
            }
        }
    }

    /// Asks the index again for the wheels that it lacked.
    pub fn retry_unavailable(&mut self) -> Result<()> {
        let specs = &self.project.specs;
        for ((_, release), pin) in &mut self.lock.pins {
            for spec in std::mem::take(&mut pin.unavailable).keys().filter_map(|name| specs.library(name)) {
                spec.packages(*release).for_each(|package| _ = pin.lacks.remove(&package.name));
            }
        }
        self.refresh()
    }

    /// Brings every pin in line with the packages and headers that the specs name today.
    pub fn refresh(&mut self) -> Result<()> {
        let specs = &self.project.specs;
        let known = specs.series();
        self.lock.pins.retain(|(series, _), _| *series == Series::Toolkit || known.contains(series));
        self.lock.unreadable.retain(|(series, _), _| known.contains(series));
        let mut keys = Vec::from_iter(self.lock.pins.keys().filter(|key| known.contains(&key.0)).cloned());
        // A library uses more libraries than any that it uses, so this order puts it after them.
        keys.sort_by_cached_key(|(series, _)| Some(specs.used_by(specs.library(series.library()?)?).len()));
        for key in keys {
            let needs = self.needs(&key.0, &Vec::from_iter(specs.libraries_of(&key.0)))?;
            let mut pin = self.wheels.refresh(&needs, &self.lock.pins[&key])?;
            self.refresh_other_patches(&key.0, &mut pin)?;
            self.lock.pins.insert(key, pin);
        }
        Ok(())
    }

    /// Keeps only the other patches of `pin` in which a library differs, with only the wheels of those libraries.
    pub fn refresh_other_patches(&self, series: &Series, pin: &mut Pin) -> Result<()> {
        let libraries = Vec::from_iter(self.project.specs.libraries_of(series).filter(|spec| pin.has(spec)));
        pin.compared.retain(|name, _| libraries.iter().any(|spec| spec.name == *name));
        pin.exports.retain(|name, _| libraries.iter().any(|spec| spec.name == *name));
        for (patch, other) in std::mem::take(&mut pin.patches) {
            let mut differing = libraries.clone();
            differing.retain(|spec| pin.differs(&spec.name, patch));
            if !differing.is_empty() {
                pin.patches.insert(patch, self.wheels.refresh(&self.needs(series, &differing)?, &other)?);
            }
        }
        Ok(())
    }

    /// A pin of `wanted` that covers `libraries`. It comes from the lock if possible, and else from pip's index.
    pub fn pin_for(&self, series: &Series, libraries: &[&LibrarySpec], wanted: Release) -> Result<Pin> {
        let needs = self.needs(series, libraries)?;
        let pinned = self.lock.pin(series, wanted.without_patch());
        let known = pinned.filter(|pin| wanted.patch.is_none() || wanted == pin.patch);
        match known.or_else(|| pinned?.patches.get(&wanted)) {
            Some(pin) if needs.are_covered_by(pin) => Ok(pin.clone()),
            Some(pin) => self.wheels.refresh(&needs, pin),
            None => self.wheels.resolve(&needs, wanted),
        }
    }

    /// What a pin must hold for `libraries`, which belong to `series`.
    pub fn needs(&self, series: &Series, libraries: &[&LibrarySpec]) -> Result<Needs<'a>> {
        let mut borrowed = Vec::new();
        for spec in libraries {
            borrowed.extend(self.borrowed(spec)?.into_iter().filter_map(|location| location.wheel));
        }
        Ok(Needs::new(&self.project.specs, series, libraries, borrowed))
    }
}
