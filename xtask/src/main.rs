//! `cargo xtask`: the generator, pointed at this repository.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

use cybind_rs::{Assets, Front};

fn main() -> ExitCode {
    let front = Front::new("cargo xtask", repository(), Assets::folder(repository()));
    cybind_rs::run(front.with_command(
        "bench",
        "Measure the generator and its crate beside their peers",
        bench,
    ))
}

fn repository() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask)
}

/// The benchmark is a package of its own, so that a first `regenerate` does not wait for it to be built.
fn bench(arguments: Vec<OsString>) -> ExitCode {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.args(["run", "--package", "bench", "--manifest-path"]).arg(repository().join("Cargo.toml"));
    match cargo.arg("--").args(arguments).status() {
        Ok(status) => ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(2)),
        Err(error) => {
            eprintln!("error: cannot run cargo: {error}");
            ExitCode::from(2)
        }
    }
}
