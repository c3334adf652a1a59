//! The wrappers whose C functions are easy to call wrongly, and the values that they take and give.

#![cfg(target_os = "linux")]

mod cuda;
mod extremes;
mod nvml;
mod values;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use test_support::cufile::Process;
use test_support::{run, toolkit};

/// Runs `body` in a process of its own, on fake.c compiled with the headers of `release`.
#[track_caller]
fn on_fakes(release: &str, body: impl FnOnce()) {
    Process::new(release).run(|_| {
        use_fakes(release);
        body();
    });
}

/// Only for a process that runs one test.
fn use_fakes(release: &str) {
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("libfake-{release}.so"));
    let unfinished = library.with_extension(std::process::id().to_string());
    let mut gcc = Command::new("gcc");
    gcc.args(["-shared", "-fPIC", "-Wno-deprecated-declarations", "-I"])
        .arg(toolkit(release).join("include"));
    run(gcc.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/wrappers/fake.c")).arg("-o").arg(&unfinished))
        .expect(0);
    fs::rename(unfinished, &library).unwrap();
    for name in ["DRIVER", "RUNTIME_11", "RUNTIME_13", "NVML"] {
        // SAFETY: no other thread reads the environment.
        unsafe { env::set_var(format!("CYBIND_{name}_PATH"), &library) };
    }
}
