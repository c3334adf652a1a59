//! `cargo xtask`: the generator, pointed at this repository.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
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

/// Cargo does not rebuild this program when a checkout is moved or copied, so the folder that `cargo run` names comes
/// before the one that the program was built in.
fn repository() -> PathBuf {
    let is_run_by_cargo = env::var_os("CARGO_PKG_NAME").is_some_and(|name| name == env!("CARGO_PKG_NAME"));
    let named = env::var_os("CARGO_MANIFEST_DIR").filter(|_| is_run_by_cargo);
    let mut folder = PathBuf::from(named.unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into()));
    folder.pop();
    folder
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
