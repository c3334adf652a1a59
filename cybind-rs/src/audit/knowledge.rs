//! What the project knows of its libraries and their packages. A library's snapshot is read when a target first
//! points to it.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::known::{Known, Loaded, Name, has_prefix, split_file_name};
use super::packages::{NamedRelease, plain_name};
use crate::base::error::Result;
use crate::base::parallel;
use crate::headers::sources::Sources;
use crate::model::release::{Release, Series};
use crate::spec::{self, LibrarySpec, MachineSpec, Specs};

/// The project's libraries, each loaded on demand.
pub struct Knowledge<'a> {
    pub specs: &'a Specs,
    sources: &'a Sources<'a>,
    pub toolkit_releases: BTreeSet<Release>,
    /// In the order of the specs.
    libraries: Vec<Entry<'a>>,
}

struct Entry<'a> {
    spec: &'a LibrarySpec,
    /// Its file names, up to `.so`.
    stems: BTreeSet<String>,
    /// Its wheels' names, without a suffix such as `-cu12`.
    packages: BTreeSet<String>,
    loaded: OnceCell<Known<'a>>,
}

impl<'a> Knowledge<'a> {
    pub fn new(specs: &'a Specs, sources: &'a Sources<'a>) -> Self {
        let entry = |spec: &'a LibrarySpec| {
            let releases = sources.pins.releases(&spec.series());
            let files = releases.iter().filter_map(|release| spec.file(*release));
            let packages = releases.iter().filter_map(|release| spec.packages(*release).next());
            Entry {
                spec,
                stems: files.map(|file| split_file_name(&file.linux).0.to_owned()).collect(),
                packages: packages.map(|package| plain_name(&package.name)).collect(),
                loaded: OnceCell::new(),
            }
        };
        let has_release =
            |spec: &&LibrarySpec| sources.pins.releases(&spec.series()).iter().any(|it| spec.is_in(*it));
        Self {
            specs,
            sources,
            toolkit_releases: sources.pins.releases(&Series::Toolkit),
            libraries: specs.libraries.iter().filter(has_release).map(entry).collect(),
        }
    }

    pub fn library(&'a self, name: &str) -> Result<Option<&'a Known<'a>>> {
        self.libraries.iter().find(|entry| entry.spec.name == name).map_or(Ok(None), |entry| self.load(entry))
    }

    /// The library that a file of this name holds, in whichever version.
    pub fn library_in_file(&'a self, file_name: &str) -> Result<Option<&'a Known<'a>>> {
        self.entry_of_file(file_name).map_or(Ok(None), |entry| self.load(entry))
    }

    /// Loads the libraries that these files hold, on all cores. One that fails is left for its first use to report.
    pub fn read_ahead<'n>(&'a self, file_names: impl Iterator<Item = &'n str>) {
        let names = BTreeSet::from_iter(file_names.filter_map(|file| self.library_name(file)));
        let is_wanted =
            |entry: &&Entry<'a>| entry.loaded.get().is_none() && names.contains(entry.spec.name.as_str());
        let (entries, specs, sources) =
            (Vec::from_iter(self.libraries.iter().filter(is_wanted)), self.specs, self.sources);
        let wanted = entries.iter().map(|entry| entry.spec);
        let loaded = parallel::map(wanted, |spec| Loaded::read(specs, sources, spec).ok());
        for (entry, loaded) in entries.into_iter().zip(loaded) {
            if let Some(known) = loaded.and_then(|loaded| Known::new(specs, loaded)) {
                _ = entry.loaded.set(known);
            }
        }
    }

    /// The name of the library that a file of this name holds.
    pub fn library_name(&self, file_name: &str) -> Option<&'a str> {
        self.entry_of_file(file_name).map(|entry| entry.spec.name.as_str())
    }

    /// The first library whose file name starts with `start`.
    pub fn library_starting_with(&'a self, start: &[u8]) -> Result<Option<&'a Known<'a>>> {
        let fits = |stem: &String| format!("{stem}.so").as_bytes().starts_with(start);
        self.libraries.iter().find(|entry| entry.stems.iter().any(fits)).map_or(Ok(None), |it| self.load(it))
    }

    pub fn machine(&self) -> Option<&'a MachineSpec> {
        self.specs.project.audit.machine.as_ref()
    }

    /// The toolkit release in the name of a package or a file. A major next to the pinned ones counts too.
    pub fn release_in_name(&self, name: &str) -> Option<NamedRelease> {
        let (oldest, newest) = (self.toolkit_releases.first()?, self.toolkit_releases.last()?);
        let majors = oldest.major.saturating_sub(1)..=newest.major.saturating_add(1);
        let named = NamedRelease::all_in(name, &self.specs.project.audit.release_prefixes);
        named.into_iter().rfind(|release| majors.contains(&release.major))
    }

    /// Whether the file is one of the libraries, or comes with one.
    pub fn is_vendor_file(&self, file_name: &str) -> bool {
        let mut companions = self.libraries.iter().flat_map(|entry| &entry.spec.about.loading.companions);
        self.entry_of_file(file_name).is_some() || companions.any(|pattern| spec::matches(pattern, file_name))
    }

    /// Whether `package`, a wheel or a conda package, ships the library `only`, or any of the project's
    /// libraries for `None`.
    pub fn ships(&self, package: &str, only: Option<&Known<'_>>) -> bool {
        let (package, conda) = (plain_name(package), &self.specs.project.audit.conda);
        let entries =
            self.libraries.iter().filter(|it| only.is_none_or(|only| only.spec.name == it.spec.name));
        let mut wheels = entries.flat_map(|entry| &entry.packages);
        wheels.any(|wheel| *wheel == package || conda.get(wheel) == Some(&package))
    }

    /// Whether `package` is the one whose version is the toolkit's release.
    pub fn is_toolkit(&self, package: &str) -> bool {
        let project = &self.specs.project;
        project.toolkit.as_ref().is_some_and(|toolkit| {
            let wheel = plain_name(&toolkit.package);
            package == wheel || project.audit.conda.get(&wheel).is_some_and(|conda| conda == package)
        })
    }

    /// The majors of the toolkit whose pins have a wheel of exactly this name.
    pub fn majors_of_wheel(&self, name: &str) -> Vec<u32> {
        let pins = self.sources.pins.lock.pins_of(&Series::Toolkit);
        pins.filter(|(_, pin)| pin.wheels.contains_key(name)).map(|(release, _)| release.major).collect()
    }

    /// The library that declares `name`. Only those whose prefixes allow it are read.
    pub fn declaring(&'a self, name: &str) -> Result<Option<(&'a Known<'a>, Name<'a>)>> {
        for entry in &self.libraries {
            if (entry.spec.about.prefixes.is_empty() || has_prefix(entry.spec, name))
                && let Some(known) = self.load(entry)?
                && let Some(name) = known.name(name)
            {
                return Ok(Some((known, name)));
            }
        }
        Ok(None)
    }

    /// The library with a function whose name starts with `start`, and all such names.
    pub fn completing(&'a self, start: &str) -> Result<Option<(&'a Known<'a>, Vec<Name<'a>>)>> {
        for entry in self.libraries.iter().filter(|entry| has_prefix(entry.spec, start)) {
            let found = self.load(entry)?.map(|known| (known, known.names_starting_with(start)));
            if found.as_ref().is_some_and(|(_, names)| !names.is_empty()) {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// The series that a typed `release` most likely means: one that has this release, or else one that has
    /// its major, or else the first.
    pub fn series_of(&self, release: Release) -> Series {
        let likeness = |entry: &&Entry<'_>| {
            let releases = self.sources.pins.releases(&entry.spec.series());
            let has_release = releases.iter().any(|known| known.without_patch() == release.without_patch());
            (!has_release, !releases.iter().any(|known| known.major == release.major), entry.spec.series())
        };
        self.libraries.iter().min_by_key(likeness).map_or(Series::Toolkit, |entry| entry.spec.series())
    }

    fn entry_of_file(&self, file_name: &str) -> Option<&Entry<'a>> {
        let (stem, _) = split_file_name(file_name);
        self.libraries.iter().find(|entry| file_name.contains(".so") && entry.stems.contains(stem))
    }

    fn load(&self, entry: &'a Entry<'a>) -> Result<Option<&'a Known<'a>>> {
        if entry.loaded.get().is_none()
            && let Some(known) = Known::new(self.specs, Loaded::read(self.specs, self.sources, entry.spec)?)
        {
            _ = entry.loaded.set(known);
        }
        Ok(entry.loaded.get())
    }
}
