//! Version skew on a real GPU, where the per-GPU statistics are filled in.
//!
//! With `CYBIND_TEST_TOOLKITS=DIR`, where `DIR/13.3/lib` and `DIR/13.4/lib` hold the libraries, the
//! test binary needs neither cargo nor a network.

mod skew_support;

use std::ffi::c_void;
use std::path::Path;

use cybind_cuda::v13_4::runtime::sys as runtime;
use skew_support::{READS, Stats, WRITES, assert_same, count_some_io, stats, total};
use test_support::cufile::with_library;

fn device_buffer() -> *mut c_void {
    let mut buffer = std::ptr::null_mut();
    assert_eq!(unsafe { runtime::cudaMalloc(&mut buffer, 1 << 20) }, runtime::cudaSuccess);
    buffer
}

fn count_device_io(folder: &Path) {
    unsafe { count_some_io(folder, device_buffer()) };
}

fn assert_one_busy_gpu(stats: &Stats) {
    for level_3 in [&stats.through_sys[2], &stats.through_wrappers[2]] {
        let seen = ["num_gpus", "per_gpu_stats.0.read_bytes", "per_gpu_stats.0.writes_bytes"]
            .map(|path| level_3[path]);
        println!("GPUs, bytes read, bytes written: {seen:?}");
        assert_eq!(seen, [1, total(&READS), total(&WRITES)]);
    }
}

#[test]
#[ignore = "needs one GPU"]
fn gpu_older_bindings_read_a_newer_librarys_per_gpu_stats() {
    with_library("13.4", |folder| {
        count_device_io(folder);
        let seen = stats!(v13_3);
        assert_one_busy_gpu(&seen);
        assert_same(&seen, &stats!(v13_4), "bindings 13.3 on library 13.4");
    });
}

#[test]
#[ignore = "needs one GPU"]
fn gpu_newer_bindings_read_an_older_librarys_per_gpu_stats() {
    with_library("13.3", |folder| {
        count_device_io(folder);
        let seen = stats!(v13_4);
        assert_one_busy_gpu(&seen);
        assert_same(&seen, &stats!(v13_3), "bindings 13.4 on library 13.3");
    });
}

#[test]
#[ignore = "needs one GPU"]
fn gpu_an_older_runtime_reports_no_locality_domain() {
    with_library("13.3", |_| {
        let (buffer, mut attributes) = (device_buffer(), runtime::cudaPointerAttributes::default());
        assert_eq!(
            unsafe { runtime::cudaPointerGetAttributes(&mut attributes, buffer) },
            runtime::cudaSuccess
        );
        assert_eq!((attributes.type_, attributes.devicePointer), (runtime::cudaMemoryTypeDevice, buffer));
        assert_eq!(attributes.locality_domain_ordinal(), -1);
    });
}
