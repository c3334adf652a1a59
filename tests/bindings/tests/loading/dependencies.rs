//! Which copy of a dependency a library gets, when the library path has one too.

use std::path::{Path, PathBuf};

use cybind_cuda::v11_8::runtime::{loaded_version, runtime_get_version};
use cybind_cuda::{Error, LoadErrorKind, v13_4};
use test_support::cufile::Process;
use test_support::write;

use crate::{EXACT, FILE, assert_not_found, bare, fake, fixture, real};

/// Its name begins with the library's, so it is one of the library's own parts.
const PART: &str = "libcudart_ops.so.11";
const OTHER: &str = "libother.so.1";

/// A Python environment whose library needs the file `needed`, and reports that file's `number` as its version.
fn environment(test: &str, needed: &str) -> Process {
    let wheels = format!("{test}/venv/lib/python3.12/site-packages/nvidia");
    let wheel = if needed == PART { "cuda_runtime" } else { "other" };
    let own = fake(&format!("{wheels}/{wheel}/lib/{needed}"), "int number = 11080;", &[]);
    let source =
        "extern int number; int cudaRuntimeGetVersion(int *version) { *version = number; return 0; }";
    let flags = [own.to_str().unwrap(), "-Wl,--enable-new-dtags,-rpath,$ORIGIN:$ORIGIN/../../other/lib"];
    let library = fake(&format!("{wheels}/cuda_runtime/lib/{FILE}"), source, &flags);
    bare().env("VIRTUAL_ENV", library.ancestors().nth(7).unwrap())
}

fn folder(file: &Path) -> PathBuf {
    file.parent().unwrap().to_owned()
}

#[test]
fn a_dependency_comes_from_the_library_path_only_if_that_copy_can_serve() {
    let fit = fake(&format!("serve/fit/{OTHER}"), "int number = 11081;", &[]);
    let old = fake(&format!("serve/old/{OTHER}"), "int older_number;", &[]);
    let stub = fake(&format!("serve/stubs/{OTHER}"), "int number;", &[]);
    let half =
        fixture(&format!("serve/half/{OTHER}"), |path| write(path, &std::fs::read(&fit).unwrap()[..2000]));
    for (copy, expected) in [(&fit, 11081), (&old, 11080), (&stub, 11080), (&half, 11080)] {
        let process = environment("serve", OTHER).env("LD_LIBRARY_PATH", folder(copy));
        process.run(|_| assert_eq!(runtime_get_version().unwrap(), expected));
    }
}

#[test]
fn a_part_always_comes_from_the_librarys_own_folder() {
    let other_build = fake(&format!("part/other/{PART}"), "int number = 11081;", &[]);
    let process = environment("part", PART).env("LD_LIBRARY_PATH", folder(&other_build));
    process.run(|_| assert_eq!(runtime_get_version().unwrap(), 11080));
}

#[test]
fn an_unfit_copy_that_is_already_loaded_is_named() {
    for (needed, source) in [(OTHER, "int older_number;"), (PART, "int number = 1, more[9000] = {1};")] {
        let unfit = fake(&format!("loaded/unfit/{needed}"), source, &[]);
        environment("loaded", needed).env("LD_PRELOAD", &unfit).run(|_| {
            assert_not_found(&["Every copy was refused", "has already loaded", unfit.to_str().unwrap()]);
        });
    }
}

/// The runtime of 11.8 asks the driver for help with its own version.
#[test]
fn a_version_that_cannot_be_read_is_put_down_to_the_driver() {
    let failure = || match loaded_version() {
        Err(Error::Load(error)) => (error.kind(), error.to_string()),
        other => panic!("{other:?}"),
    };
    let empty = fake("version/libcuda.so.1", "int nothing;", &[]);
    bare().env(EXACT, real()).env("CYBIND_DRIVER_PATH", &empty).run(|_| {
        let (kind, message) = failure();
        assert_eq!(kind, LoadErrorKind::UnknownVersion);
        assert!(message.contains("libcuda.so.1, is too old for it or does not work"), "{message}");
    });
    bare().env(EXACT, real()).env("CYBIND_DRIVER_PATH", "").run(|_| {
        // A machine that has a driver cannot show this.
        if v13_4::driver::loaded_path().is_err() {
            let (kind, message) = failure();
            assert_eq!(kind, LoadErrorKind::LibraryNotFound);
            assert!(
                message.contains("needs the driver library, libcuda.so.1, which is not installed"),
                "{message}"
            );
        }
    });
}
