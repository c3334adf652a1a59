//! The command line.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::assets::Assets;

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

/// Runs the command that the process's arguments name.
pub fn run(_front: Front) -> ExitCode {
    ExitCode::from(2)
}
