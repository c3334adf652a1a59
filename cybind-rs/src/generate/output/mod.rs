//! Compares what was generated with the project's files, and replaces them. No other module
//! writes into the project.

mod changes;
mod swap;

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

pub use changes::Changes;

use crate::base::console;
use crate::base::error::{Context, Result};
use crate::base::files::Files;

/// Keeps other runs out of a project until it is dropped or the process dies.
pub struct OutputLock {
    _lock: File,
}

/// Waits until no other run is changing `project`.
pub fn lock_output(project: &Path) -> Result<OutputLock> {
    let lock = || {
        let lock = open_lock(project)?;
        // A file system without locks gives another error, and is no reason to stop.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            console::status("Waiting", format_args!("for another run in {}", project.display()));
            lock.lock()?;
        }
        io::Result::Ok(lock)
    };
    Ok(OutputLock { _lock: lock().context(|| format!("cannot lock {}", project.display()))? })
}

/// Where a folder can be locked itself, no lock file is needed.
fn open_lock(project: &Path) -> io::Result<File> {
    if cfg!(unix) {
        return File::open(project);
    }
    let name = crate::base::digest::short(project.canonicalize()?.as_os_str().as_encoded_bytes());
    File::create(std::env::temp_dir().join(format!("cybind-{name}.lock")))
}

/// Gives `project`, which has no `specs/`, its first ones.
pub fn create_specs(project: &Path, specs: Files) -> Result<()> {
    fs::create_dir_all(project).context(|| format!("cannot create {}", project.display()))?;
    write_specs(project, &specs, &lock_output(project)?)
}

/// Replaces files of `specs/`, and leaves `generated/` as it is.
pub fn write_specs(
    project: &Path,
    specs: &BTreeMap<String, impl AsRef<[u8]>>,
    output_lock: &OutputLock,
) -> Result<()> {
    swap::Stage::open(project, output_lock)?.commit(specs, None)
}
