//! The three crates outside this checkout: from a git URL, from `cargo package`'s archives, and as a wheel.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use test_support::specs::spec;
use test_support::{cargo, repository, run, target_folder, tree};

use crate::tiny::{Tiny, assert_same};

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

/// `folder` is another copy of `cybind-rs/`. It must have the checkout's code, and what the links there lead to.
fn assert_is_the_whole_generator(folder: &Path) {
    for part in ["src", "templates", "specs", "abi"] {
        let expected = tree(&repository().join("cybind-rs").join(part));
        assert!(!expected.is_empty(), "the checkout has no {part}");
        assert_same(&expected, &tree(&folder.join(part)));
    }
}

/// An installed `cybind` carries the snapshots, so these commands need no cache, pip or libclang.
fn read_the_stock_snapshots(cybind: &Path) {
    let (folder, outside) = (Tiny::empty("empty"), Tiny::empty("outside"));
    let bare = |arguments: &[&str]| {
        let mut cybind = Command::new(cybind);
        cybind.env_clear().env("CYBIND_CACHE", outside.path("no-cache")).env("CYBIND_LIBCLANG", "/absent");
        run(cybind.current_dir(&folder.root).arg("--offline").args(arguments)).expect(0)
    };
    bare(&["diff", "13.3", "13.4"]).prints(&["CUfileStatsLevel1_t", "512", "624"]);
    bare(&["history", "CUfileStatsLevel1_t"]).prints(&["13.0 to 13.3", "624"]);
    let libraries = test_support::toolkit("13.3").join("lib");
    bare(&["audit", libraries.to_str().unwrap()]).prints(&["no known break", "cufile (CUDA 13.2 to 13.3"]);
    let (mut fake, fakes) = (Command::new(cybind), outside.path("fakes"));
    fake.env("CYBIND_CACHE", outside.path("no-cache"))
        .env("CYBIND_LIBCLANG", "/absent")
        .current_dir(&folder.root);
    run(fake.args(["--offline", "fake", "--ctk", "12.2", "--library", "driver", "--out"]).arg(&fakes))
        .expect(0);
    assert!(fakes.join("libcuda.so.1").is_file());
    assert!(tree(&folder.root).is_empty() && !outside.path("no-cache").exists());
}

/// An installed `cybind` also carries the specs and the templates, so it can start from an empty folder.
fn regenerate_from_the_stock_specs(cybind: &Path) {
    let folder = Tiny::empty("empty");
    let cybind = |arguments: &[&str]| run(Command::new(cybind).current_dir(&folder.root).args(arguments));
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

/// The generator is not built here. Cargo's own checkout must hold the same files as the one that is.
#[test]
#[ignore = "needs git, and builds the libraries again"]
fn the_crates_work_from_a_git_url() {
    let scratch = Tiny::empty("from-git");
    use_the_libraries(&scratch, |_| format!("git = {:?}", git_url()), "");

    let mut metadata = cargo_in(&scratch.path("user"));
    metadata.args(["metadata", "--format-version=1", "--filter-platform=host-tuple"]);
    let metadata: Value = serde_json::from_str(&run(&mut metadata).expect(0).stdout).unwrap();
    let bindings = metadata["packages"].as_array().unwrap().iter().find(|it| it["name"] == "cybind-cuda");
    let manifest = Path::new(bindings.unwrap()["manifest_path"].as_str().unwrap());
    let checkout = manifest.ancestors().nth(2).unwrap();
    assert_ne!(checkout, repository());
    assert_is_the_whole_generator(&checkout.join("cybind-rs"));
    // `cargo install --locked` needs the manifests and the lock to agree.
    run(cargo().args(["tree", "--locked", "--package", "cybind-rs"]).current_dir(checkout)).expect(0);
}

#[test]
#[ignore = "needs tar, and builds the generator again"]
fn the_crates_work_from_their_packages() {
    let scratch = Tiny::empty("packages");
    package(&["cybind-rs", "cybind-cuda", "cybind-gpu"], &scratch);
    assert_is_the_whole_generator(&scratch.path("cybind-rs"));
    let mut install = cargo_in(&scratch.root);
    run(install.args(["install", "--locked", "--debug", "--root", "root", "--path", "cybind-rs"])).expect(0);
    read_the_stock_snapshots(&scratch.path("root/bin/cybind"));

    // The package of cybind-gpu asks the registry for the bindings.
    let source = |name: &str| format!("path = {:?}", scratch.path(name));
    let patch = format!("[patch.crates-io]\ncybind-cuda = {{ {} }}\n", source("cybind-cuda"));
    use_the_libraries(&scratch, source, &patch);
}

#[test]
#[ignore = "needs Python's venv, and downloads maturin"]
fn a_wheel_in_a_new_venv_audits_that_venv_and_regenerates() {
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
    run(&mut maturin).expect(0);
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
    regenerate_from_the_stock_specs(&scratch.path("venv/bin/cybind"));
}
