//! The cache folder, which processes share.
//!
//! ```text
//! headers/{name}-{version}-{digest}/    one wheel's headers
//! wheels/{sha256}.whl                   whole downloads
//! fetched/{patch}-{digest}/             include/ and lib/, unpacked from several wheels
//! resolved/                             what patches outside a lock resolved to
//! symbols/{sha256}-{file}.json          the dynamic symbols of one file of a wheel
//! libclang/                             a libclang, if the machine has none
//! runs/                                 the record of each project's last `regenerate`
//! partial/                              work in progress
//! ```
//!
//! Readers need no lock, because they check digests and each entry appears by one rename. Writers take turns.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, path};

use tempfile::TempDir;

use super::pin::Wheel;
use super::pip::{self, Download, Refusal};
use crate::base::console;
use crate::base::error::{Context, Error, Result};
use crate::base::{digest, files};

pub struct Cache {
    pub root: PathBuf,
    offline: bool,
}

/// The lock that allows changes to the cache. Never wait for rayon while holding one: the waiting thread may
/// run another job that needs the lock too.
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

    pub fn wheel(&self, sha256: &str) -> PathBuf {
        self.root.join("wheels").join(format!("{sha256}.whl"))
    }

    pub fn has_wheel(&self, wheel: &Wheel) -> bool {
        digest::of_file(&self.wheel(&wheel.sha256)).is_ok_and(|found| found == wheel.sha256)
    }

    /// Waits for other writers, and removes what a killed writer left behind.
    pub fn writer(&self) -> Result<Writer<'_>> {
        let lock = || {
            fs::create_dir_all(&self.root)?;
            let lock = files::lock(File::create(self.root.join("lock"))?, "another download into the cache")?;
            // The pip of a killed run may still be writing there. A later run removes what is left.
            let _ = fs::remove_dir_all(self.root.join("partial"));
            for folder in ["partial", "headers", "wheels", "fetched", "resolved", "symbols", "libclang"] {
                fs::create_dir_all(self.root.join(folder))?;
            }
            Ok(lock)
        };
        Ok(Writer { cache: self, _lock: self.explain(lock())? })
    }

    /// Explains the failure of a change to the cache.
    pub fn explain<T>(&self, result: std::io::Result<T>) -> Result<T> {
        let explained = result.context(|| format!("cannot write to the cache, {}", self.root.display()));
        explained.map_err(|error| error.help("make room there, or name another folder in CYBIND_CACHE"))
    }
}

impl Writer<'_> {
    pub fn scratch(&self) -> Result<TempDir> {
        self.cache.explain(TempDir::new_in(self.cache.root.join("partial")))
    }

    /// Downloads a wheel for each requirement into the cache, and returns each with its package's name.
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
        Ok(self.cache.explain(downloads.into_iter().map(keep).collect())?)
    }

    /// Downloads those of `wheels` that the cache lacks, and checks their hashes. `title` names them in
    /// messages.
    pub fn provide<'w>(
        &self,
        title: &str,
        wheels: impl IntoIterator<Item = (&'w String, &'w Wheel)>,
        platforms: &[String],
    ) -> Result<()> {
        let missing: Vec<_> = wheels.into_iter().filter(|(_, wheel)| !self.cache.has_wheel(wheel)).collect();
        if !missing.is_empty() && !self.cache.offline {
            let count = console::counted(missing.len(), "whole wheel");
            console::status("Downloading", format_args!("{title} ({count})"));
        }
        let requirements: Vec<_> =
            missing.iter().map(|(name, wheel)| format!("{name}=={}", wheel.version)).collect();
        let received = self.download(&requirements, platforms)?;
        Error::check_all(missing.into_iter().filter_map(|(name, wheel)| {
            let found = received.iter().find(|(package, _)| package == name);
            wheel.check_hash(name, found.map_or("nothing", |(_, wheel)| &wheel.sha256)).err()
        }))
    }

    /// Puts the folder `fresh` in the place of `folder`, which may hold a damaged one.
    pub fn publish(&self, fresh: &Path, folder: &Path) -> Result<()> {
        if folder.exists() {
            self.cache.explain(fs::rename(folder, self.scratch()?.path().join("damaged")))?;
        }
        self.cache.explain(fs::rename(fresh, folder))
    }
}
