//! Which patch each release stands for, and when that may change.

use std::collections::BTreeSet;
use std::{fs, io};

use super::stored::Stored;
use super::{Selection, Sources};
use crate::base::assets::decode_text;
use crate::base::console;
use crate::base::error::{Context, Error, Result};
use crate::base::files::Files;
use crate::headers::wheels::{LOCK_FILE, Lock, Needs, Pin, Toolkits};
use crate::model::Catalog;
use crate::model::release::{Release, Series};
use crate::review::layout_diff;
use crate::spec::LibrarySpec;
use crate::spec::workspace::Project;

const MOST_VIOLATIONS_SHOWN: usize = 30;

impl<'a> Sources<'a> {
    pub fn open(project: &'a Project) -> Result<Self> {
        let text = match &project.stock {
            Some(stock) => stock.get(LOCK_FILE).cloned(),
            None => match fs::read(project.root.join("specs").join(LOCK_FILE)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                bytes => Some(decode_text(&bytes.context(|| format!("cannot read specs/{LOCK_FILE}"))?)),
            },
        };
        let recorded = text.as_deref().map(Lock::decode).transpose()?.unwrap_or_default();
        let toolkits = Toolkits::new(&project.specs, project.offline)?;
        let (lock, stored) = (recorded.clone(), Stored::new(project));
        Ok(Self { project, toolkits, lock, recorded, stored, excused: BTreeSet::new() })
    }

    /// As this run leaves it.
    pub fn lock(&self) -> &Lock {
        &self.lock
    }

    /// Pins each of `wanted` in memory, and narrows `selection` to their releases.
    pub fn pin(&mut self, wanted: &[Release], selection: &mut Selection) -> Result<()> {
        let (specs, series) = (&self.project.specs, selection.series());
        if series != Series::Toolkit {
            // It may be parsed against their wheels.
            self.refresh_pins()?;
        }
        let libraries = Vec::from_iter(specs.libraries_of(&series));
        for &typed in wanted {
            let named = selection.releases.get_or_insert_default();
            if let Some(release) = self.folder_release(&series, typed) {
                named.insert(release);
                self.lock.dropped.remove(&(series.clone(), release));
                continue;
            }
            let (release, pin) = (typed.without_patch(), self.pin_for(&series, &libraries, typed)?);
            let (patch, again) = (pin.patch, !named.insert(release));
            self.lock.dropped.remove(&(series.clone(), release));
            let replaced = self.lock.pins.insert((series.clone(), release), pin);
            if let Some(other) = replaced.filter(|other| again && other.patch != patch) {
                return Err(Error::new(format!("{} and {patch} are patches of one release", other.patch))
                    .help("pin one of them; `diff` compares any two"));
            }
        }
        self.refresh_pins()?;
        self.warn_of_lacks();
        self.check_for_releases(selection)
    }

    /// A series without a release is an error if there is nothing else to do.
    fn check_for_releases(&self, selection: &Selection) -> Result<()> {
        let specs = &self.project.specs;
        let mut selected = specs.series();
        selected.retain(|series| selection.has_series(series));
        let (empty, others): (Vec<_>, Vec<_>) =
            selected.into_iter().partition(|it| self.releases(it).is_empty());
        let explain = |series: Series| {
            let (file, table) = specs.folder_entry(&series, Release { major: 1, minor: 0, patch: None });
            let (owner, option) = match &series {
                Series::Toolkit => ("this project".to_owned(), String::new()),
                Series::Own(library) => (format!("`{library}`"), format!("--library {library} ")),
            };
            Error::new(format!("{owner} has no release yet"))
                .help(format!("pin one with {option}--ctk, or add a `{table}` folder to {file}"))
        };
        let checked = Error::check_all(empty.into_iter().map(explain));
        if let (Err(error), [_, ..]) = (&checked, others.as_slice()) {
            console::warnings(error);
            return Ok(());
        }
        checked
    }

    fn warn_of_lacks(&self) {
        for (key @ (series, _), pin) in &self.lock.pins {
            let is_news = |package: &&String| {
                self.recorded.pins.get(key).is_none_or(|old| !old.lacks.contains(*package))
            };
            for package in pin.lacks.iter().filter(is_news) {
                let (product, patch) = (self.project.specs.product_of(series), pin.patch);
                console::warning(format_args!(
                    "{product} {patch} has no {package}, so what needs it is left out"
                ));
            }
        }
    }

    /// Brings the pins in line with the packages and headers that the specs name.
    pub(super) fn refresh_pins(&mut self) -> Result<()> {
        let specs = &self.project.specs;
        let known = specs.series();
        self.lock.pins.retain(|(series, _), _| *series == Series::Toolkit || known.contains(series));
        // A library comes after those that it uses, as it has more to use than any of them.
        let mut keys =
            Vec::from_iter(self.lock.pins.keys().filter(|(series, _)| known.contains(series)).cloned());
        keys.sort_by_cached_key(|(series, _)| match series {
            Series::Toolkit => None,
            Series::Own(name) => specs.library(name).map(|spec| specs.used_by(spec).len()),
        });
        for key in keys {
            let needs = self.needs(&key.0, &Vec::from_iter(specs.libraries_of(&key.0)))?;
            let mut pin = self.toolkits.refresh(&needs, &self.lock.pins[&key])?;
            self.refresh_patches(&key.0, &mut pin)?;
            self.lock.pins.insert(key, pin);
        }
        Ok(())
    }

    /// Refuses a change of patch that would break a module which users already have.
    pub fn check_new_patches(&self, catalog: &Catalog) -> Result<()> {
        let specs = &self.project.specs;
        for (key @ (series, release), old) in &self.recorded.pins {
            let Some(new) = self.lock.pins.get(key).filter(|new| new.patch != old.patch) else { continue };
            let libraries = Vec::from_iter(specs.libraries_of(series));
            let models = catalog.releases(libraries.iter().map(|spec| spec.name.as_str()));
            let Some(model) = models.get(release) else { continue };
            let old = self.toolkits.refresh(&self.needs(series, &libraries)?, old)?;
            let origins = libraries.iter().filter_map(|spec| self.pinned_origin(spec, &old).transpose());
            let mut violations =
                layout_diff::patch_violations(&self.model(old.patch.to_string(), origins)?, model);
            if violations.is_empty() {
                continue;
            }
            if let Some(more @ 1..) = violations.len().checked_sub(MOST_VIOLATIONS_SHOWN) {
                violations.splice(MOST_VIOLATIONS_SHOWN.., [format!("... and {more} more")]);
            }
            let (old, new, module) = (old.patch, new.patch, release.module());
            return Err(Error::new(format!("moving from {old} to {new} would break users of `{module}`:\n{}", violations.join("\n")))
                .help(format!("keep {old}; or, to accept the break, delete the entries of {release} in specs/{LOCK_FILE} and run again")));
        }
        Ok(())
    }

    /// The files of `specs/` that this run has to write.
    pub fn changed_specs(&self) -> Files {
        let mut files = self.project.stock.clone().unwrap_or_default();
        if self.lock != self.recorded {
            files.insert(LOCK_FILE.to_owned(), self.lock.encode());
        }
        files
    }

    pub(super) fn releases(&self, series: &Series) -> BTreeSet<Release> {
        let pinned = self.lock.pins_of(series).map(|(release, _)| release);
        let folders = self.project.specs.folders(series).keys().copied();
        folders
            .filter(|&release| !self.lock.dropped.contains(&(series.clone(), release)))
            .chain(pinned)
            .collect()
    }

    /// The folder that `wanted` means: the one of that number, or else its newest patch.
    pub(super) fn folder_release(&self, series: &Series, wanted: Release) -> Option<Release> {
        let folders = self.project.specs.folders(series);
        let newest_patch = || folders.keys().copied().rfind(|release| release.without_patch() == wanted);
        if folders.contains_key(&wanted) { Some(wanted) } else { newest_patch() }
    }

    /// A pin of `wanted` that covers `libraries`: from the lock, or else from the index.
    pub(super) fn pin_for(
        &self,
        series: &Series,
        libraries: &[&LibrarySpec],
        wanted: Release,
    ) -> Result<Pin> {
        let needs = self.needs(series, libraries)?;
        let pinned = self.lock.pin(series, wanted.without_patch());
        let known = pinned.filter(|pin| wanted.patch.is_none() || wanted == pin.patch);
        match known.or_else(|| pinned?.patches.get(&wanted)) {
            Some(pin) if needs.are_covered_by(pin) => Ok(pin.clone()),
            Some(pin) => self.toolkits.refresh(&needs, pin),
            None => self.toolkits.resolve(&needs, wanted),
        }
    }

    pub(super) fn needs(&self, series: &Series, libraries: &[&LibrarySpec]) -> Result<Needs<'a>> {
        let mut borrowed = Vec::new();
        for spec in libraries {
            borrowed.extend(self.borrowed(spec)?.into_iter().filter_map(|location| location.wheel));
        }
        Ok(Needs::new(&self.project.specs, series, libraries, borrowed))
    }
}
