//! The files that are refused, and what the errors say.

use std::fs;

use crate::machine::Machine;
use crate::wheels::{CUDA_12, CUDA_13, dll_13, runtime_12};

const VENV: &str = r"VIRTUAL_ENV=C:\venv";
const SITE: &str = r"C:\venv\Lib\site-packages";

/// With no driver, neither of CUDA 13's DLLs reports its version.
#[test]
#[ignore = "needs Wine"]
fn a_dll_of_another_major_is_never_taken() {
    let machine = Machine::new();
    machine.install_as(&CUDA_13, SITE);
    machine.run(&[VENV, "path v12_0::cupti"]).prints(&["path v12_0::cupti fails as LibraryNotFound"]);
    machine.install_as(&CUDA_12, SITE);
    machine.run(&[VENV, "path v12_0::cupti"]).prints(&[r"cuda_cupti\bin\cupti64_2025.2.1.dll"]);

    for (library, dll) in [("cupti", "cupti64_13.dll"), ("runtime", "cudart64_13.dll")] {
        let file = machine.install(&dll_13(dll), r"C:\named");
        let variable = format!("CYBIND_{}_PATH={file}", library.to_uppercase());
        let named = machine.run(&[&variable, &format!("path v12_0::{library}")]);
        named.prints(&["fails as LibraryNotFound", "of another major version"]);
    }
}

#[test]
#[ignore = "needs Wine"]
fn a_missing_driver_is_named() {
    let machine = Machine::new();
    machine.install_as(&CUDA_13, SITE);
    for command in ["pointer-attributes", "runtime-version"] {
        let failure = machine.run(&[VENV, command]);
        failure.prints(&[
            "fails as LibraryNotFound",
            "needs the driver library, nvcuda.dll, which is not installed",
        ]);
    }
    machine.run(&["context"]).prints(&["context fails", "cannot load nvcuda.dll"]);

    machine.stand_in(r"C:\windows\system32\nvcuda.dll", &[]);
    let failure = machine.run(&[VENV, "pointer-attributes"]);
    failure.prints(&["fails as UnknownVersion", "nvcuda.dll, is too old for it or does not work"]);
}

#[test]
#[ignore = "needs Wine"]
fn a_damaged_file_is_explained_and_passed_over() {
    let machine = Machine::new();
    let whole = fs::read(runtime_12()).unwrap();
    // The number at 60 leads to the headers, in which the format follows 24 bytes.
    let format = u32::from_le_bytes(whole[60..64].try_into().unwrap()) as usize + 24;
    let mut of_32_bits = whole.clone();
    of_32_bits[format + 1] = 1;
    let (damaged, sound) = (r"C:\app\cudart64_12.dll", machine.install(&runtime_12(), r"C:\sound"));
    for (bytes, cause) in [
        (&whole[..whole.len() / 2], "the file is cut short"),
        (&whole[..format + 1], "the file is cut short"),
        (&of_32_bits, "it is not a 64-bit DLL"),
        (b"", "it is not a 64-bit DLL"),
    ] {
        machine.write(damaged, bytes);
        let tried = machine.run(&["path v12_0::runtime", r"PATH=C:\sound", "path v12_0::runtime"]);
        tried.prints(&[&format!("{damaged}: {cause}"), &format!("runtime: {sound}")]);
    }
    let folder = machine.run(&[r"CYBIND_RUNTIME_PATH=C:\sound", "path v12_0::runtime"]);
    folder.prints(&["it is a folder, not the library's file"]);
}
