//! Compares what was generated with the project's files, and replaces them. No other module
//! writes into the project.

mod changes;
mod lock;
mod swap;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

pub use changes::{Changes, text_of};
pub use lock::{OutputLock, lock_output};

use crate::base::error::{Context, Result};
use crate::base::files::Files;

/// Gives `project`, which has no `specs/`, its first ones.
pub fn create_specs(project: &Path, specs: Files) -> Result<()> {
    fs::create_dir_all(project).context(|| format!("cannot create {}", project.display()))?;
    write_specs(project, &specs, &lock_output(project)?)
}

/// Replaces files of `specs/`, and leaves `generated/` as it is.
pub fn write_specs(root: &Path, specs: &BTreeMap<String, impl AsRef<[u8]>>, lock: &OutputLock) -> Result<()> {
    swap::Stage::open(root, lock)?.commit(specs, None)
}
