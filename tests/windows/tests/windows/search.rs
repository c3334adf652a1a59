//! The places where a DLL is looked for, and their order.

use std::fs;

use crate::machine::{HOME, Machine, PROGRAM_FOLDER, WORKING_FOLDER};
use crate::wheels::{BIN_13, CUDA_12, CUDA_13, dll_13, runtime_12};

const RUNTIME: &str = "path v12_0::runtime";
const IN_WHEEL: &str = r"nvidia\cuda_runtime\bin";

/// Each copy is removed once it has been taken, so that the next must be.
#[test]
#[ignore = "needs Wine"]
fn every_place_is_searched_in_its_turn() {
    let machine = Machine::new();
    let (local, roaming) = (format!(r"{HOME}\AppData\Local"), format!(r"{HOME}\AppData\Roaming"));
    let in_python = |prefix: &str| format!(r"{prefix}\Lib\site-packages\{IN_WHEEL}");
    let store = r"Packages\PythonSoftwareFoundation.Python.3.13_qbz5n2kfra8p0\LocalCache\local-packages";
    let folders = [
        PROGRAM_FOLDER.to_owned(),
        r"C:\windows\system32".to_owned(),
        in_python(&format!(r"{HOME}\.venv")),
        format!(r"C:\packages\{IN_WHEEL}"),
        format!(r"{HOME}\conda\bin"),
        format!(r"{HOME}\conda\Library\bin"),
        in_python(&format!(r"{HOME}\conda")),
        r"C:\on the path".to_owned(),
        format!(r"{HOME}\cuda\bin\x64"),
        format!(r"{HOME}\cuda\bin"),
        r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v12.10\bin".to_owned(),
        r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v12.9\bin".to_owned(),
        format!(r"{roaming}\Python\Python313\site-packages\{IN_WHEEL}"),
        in_python(r"C:\python"),
        in_python(r"C:\inactive"),
        in_python(&format!(r"{local}\Programs\Python\Python313")),
        in_python(&format!(r"{local}\Programs\Python\python39")),
        in_python(&format!(r"{local}\Python\pythoncore-3.14-64")),
        in_python(r"C:\Program Files\Python312"),
        format!(r"{local}\{store}\Python313\site-packages\{IN_WHEEL}"),
        in_python(&format!(r"{roaming}\uv\python\cpython-3.13.1-windows-x86_64-none")),
        in_python(&format!(r"{HOME}\.pyenv\pyenv-win\versions\3.12.1")),
    ];
    for file in [r"C:\python\python.exe", r"C:\inactive\Scripts\python.exe", r"C:\inactive\pyvenv.cfg"] {
        machine.write(file, "");
    }
    machine.install(&runtime_12(), WORKING_FOLDER);
    let arguments = [
        &format!(r"VIRTUAL_ENV={HOME}\.venv"),
        r"PYTHONPATH=C:\nothing;C:\packages",
        &format!("CONDA_PREFIX={HOME}/conda/"),
        r#"PATH=;C:\python;"C:\on the path";C:\inactive\Scripts"#,
        &format!(r#"CUDA_PATH="{HOME}\cuda""#),
        RUNTIME,
    ];
    for file in Vec::from_iter(folders.iter().map(|folder| machine.install(&runtime_12(), folder))) {
        machine.run(&arguments).prints(&[&format!("{RUNTIME}: {file}\n")]);
        fs::remove_file(machine.path(&file)).unwrap();
    }
    machine.run(&arguments).prints(&[
        "fails as LibraryNotFound: cannot load cudart64_12.dll. Install it, or set CYBIND_RUNTIME_12_PATH",
        &format!(r"VIRTUAL_ENV ({HOME}\.venv): no such file"),
        "CUDA_HOME: not set",
    ]);
}

#[test]
#[ignore = "needs Wine"]
fn a_program_in_an_environment_needs_no_activation() {
    let machine = Machine::new();
    machine.write(r"C:\venv\pyvenv.cfg", "");
    machine.write(r"C:\conda\conda-meta\history", "");
    let in_venv = machine.install(&runtime_12(), &format!(r"C:\venv\Lib\site-packages\{IN_WHEEL}"));
    let in_conda = machine.install(&runtime_12(), r"C:\conda\Library\bin");
    machine.run_from(r"C:\venv\Scripts", &[RUNTIME]).prints(&[&in_venv]);
    machine.run_from(r"C:\conda\Scripts", &[RUNTIME]).prints(&[&in_conda]);
}

#[test]
#[ignore = "needs Wine"]
fn a_named_or_loaded_file_goes_before_the_search() {
    let machine = Machine::new();
    machine.install(&runtime_12(), PROGRAM_FOLDER);
    let file = machine.install(&runtime_12(), HOME);
    for value in [file.clone(), format!("\"{file}\""), file.replace('\\', "/"), file.replace("C:", "..")] {
        let named =
            machine.run(&[&format!("CYBIND_RUNTIME_PATH={value}"), "path runtime", "runtime-version"]);
        named.prints(&[&format!("path runtime: {file}\n"), "runtime-version: 12.9\n"]);
    }
    for first in [format!("load-runtime {file}"), format!("open {file}")] {
        machine.run(&[&first, RUNTIME]).prints(&[&format!("{RUNTIME}: {file}\n")]);
    }
}

#[test]
#[ignore = "needs Wine"]
fn the_portable_modules_agree_on_a_major() {
    let machine = Machine::new();
    let (venv, site) = (r"VIRTUAL_ENV=C:\venv", r"C:\venv\Lib\site-packages");
    machine.install_as(&CUDA_12, site);
    machine.install_as(&CUDA_13, site);
    machine.run(&[venv, "path runtime"]).prints(&[&format!(r"{site}\{BIN_13}\cudart64_13.dll")]);
    machine.run(&[venv, "CYBIND_CUDA_MAJOR=12", "path runtime", "path nvrtc"]).prints(&[
        &format!(r"path runtime: {site}\{IN_WHEEL}\cudart64_12.dll"),
        "cannot load nvrtc64_120_0.dll",
        "CUDA 12 was chosen for this process",
    ]);

    // What a program ships counts among the majors that are found.
    let shipped = machine.install(&dll_13("cudart64_13.dll"), PROGRAM_FOLDER);
    machine.run(&[&format!(r"PATH={site}\{IN_WHEEL}"), "path runtime"]).prints(&[&shipped]);
}

#[test]
#[ignore = "needs Wine"]
fn a_dll_is_found_under_each_of_its_names() {
    let machine = Machine::new();
    let cupti = CUDA_12.join("nvidia/cuda_cupti/bin/cupti64_2025.2.1.dll");
    let elsewhere = machine.install(&cupti, HOME);
    machine
        .run(&[&format!("open {elsewhere}"), "path v12_0::cupti"])
        .prints(&[&format!("cupti: {elsewhere}")]);

    // This is the name in CUDA 12.1.0, which is not pinned.
    let shipped = [r"C:\app\cupti64_2023.1.0.dll", r"C:\app\cusparseLt_13.dll"];
    machine.install_as(&cupti, shipped[0]);
    machine.stand_in(shipped[1], &[]);
    machine.run(&["path v12_0::cupti", "path cusparselt"]).prints(&shipped);
}
