//! The three crates outside this checkout: from a git URL, from `cargo package`'s archives, and as a wheel.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use test_support::specs::spec;
use test_support::{cargo, repository, run, target_folder, tree};

use crate::tiny::{Tiny, assert_same};

/// Each build of `cybind` leaves it at the same path.
static BUILDING: Mutex<()> = Mutex::new(());

/// Installing takes the last commit, so a test of it compares with that commit's files.
fn git_url() -> String {
    format!("file://{}", repository().display())
}

/// Cargo in `folder`, with this workspace's target folder and profile, to reuse its built dependencies.
fn cargo_in(folder: &Path) -> Command {
    let mut cargo = cargo();
    cargo.current_dir(folder).env("CARGO_TARGET_DIR", target_folder());
    let manifest = fs::read_to_string(repository().join("Cargo.toml")).unwrap();
    let profile = folder.join("profile.toml");
    fs::write(&profile, &manifest[manifest.find("[profile.").unwrap()..]).unwrap();
    cargo.arg("--config").arg(profile);
    cargo
}

/// Packs the crates, and unpacks each into a folder of its name.
fn package(names: &[&str], scratch: &Tiny) {
    let mut package = cargo();
    package.args(["package", "--no-verify", "--allow-dirty", "--target-dir"]).arg(scratch.path("packed"));
    run(package.args(names.iter().flat_map(|name| ["--package", name])).current_dir(repository())).expect(0);
    for name in names {
        let mut files = fs::read_dir(scratch.path("packed/package")).unwrap().map(|entry| entry.unwrap());
        let archive = files.find(|file| file.file_name().to_str().unwrap().starts_with(name)).unwrap().path();
        let size = fs::metadata(&archive).unwrap().len();
        assert!(size < 10_000_000, "{name} packs to {size} bytes");
        fs::create_dir(scratch.path(name)).unwrap();
        let mut tar = Command::new("tar");
        run(tar.args(["--strip-components=1", "-xzf"]).arg(&archive).current_dir(scratch.path(name)))
            .expect(0);
    }
}

fn install_and_use(scratch: &Tiny, source: &[&str]) {
    let mut install = cargo_in(&scratch.root);
    install.args(["install", "--locked", "--debug", "--root", "root"]).args(source);
    BUILDING.lock().map(|_held| run(&mut install)).unwrap().expect(0);
    let folder = Tiny::empty("empty");
    let cybind = |arguments: &[&str]| {
        run(Command::new(scratch.path("root/bin/cybind")).current_dir(&folder.root).args(arguments))
    };
    // It carries the snapshots, so these need no cache, pip or libclang.
    let bare = |arguments: &[&str]| {
        let mut cybind = Command::new(scratch.path("root/bin/cybind"));
        cybind.env_clear().env("CYBIND_CACHE", scratch.path("no-cache")).env("CYBIND_LIBCLANG", "/absent");
        run(cybind.current_dir(&folder.root).arg("--offline").args(arguments)).expect(0)
    };
    bare(&["diff", "13.3", "13.4"]).prints(&["CUfileStatsLevel1_t", "512", "624"]);
    bare(&["history", "CUfileStatsLevel1_t"]).prints(&["13.0 to 13.3", "624"]);
    let libraries = test_support::toolkit("13.3").join("lib");
    bare(&["audit", libraries.to_str().unwrap()]).prints(&["no known break", "cufile (CUDA 13.2 to 13.3"]);
    assert!(tree(&folder.root).is_empty() && !scratch.path("no-cache").exists());
    cybind(&["regenerate", "--ctk", "13.4"]).expect(0).prints(&["stock", "CUfileStatsLevel1_t"]);
    assert!(
        folder.path("generated/src/v13_4/cufile/sys.rs").exists() && folder.path("specs/ctk.lock").exists()
    );
    assert_same(&tree(&repository().join("generated/abi")), &tree(&folder.path("generated/abi")));
    cybind(&["diff", "13.3", "13.4"]).prints(&["CUfileStatsLevel1_t", "512", "624"]);
}

const USER: &str = r#"
fn main() {
    let mut version = 0;
    unsafe { cybind_cuda::v13_4::runtime::sys::cudaRuntimeGetVersion(&mut version) };
    println!("{version}");
    if let Err(error) = cybind_gpu::Context::new(0) {
        println!("{error}");
    }
}
"#;

/// `source` says where a crate is. `rest` ends the manifest.
fn use_the_libraries(scratch: &Tiny, source: impl Fn(&str) -> String, rest: &str) {
    let (bindings, gpu) = (source("cybind-cuda"), source("cybind-gpu"));
    let manifest = format!(
        "[package]\nname = 'user'\nedition = '2024'\n[dependencies]\ncybind-gpu = {{ {gpu} }}\n\
         cybind-cuda = {{ {bindings}, default-features = false, features = ['ctk-13-4', 'runtime'] }}\n{rest}"
    );
    scratch.write("user/Cargo.toml", manifest);
    scratch.write("user/src/main.rs", USER);
    let library = test_support::toolkit("13.4").join("lib/libcudart.so.13");
    let mut user = cargo_in(&scratch.path("user"));
    run(user.arg("run").env("CYBIND_RUNTIME_PATH", library)).expect(0).prints(&["13040"]);
    run(user.env("CYBIND_DRIVER_PATH", "/absent/libcuda.so.1"))
        .expect(0)
        .prints(&["cuInit", "/absent/libcuda.so.1"]);
}

#[test]
#[ignore = "needs git, and builds the generator again"]
fn the_crates_work_from_a_git_url() {
    let scratch = Tiny::empty("from-git");
    install_and_use(&scratch, &["--git", &git_url(), "cybind-rs"]);
    use_the_libraries(&scratch, |_| format!("git = {:?}", git_url()), "");
}

#[test]
#[ignore = "needs tar, and builds the generator again"]
fn the_crates_work_from_their_packages() {
    let scratch = Tiny::empty("packages");
    package(&["cybind-rs", "cybind-cuda", "cybind-gpu"], &scratch);
    install_and_use(&scratch, &["--path", "cybind-rs"]);
    // The package of cybind-gpu asks the registry for the bindings.
    let source = |name: &str| format!("path = {:?}", scratch.path(name));
    let patch = format!("[patch.crates-io]\ncybind-cuda = {{ {} }}\n", source("cybind-cuda"));
    use_the_libraries(&scratch, source, &patch);
}

#[test]
#[ignore = "needs Python's venv, and downloads maturin"]
fn a_wheel_in_a_new_venv_audits_that_venv() {
    let scratch = Tiny::empty("wheel");
    run(Command::new("python3").args(["-m", "venv"]).arg(scratch.path("venv"))).expect(0);
    let tool = |name: &str| Command::new(scratch.path("venv/bin").join(name));
    // These bindings have the layouts of 13.3, and their requirements allow the cuFile of 13.4.
    let cufile = format!("nvidia-cufile=={}", spec("cufile").wheel_version("13.4"));
    run(tool("pip").args(["install", "--no-deps", "maturin", "cuda-bindings==13.3.1", &cufile])).expect(0);

    // `.ci/run` has the optimised library built already.
    let mut maturin = tool("maturin");
    maturin.args(["build", "--locked", "--release", "--compression-method=stored", "--out"]);
    maturin.arg(scratch.path("wheels")).env("CARGO_TARGET_DIR", target_folder()).current_dir(repository());
    BUILDING.lock().map(|_held| run(&mut maturin)).unwrap().expect(0);
    run(tool("pip").args(["install", "--no-index", "cybind-rs", "--find-links"]).arg(scratch.path("wheels")))
        .expect(0);

    let mut audit = tool("cybind");
    audit.args(["--offline", "audit", "venv", "--fail-on", "breaking"]).current_dir(&scratch.root);
    run(audit.env_clear().env("CYBIND_CACHE", scratch.path("no-cache"))).expect(1).prints(&[
        "cuda-bindings",
        "CUfileStatsLevel1_t",
        "512",
        "624",
    ]);
}
