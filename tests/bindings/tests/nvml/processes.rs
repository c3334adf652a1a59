//! The lists of running processes, whose entries have 32 bytes on early R535 drivers and 24 elsewhere.

use cybind_cuda::v13_5::nvml::{self, sys};
use cybind_cuda::{Error, LoadErrorKind, v12_0};

use crate::{GPU, on_driver};

/// Asserts that all three lists are right in old and new bindings, and came from the symbol `_v{symbol}`.
fn assert_listed_by(symbol: u32) {
    let expected = [0, 1, 2].map(|nth| (100 + nth, (1 << 40) + u64::from(nth), u32::MAX, symbol));
    macro_rules! check {
        ($($list:path),*) => {$(
            let processes = unsafe { $list(GPU) }.unwrap().into_iter();
            let seen = processes.map(|it| (it.pid, it.usedGpuMemory, it.gpuInstanceId, it.computeInstanceId));
            assert_eq!(Vec::from_iter(seen), expected, "{}", stringify!($list));
        )*};
    }
    check!(
        nvml::device_get_compute_running_processes,
        nvml::device_get_graphics_running_processes,
        nvml::device_get_mps_compute_running_processes,
        v12_0::nvml::device_get_compute_running_processes
    );
}

#[test]
fn entries_of_32_bytes_are_translated() {
    for (patch, driver) in [("12.2.0", "535.43.02"), ("12.2.1", "535.86.10")] {
        on_driver(patch, driver, &[], || {
            assert_listed_by(3);

            let mut room = [sys::nvmlProcessInfo_t { pid: 7, ..Default::default() }; 5];
            let mut list = |mut count: u32| {
                let status =
                    unsafe { sys::nvmlDeviceGetComputeRunningProcesses(GPU, &mut count, room.as_mut_ptr()) };
                (status, count, room.map(|process| process.pid))
            };
            assert_eq!(list(2), (sys::NVML_ERROR_INSUFFICIENT_SIZE, 3, [7; 5]));
            assert_eq!(list(3), (sys::NVML_SUCCESS, 3, [100, 101, 102, 7, 7]));
            assert_eq!(list(5), (sys::NVML_SUCCESS, 3, [100, 101, 102, 7, 7]));
        });
    }
}

#[test]
fn other_drivers_are_called_directly_however_new() {
    for (patch, driver) in [("12.1", "530.30.02"), ("12.2", "535.104.05"), ("13.5", "990.10.01")] {
        on_driver(patch, driver, &[], || assert_listed_by(3));
    }
}

#[test]
fn the_older_symbol_serves_where_the_newer_is_missing_or_in_doubt() {
    on_driver("12.2.1", "535.98", &["-DWITHOUT_V3"], || assert_listed_by(2));
    on_driver("12.1", "510.47.03", &["-DWITHOUT_V3"], || assert_listed_by(2));
    on_driver("12.2.1", "535.98", &[], || assert_listed_by(2));
    on_driver("12.2.0", "", &[], || assert_listed_by(2));
}

#[test]
fn a_doubt_without_the_older_symbol_is_an_error() {
    on_driver("12.2.1", "535.98", &["-DWITHOUT_V2"], || {
        let error = unsafe { nvml::device_get_compute_running_processes(GPU) }.unwrap_err();
        assert!(
            matches!(&error, Error::Load(error) if error.kind() == LoadErrorKind::Incompatible),
            "{error}"
        );
        assert!(error.to_string().contains("version 12.535.98"), "{error}");
    });
}
