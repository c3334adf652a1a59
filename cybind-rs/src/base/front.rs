//! The two front ends of the generator: the installed `cybind`, and this repository's `cargo xtask`.

use std::path::PathBuf;

use super::assets::Assets;

/// What differs between `cybind` and `cargo xtask`.
#[derive(Debug)]
pub struct Front {
    pub(crate) command: &'static str,
    pub(crate) project: PathBuf,
    pub(crate) assets: Assets,
}

impl Front {
    /// `command` is how users call this front end, and `project` the default for `--project`.
    pub fn new(command: &'static str, project: impl Into<PathBuf>, assets: Assets) -> Self {
        Self { command, project: project.into(), assets }
    }
}
