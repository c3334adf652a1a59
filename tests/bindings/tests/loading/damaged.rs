//! Files on the library path that the system loader crashes on, or passes over without a word.

use std::path::{Path, PathBuf};
use std::{env, fs};

use test_support::write;

use crate::{EXACT, FILE, assert_not_found, bare, fake, fixture, loaded_path, real};

fn cut_short(name: &str) -> PathBuf {
    fixture(name, |path| write(path, &fs::read(real()).unwrap()[..100_000]))
}

fn folder(file: &Path) -> &Path {
    file.parent().unwrap()
}

#[test]
fn a_truncated_library_on_the_library_path_is_refused() {
    let half = cut_short(&format!("half/{FILE}"));
    bare().env("LD_LIBRARY_PATH", folder(&half)).run(|_| {
        // The system loader goes by the value that the program started with.
        crate::set("LD_LIBRARY_PATH", "");
        assert_not_found(&["half/libcudart.so.11.0: the file is cut short"]);
    });
    let both = env::join_paths([folder(&half), folder(&real())]).unwrap();
    bare().env("LD_LIBRARY_PATH", both).run(|_| assert_eq!(loaded_path().unwrap(), real()));
}

#[test]
fn so_is_a_library_that_needs_or_loads_a_truncated_one() {
    let part = fake("needy/libpart.so.1", "int part;", &[]);
    let needy =
        fake(&format!("needy/{FILE}"), "extern int part; int *whole = &part;", &[part.to_str().unwrap()]);
    cut_short("needy/libpart.so.1");
    bare().env("LD_LIBRARY_PATH", folder(&needy)).run(|_| {
        assert_not_found(&["it needs", "needy/libpart.so.1: the file is cut short"]);
    });

    let driver = cut_short("half-driver/libcuda.so.1");
    bare().env("LD_LIBRARY_PATH", folder(&driver)).env(EXACT, real()).env("CYBIND_DRIVER_PATH", "").run(
        |_| {
            assert_not_found(&["it loads", "half-driver/libcuda.so.1: the file is cut short"]);
        },
    );
}

#[test]
fn a_library_of_another_architecture_is_called_that() {
    let foreign = fixture(&format!("foreign/{FILE}"), |path| {
        let mut bytes = fs::read(real()).unwrap();
        bytes[18..20].copy_from_slice(&libc::EM_PPC64.to_le_bytes());
        write(path, bytes);
    });
    let cause = "it is for another architecture (powerpc64), and this program is for ";
    bare()
        .env("LD_LIBRARY_PATH", folder(&foreign))
        .run(|_| assert_not_found(&["foreign/", cause, env::consts::ARCH]));
    bare().env(EXACT, &foreign).run(|_| assert_not_found(&[cause]));
}
