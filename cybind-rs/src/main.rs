//! The installable `cybind` command, which carries its templates, and the CUDA specs with their snapshots.

use std::process::ExitCode;

use cybind_rs::{Assets, Front};
use include_dir::{Dir, DirEntry, include_dir};

/// A quarter of a regeneration is spent in the system's allocator otherwise.
#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates");
static SPECS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/specs");
static SNAPSHOTS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/abi");

fn collect(folder: &str, dir: &Dir<'static>, files: &mut Vec<(String, &'static [u8])>) {
    for entry in dir.entries() {
        match entry {
            DirEntry::Dir(inner) => collect(folder, inner, files),
            DirEntry::File(file) => {
                files.push((format!("{folder}/{}", file.path().display()), file.contents()));
            }
        }
    }
}

fn main() -> ExitCode {
    let mut files = Vec::new();
    collect("templates", &TEMPLATES, &mut files);
    collect("specs", &SPECS, &mut files);
    collect("generated/abi", &SNAPSHOTS, &mut files);
    cybind_rs::run(Front::new("cybind", ".", Assets::embedded(files)))
}
