//! Older symbols, and the two versions that NVML reports.

use cybind_cuda::Version;
use cybind_cuda::v13_5::nvml::{self, sys};

use crate::{GPU, on_driver};

#[test]
fn the_driver_model_comes_from_whichever_symbol_the_driver_has() {
    let (old, new) =
        ((sys::NVML_DRIVER_WDDM, sys::NVML_DRIVER_WDM), (sys::NVML_DRIVER_MCDM, sys::NVML_DRIVER_MCDM));
    for (patch, driver, models) in [("12.4", "550.54.15", old), ("12.5", "555.42.06", new)] {
        on_driver(patch, driver, &[], || {
            assert!(nvml::is_available("nvmlDeviceGetDriverModel"));
            assert_eq!(unsafe { nvml::device_get_driver_model(GPU) }.unwrap(), models);
            assert_eq!(unsafe { nvml::device_get_driver_model_v1(GPU) }.unwrap(), old);
        });
    }
}

#[test]
fn legacy_names_bind_the_plain_symbols() {
    on_driver("13.5", "990.10.01", &[], || {
        // The fake counts ten for the version of the symbol that counts, and one for that which initialised.
        nvml::init_v1().unwrap();
        assert_eq!((nvml::device_get_count_v1().unwrap(), nvml::device_get_count().unwrap()), (11, 21));
        nvml::init().unwrap();
        assert_eq!(nvml::device_get_count_v1().unwrap(), 12);
        assert_eq!(
            unsafe { nvml::device_get_compute_running_processes_v2(GPU) }.unwrap()[2].computeInstanceId,
            2
        );
    });
}

#[test]
fn the_loaded_version_is_still_that_of_cuda() {
    on_driver("12.2.0", "535.54.03", &[], || {
        assert!(nvml::loaded_version().is_err());
        nvml::init().unwrap();
        assert_eq!(nvml::loaded_version().unwrap(), Version::new(13, 5, 0));
    });
}
