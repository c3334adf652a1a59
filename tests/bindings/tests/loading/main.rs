//! The search for a library, step by step, and the files that it refuses.
//!
//! Most tests look for the runtime of 11.8, the file least likely to be installed on the machine.

mod damaged;
mod dependencies;
mod environments;
mod forks;
mod naming;

use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Barrier;
use std::time::Duration;
use std::{env, fs, thread};

use cybind_cuda::v11_8::runtime::loaded_path;
use cybind_cuda::{Error, LoadErrorKind, v13_3, v13_4};
use test_support::cufile::{Process, libraries, with_library};
use test_support::{run, write};

const FILE: &str = "libcudart.so.11.0";
const EXACT: &str = "CYBIND_RUNTIME_11_PATH";
const GENERAL: &str = "CYBIND_RUNTIME_PATH";

fn real() -> PathBuf {
    libraries("11.8").join(FILE)
}

/// A process in which no variable leads to the library.
fn bare() -> Process {
    [
        EXACT,
        GENERAL,
        "PYTHONUSERBASE",
        "PYTHONNOUSERSITE",
        "LD_LIBRARY_PATH",
        "CUDA_HOME",
        "CUDA_PATH",
        "VIRTUAL_ENV",
        "PYTHONPATH",
        "CONDA_PREFIX",
        "PYENV_VERSION",
    ]
    .iter()
    .fold(Process::new("11.8"), |process, name| process.env(name, ""))
}

fn set(name: &str, value: impl AsRef<OsStr>) {
    // SAFETY: a body has its process to itself.
    unsafe { env::set_var(name, value) };
}

/// Links `target` into `folder` under the library's name.
fn link(target: &Path, folder: PathBuf) -> PathBuf {
    fs::create_dir_all(&folder).unwrap();
    symlink(target, folder.join(FILE)).unwrap();
    folder.join(FILE)
}

/// Compiles `source` into `<a new folder>/<below>/FILE`.
fn compile(source: &str, below: &str, flags: &[&str]) -> (tempfile::TempDir, PathBuf) {
    let root = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (c_file, library) = (root.path().join(below).join("fake.c"), root.path().join(below).join(FILE));
    write(&c_file, source);
    run(Command::new("gcc").args(["-shared", "-fPIC", "-o"]).args([&library, &c_file]).args(flags)).expect(0);
    (root, library)
}

/// A file of the tests' own that a parent process and its children agree on. `make` gets the path to write.
fn fixture(name: &str, make: impl FnOnce(&Path)) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("loading").join(name);
    if env::var_os("CYBIND_TEST_BODY").is_none() {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        make(&path);
    }
    path
}

/// Compiles `source` into the fixture `name`.
fn fake(name: &str, source: &str, flags: &[&str]) -> PathBuf {
    fixture(name, |library| {
        let c_file = library.with_extension("c");
        write(&c_file, source);
        let soname = format!("-Wl,-soname,{}", library.file_name().unwrap().display());
        run(Command::new("gcc")
            .args(["-shared", "-fPIC", &soname, "-o"])
            .args([library, &c_file])
            .args(flags))
        .expect(0);
    })
}

#[track_caller]
fn assert_not_found(parts: &[&str]) {
    let error = loaded_path().unwrap_err();
    assert!(
        matches!(&error, Error::Load(load) if load.kind() == LoadErrorKind::LibraryNotFound),
        "{error:?}"
    );
    let message = error.to_string();
    let mut rest = message.as_str();
    for part in parts {
        rest = rest
            .split_once(part)
            .unwrap_or_else(|| panic!("`{part}` is not, or not in turn, in: {message}"))
            .1;
    }
}

#[test]
fn the_variable_for_one_major_comes_before_the_general_one() {
    bare().run(|folder| {
        set(GENERAL, link(&real(), folder.join("general")));
        set(EXACT, link(&real(), folder.join("exact")));
        assert_eq!(loaded_path().unwrap(), folder.join("exact").join(FILE));
    });
    bare().env(GENERAL, real()).run(|_| assert_eq!(loaded_path().unwrap(), real()));
}

#[test]
fn a_variable_has_no_fallback() {
    bare().env(GENERAL, "files/absent.so").env("LD_LIBRARY_PATH", libraries("11.8")).run(|_| {
        assert_not_found(&["files/absent.so", GENERAL, "no such file", "unset it", EXACT]);
    });
}

#[test]
fn a_copy_already_loaded_comes_before_the_system_loaders() {
    bare().env("LD_LIBRARY_PATH", libraries("11.8")).run(|folder| {
        let copy = link(&real(), folder.join("copy"));
        let loaded = unsafe { libloading::Library::new(&copy) }.unwrap();
        assert_eq!(loaded_path().unwrap(), copy);
        drop(loaded);
        assert!(fs::read_to_string("/proc/self/maps").unwrap().contains(FILE), "it was unloaded");
    });
}

#[test]
fn the_system_loader_comes_before_the_toolkits_home() {
    bare().env("LD_LIBRARY_PATH", libraries("11.8")).run(|folder| {
        link(&real(), folder.join("lib64"));
        set("CUDA_HOME", folder);
        assert_eq!(loaded_path().unwrap(), real());
    });
}

#[test]
fn homes_and_environments_are_searched_in_order() {
    let steps = [
        ("LD_LIBRARY_PATH", ""),
        ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cuda_runtime/lib"),
        ("PYTHONPATH", "nvidia/cu11/lib"),
        ("CONDA_PREFIX", "lib"),
        ("CUDA_HOME", "lib64"),
        ("CUDA_PATH", "targets/x86_64-linux/lib"),
        ("HOME", ".local/lib/python3.9/site-packages/nvidia/cuda_runtime/lib"),
    ];
    for first in 0..steps.len() {
        bare().run(|folder| {
            steps.iter().for_each(|(name, _)| set(name, folder.join(name)));
            let copies: Vec<PathBuf> = steps[first..]
                .iter()
                .map(|(name, below)| link(&real(), folder.join(name).join(below)))
                .collect();
            assert_eq!(loaded_path().unwrap(), copies[0]);
        });
    }
}

#[test]
fn a_wheel_that_pip_installed_is_found() {
    bare().run(|_| {
        let environment = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        run(Command::new("python3").args(["-m", "venv", "--without-pip"]).arg(environment.path())).expect(0);
        let mut python = Command::new(environment.path().join("bin/python"));
        let site = run(python.args(["-c", "import sysconfig; print(sysconfig.get_path('platlib'))"]))
            .expect(0)
            .stdout;
        let install = ["-m", "pip", "install", "--no-deps", "nvidia-cuda-runtime-cu11==11.8.89", "--target"];
        run(Command::new("python3").args(install).arg(site.trim())).expect(0);

        set("VIRTUAL_ENV", environment.path());
        let found = loaded_path().unwrap();
        assert!(
            found.starts_with(environment.path())
                && found.ends_with(Path::new("cuda_runtime/lib").join(FILE))
        );
    });
}

#[test]
fn a_failure_lists_each_place_and_why() {
    bare().run(|folder| {
        write(folder.join("lib").join(FILE), "a text file");
        set("CUDA_HOME", folder);
        assert_not_found(&[
            FILE,
            EXACT,
            "a copy already loaded: none",
            "the system loader: ",
            "files/lib/libcudart.so.11.0: it is not a 64-bit shared library",
            "CUDA_PATH: not set",
            "VIRTUAL_ENV: not set",
            "CONDA_PREFIX: not set",
            "/usr/local/cuda/lib64: no such file",
        ]);
    });
}

#[test]
fn a_stub_is_refused_without_running_it() {
    bare().run(|folder| {
        let aborts = "#include <stdlib.h>\n__attribute__((constructor)) static void start(void) { abort(); }";
        let (_root, stub) = compile(aborts, "stubs", &["-Wl,-soname,libcudart.so.11.0"]);
        for path in [link(&stub, folder.join("lib")), stub] {
            set(EXACT, path);
            assert_not_found(&["it is a stub"]);
        }
    });
}

#[test]
fn a_stub_on_the_library_path_gives_way_to_the_real_library() {
    let path = env::join_paths([Path::new("files"), &libraries("11.8")]).unwrap();
    bare().env("LD_LIBRARY_PATH", path).run(|folder| {
        let (_root, stub) = compile("int stub;", "stubs", &["-Wl,-soname,libcudart.so.11.0"]);
        link(&stub, folder.to_owned());
        assert_eq!(loaded_path().unwrap(), real());
    });
}

#[test]
fn a_file_that_is_not_the_library_is_refused() {
    bare().run(|folder| {
        write(folder.join("empty"), "");
        write(folder.join("text"), "INPUT(libcudart.so.11.0)\n".repeat(10));
        write(folder.join("half"), &fs::read(real()).unwrap()[..100_000]);
        let no_soname = "int cudaRuntimeGetVersion(int *version) { *version = 12090; return 0; }";
        let (_root, no_soname) = compile(no_soname, "lib", &[]);
        for (path, cause) in [
            (folder.join("empty"), "it is not a 64-bit shared library"),
            (folder.join("text"), "it is not a 64-bit shared library"),
            (folder.join("half"), "the file is cut short"),
            (folder.to_owned(), "it is a folder"),
            (libraries("13.4").join("libcufile.so.0"), "it is libcufile.so.0, not libcudart.so.11.0"),
            (no_soname, "it is version 12.9, and these bindings need major version 11"),
        ] {
            set(EXACT, path);
            assert_not_found(&[cause]);
        }
    });
}

#[test]
fn a_library_that_appears_after_a_failure_is_found_at_once() {
    bare().run(|folder| {
        set("CUDA_HOME", folder);
        assert_not_found(&["CUDA_HOME"]);
        let copy = link(&real(), folder.join("lib"));
        assert_eq!(loaded_path().unwrap(), copy);
    });
}

#[test]
fn a_library_that_appears_after_a_loop_of_failures_is_found() {
    use cybind_cuda::v11_8::runtime::sys;
    bare().run(|folder| {
        set("CUDA_HOME", folder);
        for _ in 0..100_000 {
            assert_eq!(unsafe { sys::cudaGetLastError() }, sys::cudaErrorSharedObjectInitFailed);
        }
        link(&real(), folder.join("lib"));
        while unsafe { sys::cudaGetLastError() } == sys::cudaErrorSharedObjectInitFailed {
            thread::sleep(Duration::from_millis(20));
        }
        assert_eq!(loaded_path().unwrap(), folder.join("lib").join(FILE));
    });
}

#[test]
fn many_threads_make_their_first_call_at_once() {
    with_library("13.4", |_| {
        let start = Barrier::new(64);
        let first_calls = || {
            start.wait();
            // This one goes through an adapter, and fails because the driver is not open.
            let adapted = v13_3::cufile::get_stats_l3().unwrap_err();
            assert!(matches!(adapted, Error::Status { .. }), "{adapted}");
            assert_eq!(v13_4::runtime::runtime_get_version().unwrap(), 13040);
        };
        thread::scope(|scope| (0..64).for_each(|_| _ = scope.spawn(first_calls)));
    });
}

#[test]
fn without_a_driver_a_call_returns_a_failure_status() {
    use v13_4::driver::{self, sys};
    let installed = unsafe { libloading::Library::new("libcuda.so.1") }.is_ok();
    bare().env("CYBIND_DRIVER_PATH", if installed { "files/absent.so" } else { "" }).run(|_| {
        assert_eq!(unsafe { sys::cuInit(0) }, sys::CUDA_ERROR_SHARED_OBJECT_INIT_FAILED);
        assert!(!driver::is_available("cuInit"));
        let Error::Load(error) = driver::device_get_count().unwrap_err() else { panic!("not a load error") };
        assert_eq!((error.library(), error.symbol()), ("driver", Some("cuDeviceGetCount")));
        assert!(error.to_string().contains("libcuda.so.1"), "{error}");
    });
}
