//! The libraries beyond the driver, the runtime, NVML and cuFile, on NVIDIA's real builds.
//!
//! Tests without a GPU get their wheels in a Python environment. Those with one use CUDA 13.0, wherever
//! the loader finds it.

#![cfg(target_os = "linux")]

mod conversions;
mod cublas;
mod cublaslt;
mod cudnn;
mod cufft;
mod cupti;
mod curand;
mod cusolver;
mod cusparse;
mod cusparselt;
mod cutensor;
mod dependencies;
mod device;
mod extremes;
mod handles;
mod matrices;
mod nccl;
mod nvcomp;
mod nvfatbin;
mod nvjitlink;
mod nvrtc;
mod nvvm;
mod opened;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use test_support::run;

/// What a C program prints. `linked` are the files of its libraries.
fn output_of_c(source: &str, includes: &[PathBuf], linked: &[PathBuf]) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("main.c"), source).unwrap();
    let mut gcc = Command::new("gcc");
    gcc.args(["-w", "main.c", "-o", "main"]).args(linked).current_dir(folder.path());
    for include in includes {
        gcc.arg("-I").arg(include);
    }
    run(&mut gcc).expect(0);
    let folders = std::env::join_paths(linked.iter().map(|file| file.parent().unwrap())).unwrap();
    run(Command::new(folder.path().join("main")).env("LD_LIBRARY_PATH", folders)).expect(0).stdout
}

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

/// How many bytes of the heap each call of `body` leaks, on average.
fn leak_per_call(body: impl Fn()) -> usize {
    const CALLS: usize = 200;
    let allocated_after_calls = || {
        (0..CALLS).for_each(|_| body());
        unsafe { libc::mallinfo2() }.uordblks
    };
    let (before, after) = (allocated_after_calls(), allocated_after_calls());
    // The allocator's own caches fill up over many calls. A leak takes a whole block each time, which is 32 bytes or more.
    Some(after.saturating_sub(before) / CALLS).filter(|bytes| *bytes >= 16).unwrap_or(0)
}
