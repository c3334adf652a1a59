//! One API over every release of a library: picks the file to load.

#[cfg(feature = "_handles")]
mod attributes;
mod optional;
mod toolkit;

use std::ffi::c_void;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::OnceLock;

pub use optional::{OptionalCall, Prototype};
pub(crate) use toolkit::Toolkit;

use super::error::{LoadError, LoadErrorKind};
use super::library::Library;
use super::places::variable;
use super::search::{self, Searcher};
use super::symbol::Provider;
use super::version::Version;
use super::{majors, opening, patterns, system};
use crate::Error;

/// What the generator knows about one portable module.
pub(crate) struct Portable {
    /// Newest first. There is at least one.
    pub files: &'static [File],
    /// `None` if the library is the same for every major.
    pub toolkit: Option<&'static Toolkit>,
    /// The release whose API the module has.
    pub base: &'static str,
    /// Each name that is not the base's symbol of that name, with its symbol and revision.
    pub renamed: &'static [(&'static str, &'static str, &'static str)],
    /// The functions of `sys` whose arguments are not their symbol's: variables, variadic and inline functions.
    pub indirect: &'static [&'static str],
    pub newest_pin: &'static &'static str,
    pub choice: Choice,
}

/// One of the library's file names.
pub(crate) struct File {
    pub library: &'static Library,
    /// The toolkit's majors that have it. Empty for a library with versions of its own.
    pub majors: &'static [u32],
    /// Symbols that no release of this file declares, and so may export with any signature.
    pub lacks: &'static [&'static str],
}

/// The file that is in use.
pub(crate) struct Choice {
    searcher: Searcher,
    file: OnceLock<&'static File>,
    /// The releases that the file is treated as, once an attribute has asked.
    #[cfg(feature = "_handles")]
    releases: OnceLock<Vec<&'static str>>,
}

impl Choice {
    pub const fn new() -> Self {
        Self {
            searcher: Searcher::new(),
            file: OnceLock::new(),
            #[cfg(feature = "_handles")]
            releases: OnceLock::new(),
        }
    }
}

impl Portable {
    pub fn path(&self) -> crate::Result<PathBuf> {
        self.file()?.library.path()
    }

    pub fn version(&self) -> crate::Result<Version> {
        self.file()?.library.version()
    }

    /// What a call of the `sys` function of this name would go to.
    pub fn bind_by_name(&'static self, function: &str) -> Result<NonNull<c_void>, LoadError> {
        // A binary whose calls are all optional has this record too.
        black_box(self.newest_pin);
        match self.renamed.iter().find(|(name, ..)| *name == function) {
            Some((_, symbol, revision)) => self.bind(symbol, revision, None),
            None => self.bind(function, self.base, None),
        }
    }

    /// The same, for a caller that passes that function's arguments to the address.
    pub fn bind_to_call(&'static self, function: &str) -> Result<NonNull<c_void>, LoadError> {
        if self.indirect.contains(&function) {
            let message = format!("{function} can only be called through `sys`");
            return Err(LoadError::new(
                LoadErrorKind::Incompatible,
                self.files[0].library.about.name,
                None,
                message,
            ));
        }
        self.bind_by_name(function)
    }

    /// # Safety
    ///
    /// The file is a build of this library.
    pub unsafe fn load_from(&self, path: &Path) -> crate::Result<()> {
        let is_named = |file: &&File| patterns::is_named(path, &file.library.about.names());
        let named = self.files.iter().find(|file| opening::is_build_of(&file.library.about, path));
        let file = self
            .choice
            .file
            .get()
            .copied()
            .or(named)
            .or(self.files.iter().find(is_named))
            .unwrap_or(&self.files[0]);
        let major = self.toolkit.and_then(|toolkit| Some((toolkit, self.major_of(toolkit, file, path)?)));
        if let Some((toolkit, major)) = major
            && toolkit.chosen().is_some_and(|chosen| chosen != major)
        {
            let reason = format!("{} is of major {major}. {}", path.display(), toolkit.describe_choice());
            return Err(Error::rejected("load_from", reason));
        }
        // SAFETY: the caller's promise.
        unsafe { file.library.load_from(path) }?;
        if let Some((toolkit, major)) = major {
            toolkit.settle(major, "the program named one of its files");
        }
        self.choice.file.get_or_init(|| file);
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Library::assume_compatible`].
    pub unsafe fn assume_compatible(&self, like: &str) -> crate::Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.file()?.library.assume_compatible(like) }
    }

    pub fn has_field(&self, record: &str, field: &str) -> crate::Result<bool> {
        self.file()?.library.has_field(record, field)
    }

    /// Loads the library if need be.
    fn file(&self) -> Result<&'static File, LoadError> {
        if let Some(file) = self.choice.file.get() {
            return Ok(file);
        }
        let _forks_wait = system::delay_forks();
        let file = self.choice.searcher.paced(|| self.load())?;
        Ok(self.choice.file.get_or_init(|| file))
    }

    fn load(&self) -> Result<&'static File, LoadError> {
        let about = &self.files[0].library.about;
        let not_found =
            |message: String| LoadError::new(LoadErrorKind::LibraryNotFound, about.name, None, message);
        let chosen = match self.toolkit {
            Some(toolkit) => toolkit
                .choose(self.loaded_majors(toolkit), || self.installed_majors(toolkit))
                .map_err(not_found)?
                .zip(Some(toolkit)),
            None => None,
        };
        let mut files: Vec<&'static File> = self
            .files
            .iter()
            .filter(|file| chosen.is_none_or(|(major, _)| self.serves(file, major)))
            .collect();
        files.sort_by_key(|file| file.library.path_in_process().is_none());

        let mut failures: Vec<String> = Vec::new();
        for file in files {
            match file.library.load_for(chosen.map(|(major, toolkit)| (toolkit.majors, major))) {
                Ok(_) => return Ok(file),
                Err(error) => failures.push(error.to_string()),
            }
        }
        if failures.is_empty() {
            failures.push(format!("cannot load {}: that major has none", about.name));
        }
        failures.extend(chosen.map(|(_, toolkit)| toolkit.describe_choice()));
        Err(not_found(failures.join("\n")))
    }

    fn serves(&self, file: &File, major: u32) -> bool {
        self.files.len() == 1 || file.majors.is_empty() || file.majors.contains(&major)
    }

    fn major_of(&self, toolkit: &Toolkit, file: &File, path: &Path) -> Option<u32> {
        match file.majors {
            [only] if self.files.len() > 1 => Some(*only),
            _ => majors::of(toolkit.majors, path).filter(|major| self.serves(file, *major)),
        }
    }

    /// Those of this library's files that are in the process, even if other majors share their name.
    fn loaded_majors(&self, toolkit: &Toolkit) -> Vec<u32> {
        self.files
            .iter()
            .filter_map(|file| self.major_of(toolkit, file, &file.library.path_in_process()?))
            .collect()
    }

    /// The majors for which a variable names a file of this library, or else one is found. None is loaded to tell.
    fn installed_majors(&self, toolkit: &Toolkit) -> Vec<u32> {
        let is_named =
            |file: &&File| matches!(file.library.about.variables, [own, _] if variable(own).is_some());
        let mut majors: Vec<u32> =
            self.files.iter().filter(is_named).flat_map(|file| file.majors).copied().collect();
        if majors.is_empty() {
            for file in self.files {
                let paths = search::candidates(&file.library.about);
                majors.extend(paths.iter().filter_map(|path| self.major_of(toolkit, file, path)));
            }
        }
        majors
    }
}

impl Provider for Portable {
    fn bind(
        &'static self,
        symbol: &str,
        revision: &str,
        since: Option<&str>,
    ) -> Result<NonNull<c_void>, LoadError> {
        let File { library, lacks, .. } = self.file()?;
        if lacks.contains(&symbol) {
            return Err(library.symbol_not_found(library.load()?, since));
        }
        library.address(symbol, revision, since, true)
    }
}
