//! NVIDIA's own driver libraries. They load without a GPU, but cannot start.

use std::path::PathBuf;
use std::process::Command;

use crate::{run, target_folder};

/// libcuda 595, from conda-forge.
pub fn libcuda() -> PathBuf {
    let prefix = target_folder().join("tmp/cuda-compat");
    let library = prefix.join("cuda-compat/libcuda.so.1");
    if !library.exists() {
        let mut micromamba = Command::new("micromamba");
        micromamba.args([
            "create",
            "--yes",
            "--quiet",
            "--no-deps",
            "--override-channels",
            "--channel",
            "conda-forge",
        ]);
        run(micromamba.arg("cuda-compat-impl=595.45.04").arg("--prefix").arg(&prefix)).expect(0);
    }
    library
}
