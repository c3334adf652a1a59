//! One shared library: loaded once, never unloaded.

use std::ffi::c_void;
use std::path::PathBuf;
use std::ptr::NonNull;
use std::sync::OnceLock;

use super::error::{LoadError, LoadErrorKind};
use super::folders::Search;
use super::guard::{Action, Guard, Record};
use super::search::{Found, Searcher};
use super::version::{Probe, Version};
use super::words::Words;
use crate::Error;

/// What the generator knows about one file of a library.
pub(crate) struct Description {
    /// The library's module.
    pub name: &'static str,
    /// What messages put before a release's number.
    pub product: &'static str,
    /// The file's name on this platform.
    pub file: &'static str,
    /// The environment variables that name an exact file, with a space between them. The first that is set counts.
    pub variables: &'static str,
    pub search: &'static Search,
    pub probe: Option<Probe>,
    /// The major version that the file must report, if each major has its own file.
    pub major: Option<u32>,
    /// Each release with the version that its library reports, oldest first.
    pub releases: &'static [(&'static str, &'static str)],
    pub guards: &'static [Guard],
    pub records: &'static [Record],
}

impl Description {
    /// The one to advise.
    pub(super) fn variable(&self) -> &'static str {
        Words(self.variables).at(0)
    }
}

pub(crate) struct Library {
    about: Description,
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

    #[inline]
    pub fn version(&'static self) -> crate::Result<Version> {
        let found = self.load()?;
        self.read_version(found).map_err(|cause| {
            let message = format!("the version of {} cannot be read: {cause}", found.path.display());
            self.error(LoadErrorKind::UnknownVersion, message).into()
        })
    }

    /// Whether bindings of `release` can call `symbol`.
    #[inline]
    pub fn offers(&'static self, symbol: &str, release: &str) -> bool {
        self.bind(symbol, release, release).is_ok()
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
        if !reported.is_empty() && !Words(&reported).contains(like) {
            return reject(format!("{}, which is known and needs no assumption", self.identify(found)));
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
        let reject = |reason: String| Error::rejected("has_field", reason);
        let having = (self.about.records.iter().find(|known| Words(known.names).contains(record)))
            .ok_or_else(|| reject(format!("`{record}` is not a struct that a guarded function uses")))?
            .releases_with(field)
            .ok_or_else(|| reject(format!("no known release of `{record}` has a field `{field}`")))?;
        let found = self.load()?;
        match Words(having).overlap(Words(&self.releases(found))) {
            (0, 0) => Err(self.unknown_version(found, &format!("the fields of its {record} are unknown")).into()),
            (_, lacking) => Ok(lacking == 0),
        }
    }

    /// What fills the slot of `symbol` for bindings of the release `revision`.
    pub(super) fn bind(
        &self,
        symbol: &str,
        revision: &str,
        since: &str,
    ) -> Result<NonNull<c_void>, LoadError> {
        let found = self.load()?;
        let Some(address) = found.handle.symbol(symbol) else {
            return Err(self.symbol_not_found(found, since));
        };
        for guard in self.about.guards {
            if *guard.symbol == *symbol && Words(guard.bindings).contains(revision) {
                return self.guarded(found, guard, address);
            }
        }
        Ok(address)
    }

    fn guarded(&self, found: &Found, guard: &Guard, address: NonNull<c_void>) -> Result<NonNull<c_void>, LoadError> {
        let releases = self.releases(found);
        if let (true, Some(record)) = (releases.is_empty(), guard.writes) {
            return Err(self
                .unknown_version(found, &format!("it could write past or misplace the fields of {record}")));
        }
        match guard.action(&releases) {
            None => Ok(address),
            Some(Action::Adapt(adapter)) => Ok(adapter.wrap(address)),
            Some(Action::Refuse(difference)) => Err(self.incompatible(found, guard, difference)),
        }
    }

    /// No lock is held while the system loads a file, whose constructors may call anything.
    /// Threads that race all get the same library from the system.
    fn load(&self) -> Result<&Found, LoadError> {
        if let Some(found) = self.found.get() {
            return Ok(found);
        }
        let found = self.searcher.find(&self.about)?;
        Ok(self.found.get_or_init(|| found))
    }

    fn read_version(&self, found: &Found) -> Result<Version, String> {
        if let Some(version) = self.version.get() {
            return Ok(*version);
        }
        let Some(probe) = &self.about.probe else {
            return Err("no function is known to report it".to_owned());
        };
        let version = probe.read(&found.handle)?;
        Ok(*self.version.get_or_init(|| version))
    }

    /// The releases that the library may be of, or is assumed to be, as words. Empty if it is unknown.
    fn releases(&self, found: &Found) -> String {
        match self.assumed.get() {
            Some(&assumed) => assumed.to_owned(),
            None => self.reported_releases(found),
        }
    }

    fn reported_releases(&self, found: &Found) -> String {
        let mut releases = String::new();
        let Ok(loaded) = self.read_version(found) else { return releases };
        for &(release, version) in self.about.releases {
            if matches!(Version::from_text(version.as_bytes()), Some(version) if version == loaded) {
                releases += release;
                releases += " ";
            }
        }
        releases
    }
}

/// The messages.
impl Library {
    fn error(&self, kind: LoadErrorKind, message: String) -> LoadError {
        LoadError::new(kind, self.about.name, self.version.get().copied(), message)
    }

    fn identify(&self, found: &Found) -> String {
        let path = found.path.display();
        let releases = Words(&self.reported_releases(found)).joined(" or ");
        match self.read_version(found) {
            Err(cause) => format!("the version of {path} cannot be read ({cause})"),
            Ok(version) if releases.is_empty() => format!("{path} is version {version}"),
            Ok(version) => format!("{path} is version {version} ({} {releases})", self.about.product),
        }
    }

    fn symbol_not_found(&self, found: &Found, since: &str) -> LoadError {
        let message = format!(
            "the library does not export it. It came with {} {since}, and {}. Install a release that has it, \
             or set {} to such a file",
            self.about.product,
            self.identify(found),
            self.about.variable(),
        );
        self.error(LoadErrorKind::SymbolNotFound, message)
    }

    fn incompatible(&self, found: &Found, guard: &Guard, difference: &str) -> LoadError {
        let message = format!(
            "{difference}. These bindings are for {} {}, and {}. Use the bindings of the library's release, \
             or set {} to a library of theirs",
            self.about.product,
            Words(guard.bindings).joined(", "),
            self.identify(found),
            self.about.variable(),
        );
        self.error(LoadErrorKind::Incompatible, message)
    }

    fn unknown_version(&self, found: &Found, danger: &str) -> LoadError {
        let &(release, version) = if let [.., newest] = self.about.releases { newest } else { &("", "") };
        let message = format!(
            "{}. These bindings do not know that version, so {danger}. The newest that they know is {version} \
             ({} {release}). Update or regenerate {}, set {} to a library of a known release, or vouch for \
             this one with `{}::assume_compatible`",
            self.identify(found),
            self.about.product,
            env!("CARGO_PKG_NAME"),
            self.about.variable(),
            self.about.name,
        );
        self.error(LoadErrorKind::UnknownVersion, message)
    }
}
