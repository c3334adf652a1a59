//! What a DLL imports, and what it opens by name.
//!
//! The maths libraries are hundreds of megabytes, and open nothing until they have a GPU. So empty DLLs stand in for
//! them, with the folders and the imports of NVIDIA's, and the program asks Windows for a name in their place.

use crate::machine::{HOME, Machine};
use crate::wheels::{BIN_13, CUDA_13};

const VENV: &str = r"VIRTUAL_ENV=C:\venv";
const SITE: &str = r"C:\venv\Lib\site-packages";

/// Installs a stand-in as the only file of `wheel`, and returns its path.
fn install(machine: &Machine, wheel: &str, file: &str, imports: &[&str]) -> String {
    machine.write(&format!(r"{SITE}\{wheel}-1.0.dist-info\RECORD"), format!("{file},,\n"));
    let path = format!(r"{SITE}\{}", file.replace('/', "\\"));
    machine.stand_in(&path, imports);
    path
}

#[test]
#[ignore = "needs Wine"]
fn what_a_library_opens_by_name_comes_from_its_wheels() {
    let machine = Machine::new();
    machine.install_as(&CUDA_13, SITE);
    install(&machine, "nvidia_cufft", "nvidia/cu13/bin/x86_64/cufft64_12.dll", &[]);
    install(&machine, "nvidia_cusparselt_cu13", "nvidia/cu13/bin/x64/cusparseLt_13.dll", &[]);
    install(&machine, "nvidia_cuda_nvrtc_cu12", "nvidia/cuda_nvrtc/bin/nvrtc64_120_0.dll", &[]);
    machine.stand_in(r"C:\toolkit\nvrtc64_130_0.dll", &[]);

    let compilers = ["nvrtc64_130_0.dll", "nvrtc-builtins64_135.dll", "nvJitLink_130_0.dll"];
    for (library, names) in [("path cufft", &compilers[..]), ("path cusparselt", &compilers[..2])] {
        for name in names {
            machine
                .run(&[VENV, r"PATH=C:\toolkit", library, &format!("open {name}"), "open nvrtc64_120_0.dll"])
                .prints(&[&format!(r"open {name}: {SITE}\{BIN_13}\{name}"), "open nvrtc64_120_0.dll fails"]);
        }
    }
}

#[test]
#[ignore = "needs Wine"]
fn a_variable_names_what_a_library_opens() {
    let machine = Machine::new();
    install(&machine, "nvidia_cufft_cu12", "nvidia/cufft/bin/cufft64_11.dll", &[]);
    machine.run(&[VENV, "path cufft"]).prints(&[&format!("path cufft: {SITE}")]);

    let installed =
        install(&machine, "nvidia_cuda_nvrtc_cu12", "nvidia/cuda_nvrtc/bin/nvrtc64_120_0.dll", &[]);
    let (named, of_other_major) =
        (format!(r"{HOME}\nvrtc64_120_0.dll"), format!(r"{HOME}\nvrtc64_130_0.dll"));
    for (file, expected) in [(&named, &named), (&of_other_major, &installed)] {
        machine.stand_in(file, &[]);
        machine
            .run(&[VENV, &format!("CYBIND_NVRTC_PATH={file}"), "path cufft", "open nvrtc64_120_0.dll"])
            .prints(&[&format!("open nvrtc64_120_0.dll: {expected}")]);
    }
}

#[test]
#[ignore = "needs Wine"]
fn an_import_comes_from_the_wheels_or_else_from_a_toolkit() {
    let machine = Machine::new();
    let cutensor = install(&machine, "cutensor_cu12", "cutensor/bin/cutensor.dll", &["cublasLt64_12.dll"]);
    machine.run(&[VENV, "path cutensor"]).prints(&["It needs cublasLt64_12.dll, of which no copy was found"]);

    let takes = |variable: &str, import: &str| {
        machine
            .run(&[VENV, variable, "path cutensor", "open cublasLt64_12.dll"])
            .prints(&[&format!("path cutensor: {cutensor}"), &format!("open cublasLt64_12.dll: {import}")]);
    };
    let in_toolkit = r"C:\toolkit\bin\cublasLt64_12.dll";
    machine.stand_in(in_toolkit, &[]);
    takes(r"PATH=C:\toolkit\bin", in_toolkit);
    takes(r"CUDA_PATH=C:\toolkit", in_toolkit);

    let in_wheel = install(&machine, "nvidia_cublas_cu12", "nvidia/cublas/bin/cublasLt64_12.dll", &[]);
    takes(r"PATH=C:\toolkit\bin", &in_wheel);
    takes(&format!(r"PATH={SITE}\nvidia\cublas\bin"), &in_wheel);
}
