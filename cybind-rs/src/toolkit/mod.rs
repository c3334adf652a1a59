//! Pins, downloads, verifies and caches toolkits and libclang. No other module downloads.

mod archive;
mod cache;
mod headers;
mod libclang;
mod lock;
mod pip;
mod resolve;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;

pub use headers::include_folder;
pub use libclang::with_libclang;
pub use lock::{LOCK_FILE, Lock, Pin};

use self::cache::Cache;
use crate::error::{Error, Result};
use crate::release::Release;
use crate::spec::{LibrarySpec, Specs};

/// How many pips run at once.
const DOWNLOADS: usize = 4;

/// The releases that a project's specs take from wheels.
pub struct Toolkits<'a> {
    specs: &'a Specs,
    cache: Cache,
}

impl<'a> Toolkits<'a> {
    pub fn new(specs: &'a Specs, offline: bool) -> Result<Self> {
        Ok(Self { specs, cache: Cache::locate(offline)? })
    }

    /// The libraries that `pin` has.
    pub fn libraries(&self, pin: &Pin) -> Vec<&'a LibrarySpec> {
        let release = pin.patch.without_patch();
        let is_there = |library: &&LibrarySpec| {
            library.is_in(release) && !library.packages(release).any(|package| pin.lacks.contains(package))
        };
        self.specs.libraries.iter().filter(is_there).collect()
    }

    /// A folder with the `include/` and `lib/` of `pin`, every file of it verified.
    pub fn fetch(&self, pin: &Pin) -> Result<PathBuf> {
        if self.cache.is_intact(pin) {
            return Ok(self.cache.toolkit(pin));
        }
        self.cache.writer()?.install(&self.title(pin.patch), pin)
    }

    /// Where the headers of `pin` are once [`Self::provide_headers`] has run.
    pub fn include(&self, pin: &Pin) -> PathBuf {
        self.cache.toolkit(pin).join("include")
    }

    /// Whether the cache holds the headers of `pin`, unchanged.
    pub fn has_headers(&self, pin: &Pin) -> bool {
        headers::differences(&self.include(pin), pin).is_empty()
    }

    /// Downloads or mends the headers of `pins`.
    pub fn provide_headers(&self, pins: &[&Pin]) -> Result<()> {
        if pins.is_empty() {
            return Ok(());
        }
        let writer = self.cache.writer()?;
        let waiting = Mutex::new(pins.iter());
        let next = || waiting.lock().ok()?.next();
        let work = || {
            while let Some(pin) = next() {
                let installed = writer.install(&self.title(pin.patch), pin);
                // What stops one download mostly stops all, so do not wait for the rest to fail.
                let folder = installed.inspect_err(|_| while next().is_some() {})?;
                self.verify(&folder, pin)
                    .map_err(|error| error.help(format!("restore specs/{LOCK_FILE}")))?;
            }
            Ok(())
        };
        thread::scope(|scope| {
            let workers: Vec<_> = (0..DOWNLOADS.min(pins.len())).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    /// The include folder of the toolkit in `folder`, if its headers are those of `pin`.
    pub fn verify(&self, folder: &Path, pin: &Pin) -> Result<PathBuf> {
        let include = include_folder(folder, pin.headers.keys());
        let differences = headers::differences(&include, pin);
        if differences.is_empty() {
            return Ok(include);
        }
        let (shown, rest) = differences.split_at(differences.len().min(4));
        let more = if rest.is_empty() { String::new() } else { format!(", and {} more", rest.len()) };
        let title = self.title(pin.patch);
        Err(Error::new(format!(
            "{} does not hold the headers of {title}: {}{more}",
            include.display(),
            shown.join(", ")
        )))
    }

    /// `CUDA 13.4.3`
    fn title(&self, release: Release) -> String {
        format!("{} {release}", self.specs.project.krate.product)
    }
}
