//! One shared library: loaded once, never unloaded.

use std::ffi::c_void;
use std::fs;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::OnceLock;

use super::builds::Builds;
use super::calls::{Releases, Row, StructFields};
use super::error::LoadError;
use super::majors::Major;
use super::places::Search;
use super::search::{self, Found, Searcher};
use super::symbol::Provider;
use super::system::{self, Handle};
use super::version::{Probe, Version};
use crate::Error;

/// What the generator knows about one file of a library.
pub(crate) struct Description {
    /// The library's module.
    pub name: &'static str,
    /// What messages put before a release's number.
    pub product: &'static str,
    /// The file's name on this platform.
    pub file: &'static str,
    /// The environment variables that name an exact file. The first that is set counts.
    pub variables: &'static [&'static str],
    pub search: &'static Search,
    /// Runs before a release's bindings search. It may load the library in their place.
    pub prepare: fn(),
    pub probe: Option<Probe>,
    /// The major version that the file must report, if each major has its own file.
    pub major: Option<u32>,
    /// Whether the vendor keeps the meaning of each symbol from one release to the next.
    pub is_stable: bool,
    /// Each release with the version that its library reports, oldest first.
    pub releases: &'static [(&'static str, &'static str)],
    /// Those of `releases` that are patches which differ from their release's pin.
    pub patches: Releases,
    /// If there are any, they tell the call table what is loaded, and no version is unknown.
    pub builds: Option<Builds>,
    pub rows: &'static [Row],
    pub structs: &'static [StructFields],
}

impl Description {
    /// The one to advise.
    pub(super) fn variable(&self) -> &'static str {
        self.variables[0]
    }

    /// The patterns of the file's name.
    pub(super) fn names(&self) -> Vec<&'static str> {
        [&[self.file], self.search.other_names].concat()
    }

    /// The copy that is in the process, whoever loaded it. Linux knows it by its soname, whatever its file is called.
    pub(super) fn loaded_copy(&self) -> Option<Handle> {
        let names = if cfg!(windows) { self.names() } else { vec![self.file] };
        names.into_iter().find_map(Handle::already_loaded)
    }
}

pub(crate) struct Library {
    pub(super) about: Description,
    searcher: Searcher,
    found: OnceLock<Found>,
    version: OnceLock<Version>,
    /// The release that a user vouched an unknown version is like.
    assumed: OnceLock<&'static str>,
}

impl Library {
    pub const fn new(about: Description) -> Self {
        Self {
            about,
            searcher: Searcher::new(),
            found: OnceLock::new(),
            version: OnceLock::new(),
            assumed: OnceLock::new(),
        }
    }

    #[inline]
    pub fn path(&'static self) -> crate::Result<PathBuf> {
        Ok(self.load()?.path.clone())
    }

    /// Loads the file at `path`, unless the process has another copy of the library.
    ///
    /// # Safety
    ///
    /// The file is a build of this library.
    #[inline]
    pub unsafe fn load_from(&'static self, path: &Path) -> crate::Result<()> {
        let _forks_wait = system::delay_forks();
        let ensure_same = |loaded: &Path| {
            if loaded == path
                || fs::canonicalize(loaded).is_ok_and(|it| fs::canonicalize(path).ok() == Some(it))
            {
                return Ok(());
            }
            let reason =
                format!("{} is loaded already; call this before anything loads it", loaded.display());
            Err(Error::rejected("load_from", reason))
        };
        if let Some(found) = self.found.get() {
            return ensure_same(&found.path);
        }
        // Other libraries would go on using that copy.
        self.about.loaded_copy().as_ref().and_then(Handle::path).map_or(Ok(()), ensure_same)?;
        let found = search::named_file(&self.about, path)?;
        ensure_same(&self.found.get_or_init(|| found).path)
    }

    #[inline]
    pub fn version(&'static self) -> crate::Result<Version> {
        let found = self.load()?;
        Ok(self.read_version(found).map_err(|cause| self.unreadable_version(found, &cause))?)
    }

    /// The address of `symbol`, with no guard and no record.
    #[inline]
    pub fn export(&self, symbol: &str) -> Option<NonNull<c_void>> {
        self.load().ok()?.handle.symbol(symbol)
    }

    /// Whether bindings of `release` can call `symbol`.
    #[inline]
    pub fn offers(&'static self, symbol: &str, release: &str) -> bool {
        self.bind(symbol, release, None).is_ok()
    }

    /// Treats a library of an unknown version as that of the release `like`.
    ///
    /// # Safety
    ///
    /// The loaded library has the layouts and signatures of that release.
    #[inline]
    pub unsafe fn assume_compatible(&'static self, like: &str) -> crate::Result<()> {
        let reject = |reason: String| Err(Error::rejected("assume_compatible", reason));
        let Some(&(like, _)) = self.about.releases.iter().find(|(release, _)| *release == like) else {
            let known: Vec<&str> = self.about.releases.iter().map(|(release, _)| *release).collect();
            return reject(format!(
                "`{like}` is not a release of {}; name one of {}",
                self.about.file,
                known.join(", ")
            ));
        };
        let found = self.load()?;
        let reported = self.reported_releases(found);
        if !reported.is_empty() && !reported.contains(&like) {
            return reject(format!("{}, which is known and needs no assumption", self.describe(found)));
        }
        match *self.assumed.get_or_init(|| like) {
            assumed if assumed == like => Ok(()),
            assumed => {
                reject(format!("the library is already taken for that of {} {assumed}", self.about.product))
            }
        }
    }

    /// Whether the loaded library's `record` has `field`. Both are C names.
    #[inline]
    pub fn has_field(&'static self, record: &str, field: &str) -> crate::Result<bool> {
        let having = StructFields::releases_with(self.about.structs, record, field)?;
        let found = self.load()?;
        if self.releases(found).is_empty() && !self.about.is_stable {
            return Err(self
                .unknown_version(found, &format!("the fields of its {record} are unknown"))
                .into());
        }
        Ok(self.likely_releases(found).iter().all(|release| having.contains(release)))
    }

    /// What a call of `symbol` goes to. `revision` is a release that declares the symbol as the caller does.
    pub(super) fn address(
        &'static self,
        symbol: &str,
        revision: &str,
        since: Option<&str>,
        is_portable: bool,
    ) -> Result<NonNull<c_void>, LoadError> {
        let found = self.load()?;
        match self.about.rows.iter().find(|row| row.symbol == symbol && row.revisions.contains(&revision)) {
            Some(row) => row.bind(self, found, is_portable),
            None => found.handle.symbol(symbol).ok_or_else(|| self.symbol_not_found(found, since)),
        }
    }

    pub(super) fn load(&self) -> Result<&Found, LoadError> {
        if self.found.get().is_none() {
            (self.about.prepare)();
        }
        self.load_for(None)
    }

    /// `major` is the one to prefer, among those whose signs are given.
    ///
    /// No lock is held while the system loads a file, whose constructors may call anything.
    /// Threads that race all get the same library from the system.
    pub(super) fn load_for(&self, major: Option<(&'static [Major], u32)>) -> Result<&Found, LoadError> {
        if let Some(found) = self.found.get() {
            return Ok(found);
        }
        let _forks_wait = system::delay_forks();
        let found = self.searcher.find(&self.about, major)?;
        Ok(self.found.get_or_init(|| found))
    }

    #[inline]
    pub(super) fn path_in_process(&self) -> Option<PathBuf> {
        let by_others = || Some(self.about.loaded_copy()?.path()?.to_owned());
        self.found.get().map(|found| found.path.clone()).or_else(by_others)
    }

    pub(super) fn read_version(&self, found: &Found) -> Result<Version, String> {
        if let Some(version) = self.version.get() {
            return Ok(*version);
        }
        let probe = self.about.probe.as_ref().ok_or("no function is known to report it")?;
        let version = probe.read(&found.handle)?;
        Ok(*self.version.get_or_init(|| version))
    }

    /// The releases that the library may be of, or is assumed to be. Empty if it is unknown.
    pub(super) fn releases(&self, found: &Found) -> Vec<&'static str> {
        match (&self.about.builds, self.assumed.get()) {
            (Some(builds), _) => vec![builds.identify(&found.handle)],
            (None, Some(assumed)) => vec![assumed],
            (None, None) => self.reported_releases(found),
        }
    }

    pub(super) fn reported_releases(&self, found: &Found) -> Vec<&'static str> {
        let Ok(loaded) = self.read_version(found) else { return Vec::new() };
        let mut releases = Vec::new();
        for &(release, version) in self.about.releases {
            if Version::from_text(version) == Some(loaded) {
                releases.push(release);
            }
        }
        releases
    }

    /// Whether the loader can learn anything about the library's release. That a version cannot be read says
    /// something only if some known releases report one and others do not.
    pub(super) fn tells_release(&self, found: &Found) -> bool {
        let known = self.about.releases;
        let reporting = known.iter().filter(|(_, version)| Version::from_text(version).is_some()).count();
        !self.releases(found).is_empty()
            || reporting > 0 && (reporting < known.len() || self.read_version(found).is_ok())
    }

    /// The releases that the library is treated as. For an unknown version, those are the pins on either side of it,
    /// unless one starts more like it. Patches do not count, since each one that is unlike its pin is known. If the
    /// version cannot be compared, the library may be of any release.
    pub(super) fn likely_releases(&self, found: &Found) -> Vec<&'static str> {
        let mut likely = self.releases(found);
        if !likely.is_empty() {
            return likely;
        }
        let loaded = self.read_version(found).ok();
        let (mut below, mut above) = (None, None);
        for (release, version) in self.about.releases {
            match Version::from_text(version).zip(loaded) {
                _ if self.about.patches.contains(release) => {}
                Some((known, loaded)) if known < loaded => below = below.max(Some(known)),
                Some((known, _)) if above.is_none_or(|above| known < above) => above = Some(known),
                _ => {}
            }
        }
        let likeness = |known: Option<Version>| Some(known?.shared_parts(&loaded?));
        let best = likeness(below).max(likeness(above));
        for (release, version) in self.about.releases {
            let known = Version::from_text(version);
            if best.is_none() || (known == below || known == above) && likeness(known) == best {
                likely.push(release);
            }
        }
        likely
    }
}

impl Provider for Library {
    fn bind(
        &'static self,
        symbol: &str,
        revision: &str,
        since: Option<&str>,
    ) -> Result<NonNull<c_void>, LoadError> {
        self.address(symbol, revision, since, false)
    }
}
