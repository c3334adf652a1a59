//! Keeps two runs from changing one project at the same time.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::base::error::{Context, Result};
use crate::base::{digest, files};

/// Keeps other runs out of a project until it is dropped or the process dies.
pub struct OutputLock {
    _lock: File,
}

/// Waits until no other run is changing `project`.
pub fn lock_output(project: &Path) -> Result<OutputLock> {
    let other = format!("another run in {}", project.display());
    let lock = open_lock(project).and_then(|file| files::lock(file, other));
    Ok(OutputLock { _lock: lock.context(|| format!("cannot lock {}", project.display()))? })
}

/// Unix can lock the folder itself, so it needs no lock file.
fn open_lock(project: &Path) -> io::Result<File> {
    if cfg!(unix) {
        return File::open(project);
    }
    let name = digest::short(project.canonicalize()?.as_os_str().as_encoded_bytes());
    File::create(std::env::temp_dir().join(format!("cybind-{name}.lock")))
}
