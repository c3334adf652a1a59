//! NVIDIA's own NVML 535, from Debian's non-free packages. It loads without a driver, but cannot start.

use std::fs;

use cybind_cuda::v13_5::nvml::{self, sys};
use test_support::cufile::Process;
use test_support::drivers;

use crate::GPU;

#[test]
#[ignore = "needs Debian 12's apt"]
fn the_real_nvml_535_is_identified_before_init() {
    let library = drivers::nvml();
    Process::new("13.4").env("CYBIND_NVML_PATH", &library).run(|_| {
        // The file is libnvidia-ml.so.535.261.03, or a later one.
        let file = fs::canonicalize(&library).unwrap();
        let driver = file.to_str().unwrap().split(".so.").last().unwrap().replace(".0", ".");
        assert!(driver.starts_with("535."), "{driver}");
        assert!(nvml::loaded_version().is_err(), "NVML tells CUDA's version only after `init`");
        let error = unsafe { nvml::device_get_platform_info(GPU) }.unwrap_err().to_string();
        assert!(error.contains(&format!("is version 12.{driver}")), "{error}");

        // On a driver that could not be identified, the bindings would refuse this id without a call.
        let mut value = sys::nvmlFieldValue_t {
            fieldId: sys::NVML_FI_PWR_SMOOTHING_ENABLED as u32,
            ..Default::default()
        };
        assert_eq!(
            unsafe { sys::nvmlDeviceGetFieldValues(GPU, 1, &mut value) },
            sys::NVML_ERROR_UNINITIALIZED
        );

        for legacy in ["nvmlInit_v1", "nvmlDeviceGetPciInfo_v2", "nvmlDeviceGetComputeRunningProcesses_v2"] {
            assert!(nvml::is_available(legacy), "{legacy}");
        }
        // R535 has only the plain symbol.
        let error = unsafe { nvml::device_get_driver_model(GPU) }.unwrap_err();
        assert_eq!(error.code(), Some(sys::NVML_ERROR_UNINITIALIZED.0), "{error}");
    });
}
