//! `cargo xtask`: the generator, pointed at this repository.

mod bench;

use std::path::Path;
use std::process::ExitCode;

use cybind_rs::{Assets, Front};

/// As in `cybind`.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    let repository = xtask.parent().unwrap_or(xtask);
    if std::env::args_os().nth(1).is_some_and(|command| command == "bench") {
        return bench::run(repository);
    }
    cybind_rs::run(Front::new("cargo xtask", repository, Assets::folder(repository)))
}
