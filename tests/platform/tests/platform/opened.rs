//! The libraries that NVIDIA's libraries open by name while they run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cybind_cuda::cutensor::v2_9 as cutensor;
use cybind_cuda::v13_5::cufft;
use test_support::specs::{SPECS, Spec};
use test_support::wheels::{activate, in_venv, whole};
use test_support::{child, run};

use crate::dependencies::mapped;

/// A key of `[library.loading]`.
fn loading<'a>(spec: &'a Spec, key: &str) -> Option<&'a toml::Value> {
    spec.key("loading")?.get(key)
}

fn strings(list: Option<&toml::Value>) -> impl Iterator<Item = &str> {
    list.and_then(toml::Value::as_array).into_iter().flatten().map(|value| value.as_str().unwrap())
}

/// The sonames in `file` that are not in its dynamic section, and those that are.
fn sonames_in(file: &Path, sonames: &BTreeSet<String>) -> (Vec<String>, Vec<String>) {
    let mut grep = Command::new("grep");
    grep.env("LC_ALL", "C").args(["-aoF", &Vec::from_iter(sonames.iter().cloned()).join("\n")]);
    let mentioned = run(grep.arg(file)).stdout;
    let dynamic = run(Command::new("readelf").arg("--dynamic").arg(file)).expect(0).stdout;
    mentioned.lines().map(str::to_owned).partition(|name| !dynamic.contains(&format!("[{name}]")))
}

/// A new release of a library may start to open another, as cuSPARSE did with nvJitLink in CUDA 13.
#[test]
#[ignore = "needs every library's newest wheel"]
fn each_spec_lists_the_libraries_that_its_files_name() {
    let in_wheels = Vec::from_iter(SPECS.iter().filter(|spec| loading(spec, "system_first").is_none()));
    let sonames_of = |spec: &Spec| BTreeSet::from_iter(spec.releases.iter().map(|it| spec.soname(it)));
    let sonames = BTreeSet::from_iter(in_wheels.iter().flat_map(|spec| sonames_of(spec)));
    let mut scanned = BTreeMap::new();
    for spec in &in_wheels {
        let (folder, own) = (whole(&spec.name, spec.newest()).join("lib"), spec.soname(spec.newest()));
        let is_its = |file: &PathBuf| {
            let name = file.file_name().unwrap().to_str().unwrap();
            let mut starts = strings(loading(spec, "companions")).filter_map(|it| it.split('*').next());
            name == own || starts.any(|start| name.starts_with(start))
        };
        let mut files = Vec::from_iter(fs::read_dir(&folder).unwrap().map(|it| it.unwrap().path()));
        files.retain(is_its);
        assert!(!files.is_empty(), "{own}");

        let (mut opened, mut seen) = (BTreeSet::new(), BTreeSet::from([own.clone()]));
        while let Some(file) = files.pop() {
            let (named, linked) = scanned.entry(file.clone()).or_insert_with(|| sonames_in(&file, &sonames));
            opened.extend(named.clone());
            files.extend(linked.iter().filter(|it| seen.insert(it.to_string())).map(|it| folder.join(it)));
        }
        let others =
            in_wheels.iter().filter(|it| it.name != spec.name && !sonames_of(it).is_disjoint(&opened));
        let expected = BTreeSet::from_iter(others.map(|it| it.name.as_str()));
        assert_eq!(BTreeSet::from_iter(strings(loading(spec, "opens"))), expected, "{}", spec.name);
    }
}

/// Installs cuTENSOR, whose run path does not lead to NVRTC's wheel.
fn install(command: &mut Command, folder: &Path) {
    activate(command, &folder.join("venv"), "cutensor", "2.9");
    activate(command, &folder.join("venv"), "nvrtc", "12.9");
}

/// Asserts that a request by name gets the NVRTC of `release`.
#[track_caller]
fn assert_opens_nvrtc(release: &str) {
    // SAFETY: this is the function's signature in every release.
    let version = unsafe {
        let nvrtc = libloading::Library::new("libnvrtc.so.12").unwrap();
        let (mut major, mut minor) = (0, 0);
        let get = nvrtc.get::<unsafe extern "C" fn(*mut i32, *mut i32) -> i32>(b"nvrtcVersion").unwrap();
        assert_eq!(get(&mut major, &mut minor), 0);
        format!("{major}.{minor}")
    };
    assert_eq!(version, release);
}

#[test]
#[ignore = "needs cuTENSOR's wheels"]
fn nvrtc_comes_from_the_wheels_unless_the_user_has_chosen_another() {
    child::run("with its own NVRTC", install, |_| {
        cutensor::loaded_path().unwrap();
        assert_opens_nvrtc("12.9");
    });
    for (variable, file) in [("LD_LIBRARY_PATH", ""), ("CYBIND_NVRTC_PATH", "libnvrtc.so.12")] {
        let configure = |command: &mut Command, folder: &Path| {
            install(command, folder);
            command.env(variable, whole("nvrtc", "12.0").join("lib").join(file));
        };
        child::run(variable, configure, |_| {
            cutensor::loaded_path().unwrap();
            assert_opens_nvrtc("12.0");
        });
    }
}

#[test]
#[ignore = "needs cuFFT's wheels"]
fn what_a_library_is_sure_to_find_is_not_loaded_ahead() {
    in_venv("cufft", "13.5", || {
        assert!(cufft::loaded_path().unwrap().with_file_name("libnvrtc.so.13").exists());
        assert_eq!([mapped("libnvrtc"), mapped("libnvJitLink")].concat(), Vec::<PathBuf>::new());
    });
}
