//! NVIDIA's own driver libraries. They load without a GPU, but cannot start.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::{run, target_folder, write};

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

/// NVML 535, from Debian's non-free packages. apt gets lists of its own, so the system stays as it is.
pub fn nvml() -> PathBuf {
    let folder = target_folder().join("tmp/debian-nvml");
    let library = folder
        .join(format!("root/usr/lib/{}-linux-gnu/nvidia/current/libnvidia-ml.so.1", std::env::consts::ARCH));
    if library.exists() {
        return library;
    }
    let list = ["indextargets", "--no-release-info", "--format", "$(REPO_URI)", "Release: bookworm"];
    let mirrors = run(Command::new("apt-get").args(list)).expect(0).stdout;
    let mirror = mirrors.lines().find(|mirror| mirror.ends_with("/debian/")).expect("apt knows no Debian 12");
    write(folder.join("sources.list"), format!("deb {mirror} bookworm non-free\n"));
    fs::create_dir_all(folder.join("lists/partial")).unwrap();
    for arguments in [&["update"][..], &["download", "libnvidia-ml1"]] {
        let mut apt = Command::new("apt-get");
        for (option, path) in [
            ("Etc::SourceList", "sources.list"),
            ("Etc::SourceParts", "none"),
            ("State::Lists", "lists"),
            ("Cache", ""),
        ] {
            apt.arg("-o").arg(format!("Dir::{option}={}", folder.join(path).display()));
        }
        run(apt.args(arguments).current_dir(&folder)).expect(0);
    }
    let mut files = fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path());
    let package = files.find(|file| file.extension().is_some_and(|ending| ending == "deb")).unwrap();
    run(Command::new("dpkg-deb").arg("--extract").arg(package).arg(folder.join("root"))).expect(0);
    library
}
