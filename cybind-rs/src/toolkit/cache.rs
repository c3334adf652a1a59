//! The cache folder, which processes share.
//!
//! ```text
//! wheels/{sha256}.whl             downloads
//! toolkits/{patch}-{digest}/      include/, lib/ and SHA256SUMS, unpacked from a pin's wheels
//! pins/                           what patches outside a lock resolved to
//! libclang/                       a libclang, if the machine has none
//! partial/                        work in progress
//! ```
//!
//! Readers take no lock: they check digests, and entries appear by a rename. Writers take turns.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::{env, path};

use tempfile::TempDir;

use super::archive;
use super::lock::{Pin, Wheel};
use super::pip::{self, Download, Refusal};
use crate::error::{Context, Error, Result};
use crate::{console, digest};

const SUMS_FILE: &str = "SHA256SUMS";

pub struct Cache {
    pub root: PathBuf,
    offline: bool,
}

/// The right to change the cache. Never wait for rayon with one: a stolen job may want its own.
pub struct Writer<'a> {
    pub cache: &'a Cache,
    _lock: File,
}

impl Cache {
    pub fn locate(offline: bool) -> Result<Self> {
        let root = match env::var_os("CYBIND_CACHE").filter(|folder| !folder.is_empty()) {
            Some(folder) => path::absolute(folder).context(|| "CYBIND_CACHE is not a usable path")?,
            None => dirs::cache_dir()
                .ok_or_else(|| Error::new("this user has no cache folder").help("name one in CYBIND_CACHE"))?
                .join("cybind"),
        };
        Ok(Self { root, offline })
    }

    pub fn is_offline(&self) -> bool {
        self.offline
    }

    /// Where `pin` is, or would be, unpacked.
    pub fn toolkit(&self, pin: &Pin) -> PathBuf {
        let digests: String = pin.wheels.values().map(|wheel| wheel.sha256.as_str()).collect();
        self.root.join("toolkits").join(format!("{}-{}", pin.patch, digest::short(digests)))
    }

    /// Whether every file unpacked for `pin` is there and unchanged.
    pub fn is_intact(&self, pin: &Pin) -> bool {
        let folder = self.toolkit(pin);
        let holds =
            |line: &str| line.split_once("  ").is_some_and(|(sum, file)| has_digest(&folder.join(file), sum));
        fs::read_to_string(folder.join(SUMS_FILE))
            .is_ok_and(|sums| !sums.is_empty() && sums.lines().all(holds))
    }

    pub fn wheel(&self, sha256: &str) -> PathBuf {
        self.root.join("wheels").join(format!("{sha256}.whl"))
    }

    /// Waits for other writers, and clears what a killed one left.
    pub fn writer(&self) -> Result<Writer<'_>> {
        let lock = || {
            fs::create_dir_all(&self.root)?;
            let lock = File::create(self.root.join("lock"))?;
            if let Err(TryLockError::WouldBlock) = lock.try_lock() {
                console::status("Waiting", "for another download into the cache");
                lock.lock()?;
            }
            // A killed run's pip may still be writing there; a later run gets what is left.
            let _ = fs::remove_dir_all(self.root.join("partial"));
            for folder in ["partial", "wheels", "toolkits", "pins", "libclang"] {
                fs::create_dir_all(self.root.join(folder))?;
            }
            Ok(lock)
        };
        Ok(Writer { cache: self, _lock: self.changing(lock())? })
    }

    /// Explains the failure of a change to the cache.
    pub fn changing<T>(&self, result: std::io::Result<T>) -> Result<T> {
        let explained = result.context(|| format!("cannot write to the cache, {}", self.root.display()));
        explained.map_err(|error| error.help("make room there, or name another folder in CYBIND_CACHE"))
    }
}

impl Writer<'_> {
    pub fn scratch(&self) -> Result<TempDir> {
        self.cache.changing(TempDir::new_in(self.cache.root.join("partial")))
    }

    /// Adds a wheel for each requirement to the cache, and gives them by package.
    pub fn download(
        &self,
        requirements: &[String],
        platforms: &[String],
    ) -> Result<Vec<(String, Wheel)>, Refusal> {
        if requirements.is_empty() {
            return Ok(Vec::new());
        }
        if self.cache.offline {
            let missing =
                format!("the cache, {}, lacks {}", self.cache.root.display(), requirements.join(" "));
            return Err(Error::new(missing).help("run once without --offline").into());
        }
        let scratch = self.scratch()?;
        let keep = |Download { package, version, path }| {
            let sha256 = digest::of_file(&path)?;
            fs::rename(path, self.cache.wheel(&sha256))?;
            Ok((package, Wheel { version, sha256 }))
        };
        let downloads = pip::download(requirements, platforms, scratch.path())?;
        Ok(self.cache.changing(downloads.into_iter().map(keep).collect())?)
    }

    /// Makes sure that the cache holds exactly these wheels, of the thing called `title`.
    pub fn provide<'w>(
        &self,
        title: &str,
        wheels: impl IntoIterator<Item = (&'w String, &'w Wheel)>,
        platforms: &[String],
    ) -> Result<()> {
        let is_missing =
            |(_, wheel): &(_, &Wheel)| !has_digest(&self.cache.wheel(&wheel.sha256), &wheel.sha256);
        let missing: Vec<_> = wheels.into_iter().filter(is_missing).collect();
        if !missing.is_empty() && !self.cache.offline {
            console::status(
                "Downloading",
                format_args!("{title} ({})", console::counted(missing.len(), "wheel")),
            );
        }
        let requirements: Vec<_> =
            missing.iter().map(|(name, wheel)| format!("{name}=={}", wheel.version)).collect();
        let received = self.download(&requirements, platforms)?;
        Error::check_all(missing.into_iter().filter_map(|(name, wheel)| {
            let found = received.iter().find(|(package, _)| package == name);
            let found = found.map_or("nothing", |(_, wheel)| &wheel.sha256);
            let Wheel { version, sha256 } = wheel;
            (found != sha256).then(|| {
                Error::new(format!("{name} {version} has the wrong SHA-256 hash\npinned:     {sha256}\ndownloaded: {found}"))
                    .help("if specs/ctk.lock was edited, restore it; if not, pip's index serves a damaged or different file: try again, or use another index")
            })
        }))
    }

    /// Makes sure that `pin` is unpacked and intact.
    pub fn install(&self, title: &str, pin: &Pin) -> Result<PathBuf> {
        let (cache, folder) = (self.cache, self.cache.toolkit(pin));
        if cache.is_intact(pin) {
            return Ok(folder);
        }
        if folder.exists() {
            console::warning(format_args!("{} is damaged; unpacking it again", folder.display()));
        }
        self.provide(title, &pin.wheels, &pip::header_platforms())?;
        let scratch = self.scratch()?;
        let fresh = scratch.path().join("fresh");
        cache
            .changing(["include", "lib"].iter().try_for_each(|part| fs::create_dir_all(fresh.join(part))))?;
        let mut files = Vec::new();
        for (name, wheel) in &pin.wheels {
            let unpacked = archive::unpack(&cache.wheel(&wheel.sha256), &fresh, place_in_toolkit);
            files.extend(
                unpacked.map_err(|error| error.context(format!("cannot unpack {name} {}", wheel.version)))?,
            );
        }
        let publish = || {
            let line =
                |file: &PathBuf| Ok(format!("{}  {}\n", digest::of_file(&fresh.join(file))?, file.display()));
            fs::write(fresh.join(SUMS_FILE), files.iter().map(line).collect::<std::io::Result<String>>()?)?;
            if folder.exists() {
                fs::rename(&folder, scratch.path().join("damaged"))?;
            }
            fs::rename(&fresh, &folder)
        };
        cache.changing(publish())?;
        Ok(folder)
    }
}

/// Keeps what is below a wheel's `include/` or `lib/`, apart from static libraries and Python files.
fn place_in_toolkit(entry: &Path) -> Option<PathBuf> {
    let place: PathBuf = entry.iter().skip_while(|part| *part != "include" && *part != "lib").collect();
    let unwanted = place.extension().is_some_and(|extension| extension == "a" || extension == "py");
    (place.iter().count() > 1 && !unwanted).then_some(place)
}

fn has_digest(file: &Path, sha256: &str) -> bool {
    digest::of_file(file).is_ok_and(|found| found == sha256)
}
