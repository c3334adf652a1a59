//! Python environments that are not active, and the libraries that do not come from one.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;
use std::{env, fs};

use cybind_cuda::v13_4::driver;
use test_support::{run, write};

use crate::{FILE, assert_not_found, bare, fake, link, loaded_path, real, set};

const WHEEL: &str = "lib/python3.12/site-packages/nvidia/cuda_runtime/lib";

#[test]
fn wheels_of_the_user_and_of_the_python_on_the_path_are_found() {
    bare().run(|folder| {
        let copy = link(&real(), folder.join(WHEEL));
        set("PYTHONUSERBASE", folder);
        set("PYTHONNOUSERSITE", "1");
        assert_not_found(&["pip install --user", "the system's Pythons: no such file"]);
        set("PYTHONNOUSERSITE", "");
        assert_eq!(loaded_path().unwrap(), copy);
    });
    bare().run(|folder| {
        let copy = link(&real(), folder.join("lib/python3/dist-packages/nvidia/cuda_runtime/lib"));
        write(folder.join("bin/python3"), "");
        set("PATH", folder.join("bin"));
        assert_eq!(loaded_path().unwrap(), copy);
    });
}

#[test]
fn the_wheels_of_the_python_that_a_version_manager_selects_are_found() {
    // The manager's folder of versions, what selects a version, and the version that is then used.
    for (versions, file, text, expected) in [
        ("versions", "manager/version", "3.9.18\n", "3.9.18"),
        ("versions", "project/.python-version", "3.11\n", "3.11.7"),
        ("installs/python", "project/.tool-versions", "nodejs 22.1.0\npython 3.9.18\n", "3.9.18"),
        // Only installed versions can be selected. With no selection, the newest is taken.
        ("versions", "project/.python-version", "../../project\n", "3.12.1"),
    ] {
        bare().run(|folder| {
            let copy = |version: &str| folder.join("manager").join(versions).join(version).join(WHEEL);
            for version in ["3.9.18", "3.11.7", "3.12.1"] {
                link(&real(), copy(version));
            }
            link(&real(), folder.join("project").join(WHEEL));
            write(folder.join("manager/shims/python3"), "");
            write(folder.join(file), text);
            env::set_current_dir(folder.join("project/lib")).unwrap();
            set("HOME", folder);
            set("PATH", folder.join("manager/shims"));
            assert_eq!(loaded_path().unwrap(), copy(expected).join(FILE));
        });
    }
}

#[test]
fn a_version_managers_wheels_are_found_without_its_shims() {
    for python in [".pyenv/versions/3.12.1", ".local/share/uv/python/cpython-3.12.1", "linked"] {
        bare().run(|folder| {
            let copy = link(&real(), folder.join(python).join(WHEEL));
            write(folder.join("linked/bin/python3.12"), "");
            fs::create_dir(folder.join("bin")).unwrap();
            symlink(folder.join("linked/bin/python3.12"), folder.join("bin/python3")).unwrap();
            set("HOME", folder);
            set("PATH", folder.join("bin"));
            assert_eq!(loaded_path().unwrap(), copy);
        });
    }
}

#[test]
fn the_driver_comes_from_the_system_before_an_environment() {
    let [home, conda] =
        ["home", "conda"].map(|name| fake(&format!("{name}/lib/libcuda.so.1"), "int fake;", &[]));
    let root = |file: &std::path::Path| file.ancestors().nth(2).unwrap().to_owned();
    let process =
        bare().env("CYBIND_DRIVER_PATH", "").env("CUDA_HOME", root(&home)).env("CONDA_PREFIX", root(&conda));
    // A machine may have a driver of its own, which comes before both.
    process.run(|_| assert_ne!(driver::loaded_path().unwrap(), conda));
}

/// The example says which files it refused, and this one is refused wherever it is found.
#[test]
fn the_environment_that_holds_the_program_is_searched() {
    let root = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let is_searched = |name: &str, mark: &str, program: &str, mode: u32| {
        let environment = root.path().join(name);
        write(environment.join(mark), "");
        write(environment.join(WHEEL).join("libcufile.so.0"), "text");
        let program = environment.join(program);
        fs::create_dir_all(program.parent().unwrap()).unwrap();
        if name == "linked" {
            symlink(env!("CARGO_BIN_EXE_cufile_stats"), &program).unwrap();
        } else {
            fs::hard_link(env!("CARGO_BIN_EXE_cufile_stats"), &program).unwrap();
        }
        fs::set_permissions(&environment, fs::Permissions::from_mode(mode)).unwrap();
        let said = run(Command::new(program).env_clear().current_dir(root.path())).expect(1).stderr;
        said.contains(&format!("{name}/{WHEEL}/libcufile.so.0: it is not a 64-bit shared library"))
    };
    assert!(is_searched("venv", "pyvenv.cfg", "bin/program", 0o755));
    assert!(is_searched("linked", "pyvenv.cfg", "bin/program", 0o755));
    assert!(is_searched("conda", "conda-meta/history", "libexec/tool/program", 0o755));
    assert!(is_searched("package", "README", "lib/python3.12/site-packages/tool/program", 0o755));
    assert!(!is_searched("plain", "README", "bin/program", 0o755));
    assert!(!is_searched("shared", "pyvenv.cfg", "bin/program", 0o777));
}
