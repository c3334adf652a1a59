//! Real wheels of twenty projects, and environments made of real wheels.
//!
//! What is expected comes from `readelf`, `cuobjdump`, the system loader and pip, or from the reason beside it.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{fs, thread};

use serde_json::Value;
use tempfile::TempDir;
use test_support::run;
use test_support::specs::spec;
use test_support::wheels::whole;

use super::gpu_code::{by_audit, by_cuobjdump};
use super::{Report, audit_command, downloaded, install, loads, pip, register, report, texts};

const CLEAN: &str = "no_known_break";
const NO_CODE: &str = "hit no-kernel-image";
const OLD_DRIVER: &str = "hit driver-too-old";

/// A wheel, its verdict, a library that it uses, the oldest major of CUDA that it runs with, and what keeps it from
/// running on an H100 with driver 535.104.05.
type Case = (&'static str, &'static str, &'static str, Option<u32>, &'static [&'static str]);

/// The largest come first, so that the threads end together.
const WHEELS: [Case; 20] = [
    // It pins each library to the version that it was built with.
    ("torch==2.16.0", CLEAN, "cublas", Some(13), &[OLD_DRIVER]),
    ("onnxruntime-gpu==1.32.0", CLEAN, "cudnn", Some(13), &[OLD_DRIVER]),
    ("vllm==0.36.0", CLEAN, "runtime", Some(13), &[OLD_DRIVER]),
    // It links cudart statically, and looks up the driver's functions itself.
    ("warp-lang==1.20.1", CLEAN, "driver", Some(13), &[OLD_DRIVER]),
    ("cupy-cuda13x==14.2.0", CLEAN, "cusolver", Some(13), &[OLD_DRIVER]),
    ("xgboost==3.5.0", CLEAN, "nccl", Some(13), &[OLD_DRIVER]),
    // It has a build for each of eight releases.
    ("bitsandbytes==0.51.0", CLEAN, "cublaslt", Some(11), &[]),
    // It has machine code for 7.0 and 8.0, and no PTX.
    ("faiss-gpu-cu12==1.14.1.post1", CLEAN, "cublas", Some(12), &[NO_CODE]),
    // It has no machine code for 9.0, and its PTX is that of CUDA 12.8.
    ("ctranslate2==4.9.5", CLEAN, "cublas", Some(12), &["hit ptx-too-new"]),
    // Its tables hold the names of both CUDA 12 and 13.
    ("jax-cuda12-plugin==0.12.1", CLEAN, "cusolver", Some(12), &[]),
    ("torchcodec==1.0.0", CLEAN, "runtime", Some(13), &[OLD_DRIVER]),
    ("torchvision==0.29.2", CLEAN, "runtime", Some(13), &[OLD_DRIVER]),
    // `wheels` shows that the cuFile of 13.4 overruns the structs of 13.3.
    ("cuda-bindings==13.3.1", "hit", "cufile", Some(13), &[OLD_DRIVER]),
    ("cuda-core==1.3.1", CLEAN, "driver", None, &[]),
    ("librmm-cu12==26.10.0", CLEAN, "runtime", Some(12), &[]),
    ("torchaudio==2.11.1", CLEAN, "runtime", Some(13), &[OLD_DRIVER]),
    // Its compiler has split the names, and the rest call through `ctypes`.
    ("libkvikio-cu12==26.10.0", "not_known", "cufile", Some(12), &[]),
    ("numba-cuda==0.30.4", "not_known", "driver", None, &[]),
    ("nvidia-ml-py==13.620.70", "not_known", "nvml", None, &[]),
    ("nvitop==1.7.2", "not_known", "driver", None, &[]),
];

#[test]
#[ignore = "needs 1.4 GB of wheels"]
fn published_wheels_get_neither_false_hits_nor_false_all_clears() {
    let pending = Mutex::new(WHEELS.into_iter());
    let next = || pending.lock().unwrap().next();
    thread::scope(|scope| {
        (0..4).for_each(|_| _ = scope.spawn(|| std::iter::from_fn(next).for_each(check_wheel)))
    });
}

fn check_wheel((requirement, verdict, library, major, on_h100): Case) {
    let wheel = downloaded(requirement);
    let found = report(&wheel, &[]);
    assert_eq!(found.target()["verdict"], verdict, "{requirement}: {:#}", found.0);
    found.usage(library);
    assert_resolves(&found, &[requirement]);
    let first_driver = |major| ["450.80.02", "525.60.13", "580.65.06"][major as usize - 11];
    assert_eq!(found.target()["oldest_driver"].as_str(), major.map(first_driver), "{requirement}");

    // The other tools need the binaries as files.
    let site = TempDir::new().unwrap();
    let binaries = unpack_binaries(&wheel, site.path());
    let linked = binaries.iter().flat_map(|binary| needed_files(&site.path().join(binary)));
    let linked = linked.filter_map(|file| file.strip_prefix("libcudart.so.")?[..2].parse().ok()).min();
    assert!(linked.is_none() || linked == major, "{requirement} links to CUDA {linked:?}");
    let components = found.target()["components"].as_array().unwrap();
    let codes =
        Vec::from_iter(components.iter().flat_map(|component| component["gpu_code"].as_array().unwrap()));
    for binary in binaries {
        let ours = codes.iter().find(|code| code["binary"] == binary).map(|code| by_audit(code));
        assert_eq!(ours.unwrap_or_default(), by_cuobjdump(&site.path().join(&binary)), "{binary}");
    }

    let found = report(site.path(), &["--driver", "535.104.05", "--gpu", "9.0"]);
    let is_of_machine =
        |it: &&Value| it["library"] == "driver" && it["functions"] == Value::Array(Vec::new());
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let findings = found.findings().iter().filter(is_of_machine);
    let findings = findings.map(|it| format!("{} {}", text(&it["status"]), text(&it["id"])));
    assert_eq!(Vec::from_iter(BTreeSet::from_iter(findings)), on_h100, "{requirement}: {:#}", found.0);
}

/// Unpacks a wheel's shared libraries and its metadata, and returns the libraries' paths.
fn unpack_binaries(wheel: &Path, site: &Path) -> Vec<String> {
    let script = "import sys, zipfile
with zipfile.ZipFile(sys.argv[1]) as wheel:
    for name in wheel.namelist():
        is_library = name.endswith('.so') or '.so.' in name
        if is_library or name.endswith(('/METADATA', '/RECORD')):
            wheel.extract(name, sys.argv[2])
        if is_library:
            print(name)";
    let listed = run(Command::new("python3").args(["-c", script]).arg(wheel).arg(site)).expect(0).stdout;
    listed.lines().map(str::to_owned).collect()
}

fn needed_files(binary: &Path) -> Vec<String> {
    let table = run(Command::new("readelf").args(["--wide", "--dynamic"]).arg(binary)).stdout;
    let needed = table.lines().filter(|line| line.contains("(NEEDED)"));
    needed.filter_map(|line| Some(line.split_once('[')?.1.trim_end_matches(']').to_owned())).collect()
}

/// pip must find versions that satisfy the suggested pins together with `requirements`.
fn assert_resolves(found: &Report, requirements: &[&str]) {
    let (pins, folder) = (texts(&found.0["pins"]), TempDir::new().unwrap());
    if !pins.is_empty() {
        run(pip("install").args(["--dry-run", "--target"]).arg(folder.path()).args(requirements).args(pins))
            .expect(0);
    }
}

/// Adds a package to `site`, with links to the libraries that the other tests have fetched. Returns the first.
fn link_libraries(
    site: &Path,
    package: &str,
    release: &str,
    libraries: &[&str],
    requirements: &[&str],
) -> PathBuf {
    let (folder, mut files) = (format!("nvidia/{}/lib", libraries[0]), Vec::new());
    fs::create_dir_all(site.join(&folder)).unwrap();
    for library in libraries {
        let soname = spec(library).soname(release);
        files.push(format!("{folder}/{soname}"));
        symlink(whole(library, release).join("lib").join(&soname), site.join(&folder).join(&soname)).unwrap();
    }
    let listed = Vec::from_iter(files.iter().map(String::as_str));
    register(site, package, &spec(libraries[0]).wheel_version(release), requirements, &listed);
    site.join(&files[0])
}

#[test]
#[ignore = "needs cuSPARSE and two versions of nvJitLink, of 430 MB"]
fn cusparse_is_hit_just_where_the_loader_refuses_it() {
    let (site, older) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let (site, older, nothing) = (site.path(), older.path(), "".as_ref());
    let sparse =
        link_libraries(site, "nvidia-cusparse-cu12", "12.9", &["cusparse"], &["nvidia-nvjitlink-cu12"]);
    assert!(!loads(&sparse, nothing));
    report(site, &[]).finds("hit", &["file-missing"]).notes("Install `nvidia-nvjitlink-cu12`");

    install(site, &["nvidia-nvjitlink-cu12==12.1.105"]);
    assert!(!loads(&sparse, nothing));
    let found = report(site, &[]).finds("hit", &["symbol-missing"]);
    assert_eq!(found.0["pins"][0], "nvidia-nvjitlink-cu12>=12.9");
    assert_resolves(&found, &[]);

    fs::rename(site.join("nvidia/nvjitlink/lib/libnvJitLink.so.12"), older.join("libnvJitLink.so.12"))
        .unwrap();
    report(site, &[]).finds("hit", &["file-missing"]).notes("Reinstall `nvidia-nvjitlink-cu12 12.1.105`");

    fs::remove_dir_all(site.join("nvidia_nvjitlink_cu12-12.1.105.dist-info")).unwrap();
    link_libraries(site, "nvidia-nvjitlink-cu12", "12.9", &["nvjitlink"], &[]);
    assert!(loads(&sparse, nothing) && !loads(&sparse, older.as_ref()));
    report(site, &[]).finds(CLEAN, &[]);
    let found = Report::of_command(audit_command(site).env("LD_LIBRARY_PATH", older));
    found.finds("hit", &["symbol-missing", "library-shadowed"]).says(&older.display().to_string());
}

#[test]
#[ignore = "needs the wheels of faiss, CTranslate2 and bitsandbytes, and the newest cuBLAS"]
fn packages_for_cuda_12_are_hit_beside_the_libraries_of_13() {
    for (requirement, verdict) in [
        ("faiss-gpu-cu12==1.14.1.post1", "hit"),
        ("ctranslate2==4.9.5", "possible"),
        ("bitsandbytes==0.51.0", CLEAN),
    ] {
        let site = TempDir::new().unwrap();
        let site = site.path();
        install(site, &[requirement, "nvidia-cuda-runtime==13.5.76"]);
        let blas =
            link_libraries(site, "nvidia-cublas", spec("cublas").newest(), &["cublas", "cublaslt"], &[]);
        let folders = [blas.parent().unwrap(), &site.join("nvidia/cu13/lib")];
        let found = report(site, &[]);
        assert_eq!(
            (found.target()["verdict"].as_str(), texts(&found.0["pins"]).len()),
            (Some(verdict), 0),
            "{:#}",
            found.0
        );

        let binary = site.join(found.usage("cublas")["binaries"][0].as_str().unwrap());
        let is_loaded = loads(&binary, &std::env::join_paths(folders).unwrap());
        // CTranslate2 loads, and opens `libcublas.so.12` only when it first computes on a GPU.
        assert_eq!(is_loaded, verdict != "hit", "{}", binary.display());
    }
}
