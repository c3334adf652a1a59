//! NVIDIA's own NVML 535, from Debian's non-free packages. It loads without a driver, but cannot start.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cybind_cuda::v13_5::nvml::{self, sys};
use test_support::cufile::Process;
use test_support::{run, write};

use crate::GPU;

/// Unpacks the package into the target folder, with lists of its own, so the system stays as it is.
fn library() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("debian-nvml");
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

#[test]
#[ignore = "needs Debian 12's apt"]
fn the_real_nvml_535_is_identified_before_init() {
    let library = library();
    Process::new("13.4").env("CYBIND_NVML_PATH", &library).run(|_| {
        // The file is libnvidia-ml.so.535.261.03, or a later one.
        let file = fs::canonicalize(&library).unwrap();
        let driver = file.to_str().unwrap().split(".so.").last().unwrap().replace(".0", ".");
        assert!(driver.starts_with("535."), "{driver}");
        assert!(nvml::loaded_version().is_err(), "NVML tells CUDA's version only after `init`");
        let error = unsafe { nvml::device_get_platform_info(GPU) }.unwrap_err().to_string();
        assert!(error.contains(&format!("is version 12.{driver}")), "{error}");

        // On a driver that could not be identified, the bindings would refuse this id without a call.
        let mut value = sys::nvmlFieldValue_t {
            fieldId: sys::NVML_FI_PWR_SMOOTHING_ENABLED as u32,
            ..Default::default()
        };
        assert_eq!(
            unsafe { sys::nvmlDeviceGetFieldValues(GPU, 1, &mut value) },
            sys::NVML_ERROR_UNINITIALIZED
        );

        for legacy in ["nvmlInit_v1", "nvmlDeviceGetPciInfo_v2", "nvmlDeviceGetComputeRunningProcesses_v2"] {
            assert!(nvml::is_available(legacy), "{legacy}");
        }
        // R535 has only the plain symbol.
        let error = unsafe { nvml::device_get_driver_model(GPU) }.unwrap_err();
        assert_eq!(error.code(), Some(sys::NVML_ERROR_UNINITIALIZED.0), "{error}");
    });
}
