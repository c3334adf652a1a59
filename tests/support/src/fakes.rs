//! Libraries that `cybind fake` builds, with their scripts and logs.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::{child, cybind, run, write};

/// A folder of fakes.
pub struct Fakes(TempDir);

impl Fakes {
    /// `libraries` has commas between the names.
    #[track_caller]
    pub fn build(release: &str, libraries: &str) -> Self {
        Self::build_with(cybind().args(["fake", "--offline", "--ctk", release, "--library", libraries]))
    }

    /// Runs a `fake` command that lacks only `--out`.
    #[track_caller]
    pub fn build_with(command: &mut Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        run(command.arg("--out").arg(folder.path())).expect(0);
        Self(folder)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

/// Makes `command` load the fakes in `libraries`. Its script and a new log are in `folder`.
pub fn configure(command: &mut Command, libraries: &Path, script: impl AsRef<[u8]>, folder: &Path) {
    write(folder.join("script.toml"), script);
    write(folder.join("calls.jsonl"), "");
    command
        .env("LD_LIBRARY_PATH", libraries)
        .env("CYBIND_FAKE_SCRIPT", folder.join("script.toml"))
        .env("CYBIND_FAKE_LOG", folder.join("calls.jsonl"));
}

/// The lines of the log in `folder` that are calls.
pub fn calls(folder: &Path) -> Vec<Value> {
    let log = fs::read_to_string(folder.join("calls.jsonl")).unwrap_or_default();
    let lines =
        log.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}")));
    lines.filter(|line: &Value| line.get("function").is_some()).collect()
}

/// Runs `body` in a process of its own, on the fakes of each pair of a release and its libraries. `body` gets a
/// function that gives the calls so far. See [`child::run`].
#[track_caller]
pub fn with(releases: &[(&str, &str)], script: &str, body: impl FnOnce(&dyn Fn() -> Vec<Value>)) {
    let mut built = None;
    let prepare = |command: &mut Command, folder: &Path| {
        let fakes = built.insert(Fakes::build(releases[0].0, releases[0].1));
        for (release, libraries) in &releases[1..] {
            run(cybind().args(["fake", "--ctk", release, "--library", libraries, "--out"]).arg(fakes.path()))
                .expect(0);
        }
        configure(command, fakes.path(), script, folder);
    };
    child::run(&format!("on the fakes {releases:?}"), prepare, |_| body(&|| calls(Path::new("."))));
}
