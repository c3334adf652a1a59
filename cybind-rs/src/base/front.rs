//! The two front ends of the generator: the installed `cybind`, and this repository's `cargo xtask`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use super::assets::Assets;

/// What differs between `cybind` and `cargo xtask`.
#[derive(Debug)]
pub struct Front {
    pub(crate) command: &'static str,
    pub(crate) project: PathBuf,
    pub(crate) assets: Assets,
    pub(crate) own_commands: Vec<OwnCommand>,
}

/// A command that only one front end has.
#[derive(Debug)]
pub(crate) struct OwnCommand {
    pub name: &'static str,
    pub about: &'static str,
    pub run: fn(Vec<OsString>) -> ExitCode,
}

impl Front {
    /// `command` is how users call this front end, and `project` the default for `--project`.
    pub fn new(command: &'static str, project: impl Into<PathBuf>, assets: Assets) -> Self {
        Self { command, project: project.into(), assets, own_commands: Vec::new() }
    }

    /// Adds a command to the help. `run` gets all the arguments that follow the command's name.
    pub fn with_command(
        mut self,
        name: &'static str,
        about: &'static str,
        run: fn(Vec<OsString>) -> ExitCode,
    ) -> Self {
        self.own_commands.push(OwnCommand { name, about, run });
        self
    }
}
