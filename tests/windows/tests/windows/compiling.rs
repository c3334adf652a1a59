//! `cybind-gpu` on NVIDIA's compilers.

use std::fs;
use std::process::Command;

use test_support::run;

use crate::machine::{HOME, Machine, WORKING_FOLDER};
use crate::wheels::{BIN_13, CUDA_13, dll_13};

/// The header is in the runtime's wheel.
const KERNEL: &str = r#"
#include <math_constants.h>
extern "C" __global__ void area(float *x) { x[threadIdx.x] *= CUDART_PI_F; }
"#;

/// Checks with binutils that the program made GPU code with the function `kernel`.
#[track_caller]
fn assert_made(machine: &Machine, kernel: &str) -> Vec<u8> {
    let cubin = machine.path(&format!(r"{WORKING_FOLDER}\kernel.cubin"));
    let listing = run(Command::new("readelf").args(["--wide", "--file-header", "--sections"]).arg(&cubin));
    listing.prints(&["NVIDIA CUDA architecture", &format!(".text.{kernel}")]);
    let bytes = fs::read(&cubin).unwrap();
    fs::remove_file(cubin).unwrap();
    bytes
}

/// A machine whose user has a virtual environment, and the argument that activates it.
fn with_venv() -> (Machine, String) {
    let machine = Machine::new();
    machine.install_as(&CUDA_13, &format!(r"{HOME}\.venv\Lib\site-packages"));
    (machine, format!(r"VIRTUAL_ENV={HOME}\.venv"))
}

#[test]
#[ignore = "needs Wine"]
fn two_sources_are_compiled_and_linked() {
    let (machine, venv) = with_venv();
    let caller =
        r#"__device__ float twice(float); extern "C" __global__ void scale(float *x) { *x = twice(*x); }"#;
    machine.write(r"C:\work\caller.cu", caller);
    machine.write(r"C:\work\callee.cu", "__device__ float twice(float x) { return 2 * x; }");
    machine.run(&[&venv, "link caller.cu callee.cu", "link caller.cu", "path nvjitlink"]).prints(&[
        "link caller.cu callee.cu: Cubin",
        "link caller.cu fails: the images do not link",
        "twice",
        &format!(r"path nvjitlink: {HOME}\.venv\Lib\site-packages\{BIN_13}\nvJitLink_130_0.dll"),
    ]);
    assert_made(&machine, "scale");
}

#[test]
#[ignore = "needs Wine"]
fn headers_are_found_and_the_cache_follows_them() {
    let (machine, venv) = with_venv();
    let (source, header) = (format!(r"{HOME}\src\kernel.cu"), format!(r"{HOME}\src\name.h"));
    machine.write(&source, format!("#include \"name.h\"\n{KERNEL}"));
    let compiled = |name: &str| {
        machine.write(&header, format!("#define area {name}"));
        let cache = format!(r"CYBIND_CACHE={HOME}\cache");
        machine.run(&[&venv, &cache, &format!("compile {source}")]).prints(&["kernel.cu: Cubin"]);
        assert_made(&machine, name)
    };
    let first = compiled("circle");
    assert_ne!(compiled("sphere"), first);
    assert_eq!(compiled("circle"), first);
    assert_eq!(fs::read_dir(machine.path(&format!(r"{HOME}\cache\kernels"))).unwrap().count(), 2);
}

/// Wine's code page is that of Western Europe. So the first folder is spelled in it, and the second by its short name.
#[test]
#[ignore = "needs Wine"]
fn a_folder_of_headers_may_have_any_letters() {
    let (machine, venv) = with_venv();
    for folder in ["Zoë", "李"] {
        machine.write(&format!(r"C:\{folder}\kernel.cu"), "#include <area.h>");
        machine.write(&format!(r"C:\{folder}\area.h"), KERNEL);
        machine.run(&[&venv, &format!(r"compile C:\{folder}\kernel.cu")]).prints(&["kernel.cu: Cubin"]);
        assert_made(&machine, "area");
    }
}

/// `fs::canonicalize` gives such paths.
#[test]
#[ignore = "needs Wine"]
fn a_folder_of_headers_may_be_a_verbatim_path() {
    let (machine, _) = with_venv();
    machine.write(r"C:\src\kernel.cu", "#include <parts/area.h>");
    machine.write(r"C:\src\parts\area.h", KERNEL);
    let nvrtc = format!(r"CYBIND_NVRTC_PATH=\\?\{HOME}\.venv\Lib\site-packages\{BIN_13}\nvrtc64_130_0.dll");
    machine.run(&[&nvrtc, r"compile \\?\C:\src\kernel.cu"]).prints(&["kernel.cu: Cubin"]);
    assert_made(&machine, "area");
}

#[test]
#[ignore = "needs Wine"]
fn headers_come_from_the_toolkit_or_from_any_of_the_users_pythons() {
    let toolkit = r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v13.5";
    for include in [
        format!(r"{toolkit}\include"),
        format!(r"{HOME}\AppData\Local\Programs\Python\Python313\Lib\site-packages\nvidia\cu13\include"),
        format!(r"{HOME}\AppData\Roaming\Python\Python313\site-packages\nvidia\cu13\include"),
    ] {
        let machine = Machine::new();
        for name in ["nvrtc64_130_0.dll", "nvrtc-builtins64_135.dll"] {
            machine.install(&dll_13(name), &format!(r"{toolkit}\bin\x64"));
        }
        machine.write(r"C:\work\kernel.cu", KERNEL);
        let compile = r"compile C:\work\kernel.cu";
        machine.run(&[compile]).prints(&["For `math_constants.h`: pip install nvidia-cuda-runtime"]);
        machine.install_as(&CUDA_13.join("nvidia/cu13/include"), &include);
        machine.run(&[compile]).prints(&["kernel.cu: Cubin"]);
        assert_made(&machine, "area");
    }
}
