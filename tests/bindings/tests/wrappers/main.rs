//! The wrappers whose C functions are easy to call wrongly, and the values that they take and give.

#![cfg(target_os = "linux")]

mod cuda;
mod extremes;
mod nvml;
mod values;

use std::env;
use std::process::Command;

use test_support::cufile::Process;
use test_support::{run, toolkit};

/// Runs `body` in a process of its own, on fake.c compiled with the headers of `release`.
#[track_caller]
fn on_fakes(release: &str, body: impl FnOnce()) {
    Process::new(release).run(|_| {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let library = folder.path().join("libfake.so");
        let mut gcc = Command::new("gcc");
        gcc.args(["-shared", "-fPIC", "-Wno-deprecated-declarations", "-I"])
            .arg(toolkit(release).join("include"));
        run(gcc.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/wrappers/fake.c")).arg("-o").arg(&library))
            .expect(0);
        for name in ["DRIVER", "RUNTIME_11", "RUNTIME_13", "NVML"] {
            // SAFETY: a body has its process to itself.
            unsafe { env::set_var(format!("CYBIND_{name}_PATH"), &library) };
        }
        body();
    });
}
