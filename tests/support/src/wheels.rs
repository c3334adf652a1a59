//! The headers and libraries of the wheels that a plain `fetch` leaves out.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, os};

use crate::specs::{PORTABLE_BASE, SPECS, Spec, spec};
use crate::{child, cybind, fetched, run};

/// The include folders of each of `releases`, the library's own first. No library is downloaded.
pub fn headers(library: &str, releases: &[&str]) -> Vec<Vec<PathBuf>> {
    let mut fetch = cybind();
    fetch.args(["fetch", "--headers-only", "--library", library]);
    let lines = run(fetch.args(releases.iter().flat_map(|release| ["--ctk", release]))).expect(0).stdout;
    lines.lines().map(|line| env::split_paths(line).collect()).collect()
}

/// A folder with the `include/` and `lib/` of `library`, and of the libraries that it needs.
pub fn whole(library: &str, release: &str) -> PathBuf {
    // From the portable base on, a toolkit's libraries are all tested and need one another, so they are unpacked once, together.
    let is_together =
        |spec: &Spec| !spec.has_own_series() && [PORTABLE_BASE, spec.newest()].contains(&release);
    let together = Vec::from_iter(SPECS.iter().filter(|spec| is_together(spec)).map(|spec| &*spec.name));
    let libraries = if is_together(spec(library)) { together.join(",") } else { library.to_owned() };
    fetched(&["--library", &libraries, "--ctk", release])
}

/// Makes `venv` a Python environment that has `library`, and gives `command` no other way to it.
#[cfg(unix)]
pub fn activate(command: &mut Command, venv: &Path, library: &str, release: &str) {
    // From CUDA 13 the toolkit's wheels share a folder. Before, each has its own.
    let major = crate::specs::numbers(release)[0];
    let is_shared = !spec(library).has_own_series() && major >= 13;
    let package = if is_shared { format!("cu{major}") } else { library.to_owned() };
    let packages = venv.join("lib/python3.12/site-packages/nvidia");
    std::fs::create_dir_all(&packages).unwrap();
    os::unix::fs::symlink(whole(library, release), packages.join(package)).unwrap();
    command.env_clear().env("VIRTUAL_ENV", venv);
}

/// Runs `body` in a new process, in a Python environment that has `library`. See [`child::run`].
#[cfg(unix)]
#[track_caller]
pub fn in_venv(library: &str, release: &str, body: impl FnOnce()) {
    let configure =
        |command: &mut Command, folder: &Path| activate(command, &folder.join("venv"), library, release);
    child::run(&format!("with {library} {release}"), configure, |_| body());
}
