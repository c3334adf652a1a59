//! Builds programs and DLLs for Windows with Rust's own linker, and none of Microsoft's files.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use test_support::{cargo, repository, run, target_folder, write};

const TARGET: &str = "x86_64-pc-windows-msvc";
/// Where Debian has Wine's DLLs.
pub const WINE_DLLS: &str = "/usr/lib/x86_64-linux-gnu/wine/x86_64-windows";
/// Each import library that Rust asks for, and the DLL that takes its place.
const IMPORTS: [(&str, &str); 6] = [
    ("dbghelp", "dbghelp"),
    ("kernel32", "kernel32"),
    ("msvcrt", "ucrtbase"),
    ("ntdll", "ntdll"),
    ("userenv", "userenv"),
    ("ws2_32", "ws2_32"),
];

/// The sysroot with the standard library for Windows: rustup's, or else the one that `.ci/run` installs.
static SYSROOT: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut roots = [rustc_prints("sysroot"), repository().join("target/ci-tools/current")].into_iter();
    roots.find(|root| root.join("lib/rustlib").join(TARGET).is_dir()).expect("run `.ci/run install`")
});
static LINKER: LazyLock<PathBuf> =
    LazyLock::new(|| rustc_prints("target-libdir").with_file_name("bin/rust-lld"));

/// `program/main.rs`
pub static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let (_lock, libraries) = (lock("program"), folder().join("libraries"));
    let _ = fs::remove_dir_all(&libraries);
    fs::create_dir_all(&libraries).unwrap();
    for (library, dll) in IMPORTS {
        symlink(format!("{WINE_DLLS}/{dll}.dll"), libraries.join(format!("{library}.lib"))).unwrap();
    }
    let startup = libraries.join("startup.obj");
    compile(&repository().join("tests/windows/program/startup.rs"), &startup);

    let flags = [
        format!("--sysroot={}", SYSROOT.display()),
        format!("-Clinker={}", LINKER.display()),
        "-Clinker-flavor=lld-link".to_owned(),
        // In this mode the linker takes a DLL for its import library.
        "-Clink-arg=-lldmingw".to_owned(),
        format!("-Clink-arg={}", startup.display()),
        format!("-L{}", libraries.display()),
        "-Dwarnings".to_owned(),
    ];
    let mut build = cargo();
    build.args(["build", "--locked", "--package=windows-tests", "--features=program", "--target", TARGET]);
    build.arg("--target-dir").arg(folder()).env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    run(build.current_dir(repository())).expect(0);
    folder().join(TARGET).join("debug/windows-user.exe")
});

/// Rust gets random numbers from `bcryptprimitives.dll`, which Wine 8 lacks. This one passes the call on.
pub static RANDOM_NUMBERS: LazyLock<PathBuf> = LazyLock::new(|| {
    let (_lock, dll) = (lock("random"), folder().join("bcryptprimitives.dll"));
    if !dll.exists() {
        link_dll(&dll, "", "ProcessPrng=advapi32.SystemFunction036");
    }
    dll
});

/// Where builds and downloads are kept.
pub fn folder() -> PathBuf {
    target_folder().join("windows")
}

/// Waits until no other process works on `what`. Some test runners give each test a process.
pub fn lock(what: &str) -> File {
    fs::create_dir_all(folder()).unwrap();
    let file = File::create(folder().join(format!("{what}.lock"))).unwrap();
    file.lock().unwrap();
    file
}

/// Makes a DLL that does nothing, and that Windows loads only together with each of `imports`.
pub fn stand_in(dll: &Path, imports: &[&str]) {
    let mut source = String::new();
    for (nth, name) in imports.iter().enumerate() {
        source += &format!(
            "#[link(name = {name:?}, kind = \"raw-dylib\", modifiers = \"+verbatim\")]
            unsafe extern \"C\" {{ #[link_ordinal(1)] fn import_{nth}(); }}
            #[used] static IMPORT_{nth}: unsafe extern \"C\" fn() = import_{nth};\n"
        );
    }
    link_dll(dll, &(source + "#[unsafe(no_mangle)] extern \"C\" fn nothing() {}"), "nothing");
}

fn link_dll(dll: &Path, source: &str, export: &str) {
    let scratch = tempfile::tempdir().unwrap();
    let (file, archive) = (scratch.path().join("dll.rs"), scratch.path().join("libdll.rlib"));
    write(&file, format!("#![no_std]\n{source}"));
    run(rustc().arg(&file).arg("-o").arg(&archive)).expect(0);
    fs::create_dir_all(dll.parent().unwrap()).unwrap();
    let mut linker = Command::new(&*LINKER);
    linker.args(["-flavor", "link", "/dll", "/noentry", "/noimplib", "/machine:x64", "/opt:noref"]);
    run(linker.args([format!("/export:{export}"), format!("/out:{}", dll.display())]).arg(archive)).expect(0);
}

fn compile(source: &Path, object: &Path) {
    run(rustc().arg("--emit=obj").arg(source).arg("-o").arg(object)).expect(0);
}

fn rustc() -> Command {
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-type=lib", "-O", "-Ccodegen-units=1", "--target", TARGET]);
    rustc.arg("--sysroot").arg(&*SYSROOT);
    rustc
}

fn rustc_prints(what: &str) -> PathBuf {
    run(Command::new("rustc").args(["--print", what])).expect(0).stdout.trim_end().into()
}
