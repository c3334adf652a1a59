//! Targets that only seem to be free of trouble, or only seem to be in it.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use test_support::{run, write};

use super::{built_on, gcc, register, report};

fn conda(prefix: &Path, packages: &[&str]) {
    let mut micromamba = Command::new("micromamba");
    micromamba.args([
        "create",
        "--yes",
        "--quiet",
        "--override-channels",
        "--channel",
        "conda-forge",
        "--prefix",
    ]);
    run(micromamba.arg(prefix).args(packages)).expect(0);
}

#[test]
fn a_python_module_uses_a_library_however_it_loads_it() {
    for (source, is_related) in [
        ("import ctypes.util\nlib = ctypes.CDLL(ctypes.util.find_library('cudart'))", true),
        ("from .loading import load\nload(\"libnvidia-ml.so.1\").nvmlInit_v2()", true),
        ("from ctypes import cdll as loader\nloader.LoadLibrary('libcuda.so.1').cuInit(0)", true),
        ("NEVER_BUNDLE = ['libcuda.so.1']", false),
        ("import ctypes\n'This is like cuMemAlloc.'", false),
    ] {
        let site = TempDir::new().unwrap();
        write(site.path().join("mine/__init__.py"), source);
        register(site.path(), "mine", "1.0", &[], &["mine/__init__.py"]);
        assert_eq!(report(site.path(), &[]).target()["verdict"] != "unrelated", is_related, "{source}");
    }
}

#[test]
fn a_packed_package_or_image_is_not_known() {
    for name in ["ucx-1.19.0-h0_0.conda", "saved/oci-layout"] {
        let folder = TempDir::new().unwrap();
        write(folder.path().join(name), "packed");
        report(folder.path(), &[]).finds("not_known", &[]).notes("unpack the archive");
    }
}

#[test]
fn the_files_of_one_package_may_leave_a_library_to_the_system_and_an_image_may_not() {
    let folder = TempDir::new().unwrap();
    let source = "#include <cuda_runtime_api.h>\nint main(void) { return cudaDeviceSynchronize(); }";
    let program = built_on("13.4", "libcudart.so.13", &folder.path().join("usr/bin/app"), source);
    assert!(report(folder.path(), &[]).findings().is_empty());
    write(folder.path().join("etc/os-release"), "ID=debian\n");
    report(folder.path(), &[]).finds("hit", &["file-missing"]);
    // CUDA 13 needs 580.65.06, and its branch had earlier drivers.
    assert!(report(&program, &["--driver", "580.10"]).ids().contains(&"driver-too-old"));
    assert!(!report(&program, &["--driver", "580"]).ids().contains(&"driver-too-old"));
}

#[test]
#[ignore = "needs micromamba"]
fn a_real_conda_environment_is_judged_like_one_of_wheels() {
    let folder = TempDir::new().unwrap();
    let prefix = folder.path().join("environment");
    conda(&prefix, &["cuda-cudart", "cuda-cccl_linux-64", "cuda-driver-dev_linux-64", "cuda-version=12.4"]);
    report(&prefix, &["--driver", "470.82.01"]).finds("hit", &["driver-too-old"]);

    // `cudaLibraryUnload` came with 12.8. The toolkit's packages all ask for 12.4, but they move together.
    let newer = test_support::toolkit("12.9").join("lib/libcudart.so.12");
    let arguments = [newer.as_os_str(), "-Wl,-rpath,$ORIGIN/../lib".as_ref()];
    gcc(&prefix.join("bin/app"), "int main(void) { return cudaLibraryUnload(0); }", &arguments);
    assert_eq!(report(&prefix, &[]).0["pins"][0], "cuda-cudart>=12.8,<12.10");

    // The stub answers every call with `CUDA_ERROR_STUB_LIBRARY`.
    let (stub, bundle) =
        (prefix.join("targets/x86_64-linux/lib/stubs/libcuda.so"), folder.path().join("bundle"));
    write(bundle.join("lib/libcuda.so.1"), std::fs::read(&stub).unwrap());
    let program = gcc(
        &bundle.join("bin/app"),
        "int main(void) { return cuInit(0); }",
        &[stub.as_os_str(), arguments[1]],
    );
    assert_eq!(run(&mut Command::new(&program)).code, Some(34));
    report(&bundle, &["--driver", "580.82.07"]).finds("hit", &["stub-library"]);
}
