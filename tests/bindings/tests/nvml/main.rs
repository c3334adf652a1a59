//! NVML's bindings on the drivers of other releases and patches.
//!
//! No real NVML answers without a GPU, so these are fakes, each compiled from the real `nvml.h` of the
//! patch that it stands for.

#![cfg(target_os = "linux")]

mod debian;
mod field_ids;
mod processes;
mod structs;
mod symbols;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use cybind_cuda::v13_5::nvml::sys::nvmlDevice_t;
use test_support::cufile::Process;
use test_support::{cybind, run};

/// The fakes do not look at it.
const GPU: nvmlDevice_t = std::ptr::null_mut();

/// Runs `body` in a process of its own, whose NVML has the header of `patch` and the number `driver`.
#[track_caller]
fn on_driver(patch: &str, driver: &str, flags: &[&str], body: impl FnOnce()) {
    Process::new("13.4").run(|_| {
        println!("The header of {patch}, as driver `{driver}`");
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let library = folder.path().join("libnvidia-ml.so.1");
        let fields: String = field_ids(patch).keys().map(|name| format!("FIELD({name}) ")).collect();
        let mut gcc = Command::new("gcc");
        gcc.args(["-shared", "-fPIC", "-Wno-deprecated-declarations", "-I"]).arg(include(patch)).args(flags);
        gcc.args([format!("-DDRIVER=\"{driver}\""), format!("-DFIELDS={fields}")]);
        run(gcc.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/nvml/fake.c")).arg("-o").arg(&library))
            .expect(0);
        // SAFETY: a body has its process to itself.
        unsafe { env::set_var("CYBIND_NVML_PATH", library) };
        body();
    });
}

fn include(patch: &str) -> PathBuf {
    let folder = run(cybind().args(["fetch", "--ctk", patch, "--library", "nvml"])).expect(0).stdout;
    Path::new(folder.trim_end()).join("include")
}

/// The number of each field id in a header, without the aliases.
fn field_ids(patch: &str) -> BTreeMap<String, u32> {
    let header = fs::read(include(patch).join("nvml.h")).unwrap();
    let id = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["#define", name, number, ..] if name.starts_with("NVML_FI_") && name != "NVML_FI_MAX" => {
            Some((name.to_owned(), number.parse().ok()?))
        }
        _ => None,
    };
    let ids: BTreeMap<String, u32> = String::from_utf8_lossy(&header).lines().filter_map(id).collect();
    assert!(ids.len() > 150, "{patch} has only {} field ids", ids.len());
    ids
}
