//! NVIDIA's wheels for Windows, in the versions that the lock pins.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use test_support::{repository, run};
use toml::Table;

use crate::toolchain;

/// A `site-packages` of CUDA 13.5, and the folder of its DLLs.
pub static CUDA_13: LazyLock<PathBuf> = LazyLock::new(|| {
    install("13.5", &["nvidia-cuda-cupti", "nvidia-cuda-nvrtc", "nvidia-cuda-runtime", "nvidia-nvjitlink"])
});
pub const BIN_13: &str = r"nvidia\cu13\bin\x86_64";

/// A `site-packages` of CUDA 12.9, in which each wheel has a folder of its own.
pub static CUDA_12: LazyLock<PathBuf> =
    LazyLock::new(|| install("12.9", &["nvidia-cuda-cupti-cu12", "nvidia-cuda-runtime-cu12"]));

pub fn runtime_12() -> PathBuf {
    CUDA_12.join("nvidia/cuda_runtime/bin/cudart64_12.dll")
}

pub fn dll_13(name: &str) -> PathBuf {
    CUDA_13.join(BIN_13.replace('\\', "/")).join(name)
}

fn install(release: &str, wheels: &[&str]) -> PathBuf {
    let lock: Table = fs::read_to_string(repository().join("specs/ctk.lock")).unwrap().parse().unwrap();
    let version = |wheel: &str| lock["release"][release]["wheels"][wheel]["version"].as_str().unwrap();
    let pins = Vec::from_iter(wheels.iter().map(|wheel| format!("{wheel}=={}", version(wheel))));
    let site = toolchain::folder().join("wheels").join(pins.join(","));
    let _lock = toolchain::lock(release);
    if !site.exists() {
        fs::create_dir_all(site.parent().unwrap()).unwrap();
        let partial = tempfile::tempdir_in(site.parent().unwrap()).unwrap();
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--platform=win_amd64", "--only-binary=:all:", "--no-deps"]);
        pip.args(["--no-compile", "--no-cache-dir", "--target"]).arg(partial.path().join("site")).args(&pins);
        run(pip.env("TMPDIR", partial.path())).expect(0);
        fs::rename(partial.path().join("site"), &site).unwrap();
    }
    site
}
