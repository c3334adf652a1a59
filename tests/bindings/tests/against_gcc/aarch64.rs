//! aarch64 Linux, under qemu: its gcc's layouts, and NVIDIA's libraries for it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, thread};

use test_support::specs::spec;
use test_support::{repository, run, toolkit, write};

use crate::library::Gcc;

const TARGET: &str = "aarch64-unknown-linux-gnu";
const GCC: Gcc = Gcc {
    command: "aarch64-linux-gnu-gcc",
    // On Arm, cuda_gl_interop.h leaves it to the program to include OpenGL's header.
    flags: &[
        "-DGL_VERSION",
        "-include",
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../templates/include/gl.h"),
    ],
    run: qemu,
};
const SITE_PACKAGES: &str = "lib/python3.12/site-packages";

const PROGRAM: &str = r#"
use cybind_cuda::v13_4::{cufile, nvrtc};

fn main() -> cybind_cuda::Result<()> {
    println!("cuFile {} from {}", cufile::loaded_version()?, cufile::loaded_path()?.display());
    assert!(cufile::is_available("cuFileReadv"));
    assert!(cybind_cuda::v13_3::cufile::is_available("cuFileGetStatsL3"));

    println!("NVRTC {} from {}", nvrtc::loaded_version()?, nvrtc::loaded_path()?.display());
    let source = c"extern \"C\" __global__ void triple(float *x) { *x *= 3; }";
    let program = nvrtc::create_program(source, None, &[], &[])?;
    unsafe {
        nvrtc::compile_program(program, &[c"-arch=sm_87"])?;
        println!("{}", nvrtc::get_ptx(program)?.to_string_lossy());
        assert!(nvrtc::get_cubin(program)?.starts_with(b"\x7fELF"));
    }
    Ok(())
}
"#;

fn qemu(program: &Path) -> Command {
    let mut qemu = Command::new("qemu-aarch64");
    qemu.args(["-L", "/usr/aarch64-linux-gnu"]).arg(program);
    qemu
}

/// Rust's answers are this machine's. The crate asserts the same layouts when it is built for aarch64.
#[test]
#[ignore = "needs Debian's gcc-aarch64-linux-gnu and qemu-user"]
fn every_layout_and_constant_is_that_of_gcc_for_aarch64() {
    crate::assert_agrees_with(GCC, &crate::sample::WIDE);
}

#[test]
#[ignore = "needs the same, and the Rust that `.ci/run install` installs"]
fn nvrtc_compiles_and_cufile_loads_on_aarch64() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("aarch64");
    let (program, venv) = thread::scope(|scope| {
        let venv = scope.spawn(|| venv(&folder));
        (build(&folder), venv.join().unwrap())
    });
    let libraries = venv.join(SITE_PACKAGES).join("nvidia/cu13/lib");
    run(qemu(&program).current_dir(&folder).env("VIRTUAL_ENV", &venv)).expect(0).prints(&[
        &format!("cuFile 1.19 from {}", libraries.join("libcufile.so.0").display()),
        &format!("NVRTC 13.4 from {}", libraries.join("libnvrtc.so.13").display()),
        ".target sm_87",
        ".entry triple",
        // 3, as a float.
        "0f40400000",
    ]);
    let for_x86_64 = toolkit("13.4").join("lib/libcufile.so.0");
    run(qemu(&program).env("CYBIND_CUFILE_PATH", for_x86_64)).expect(1).says(&["another architecture"]);
}

/// An environment with the aarch64 builds of the pinned wheels.
fn venv(folder: &Path) -> PathBuf {
    let wheels = [("nvrtc", "nvidia-cuda-nvrtc"), ("cufile", "nvidia-cufile")]
        .map(|(library, wheel)| format!("{wheel}=={}", spec(library).wheel_version("13.4")));
    let venv = folder.join(wheels.join("+"));
    if !venv.exists() {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:"]).args(wheels);
        pip.args(["--platform=manylinux2014_aarch64", "--platform=manylinux_2_27_aarch64", "--target"]);
        run(pip.arg(venv.join(SITE_PACKAGES))).expect(0);
    }
    venv
}

fn build(folder: &Path) -> PathBuf {
    let manifest = format!(
        "[workspace]\n[package]\nname = 'user'\nedition = '2024'\n[profile.dev]\ndebug = false\n[dependencies]\n\
         cybind-cuda = {{ path = {:?}, features = ['ctk-13-3', 'ctk-13-4', 'cufile', 'nvrtc'] }}\n",
        repository().join("generated"),
    );
    write(folder.join("Cargo.toml"), manifest);
    write(folder.join("src/main.rs"), PROGRAM);
    fs::copy(repository().join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let tools = repository().join("target/ci-tools/oldest/bin");
    let mut cargo = Command::new(tools.join("cargo"));
    cargo.args(["build", "--quiet", "--target", TARGET, "--target-dir", "target"]).current_dir(folder);
    cargo.env("RUSTC", tools.join("rustc")).env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", GCC.command);
    run(&mut cargo).expect(0);
    folder.join(format!("target/{TARGET}/debug/user"))
}
