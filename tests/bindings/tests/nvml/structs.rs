//! The metrics array that grows, and structs that state their version.

use cybind_cuda::v13_5::nvml::{self, sys};
use cybind_cuda::{v12_0, v12_4, v12_6, v12_9};

use crate::{GPU, on_driver};

/// Fills the whole array of one release's struct, which is followed by bytes that nothing may touch.
macro_rules! assert_all_metrics {
    ($nvml:path) => {{
        use $nvml::{gpm_metrics_get, sys};
        #[repr(C)]
        struct Fenced(sys::nvmlGpmMetricsGet_t, [u8; 20_000]);
        let mut fenced = Box::new(Fenced(Default::default(), [0xAB; 20_000]));
        let request = &mut fenced.0;
        let count = request.metrics.len() as u32;
        (request.numMetrics, request.sample1, request.sample2) = (count, 1000 as _, 6000 as _);
        request.metrics.iter_mut().zip(1..).for_each(|(metric, id)| metric.metricId = id);
        unsafe { gpm_metrics_get(request) }.unwrap();
        assert_eq!(request.numMetrics, count);
        assert!(request.metrics.iter().map(|metric| metric.value).eq((5001..5001 + count).map(f64::from)));

        request.numMetrics += 1;
        assert_eq!(unsafe { sys::nvmlGpmMetricsGet(request) }, sys::NVML_ERROR_INVALID_ARGUMENT);
        (request.numMetrics, request.version) = (0, 77);
        assert_eq!(unsafe { sys::nvmlGpmMetricsGet(request) }, sys::NVML_ERROR_INVALID_ARGUMENT);
        assert!(fenced.1.iter().all(|byte| *byte == 0xAB), "the library wrote past the struct");
    }};
}

#[test]
fn any_number_of_metrics_works_with_any_length_of_the_librarys_array() {
    for (patch, driver) in
        [("12.4", "550.54.15"), ("12.9", "575.57.08"), ("13.2", "595.45"), ("13.5", "990.1")]
    {
        on_driver(patch, driver, &[], || {
            assert_all_metrics!(v12_0::nvml);
            assert_all_metrics!(v12_9::nvml);
            assert_all_metrics!(cybind_cuda::v13_2::nvml);
            assert_all_metrics!(nvml);
        });
    }
}

#[test]
fn a_versioned_struct_works_on_a_driver_that_knows_only_the_older_version() {
    for (patch, driver, summary) in [("12.4", "550.54.15", 0), ("13.0", "580.82.07", 1)] {
        on_driver(patch, driver, &[], || {
            let info = unsafe { nvml::device_get_gpu_fabric_info_v(GPU) }.unwrap();
            assert_eq!((info.clusterUuid, info.cliqueId, info.healthMask), ([9; 16], 42, 2));
            assert_eq!((info.version, info.healthSummary), (sys::nvmlGpuFabricInfo_v3, summary));
            assert_eq!(unsafe { v12_4::nvml::device_get_gpu_fabric_info_v(GPU) }.unwrap().cliqueId, 42);

            let mut unversioned = sys::nvmlGpuFabricInfoV_t { version: 0, ..Default::default() };
            let status = unsafe { sys::nvmlDeviceGetGpuFabricInfoV(GPU, &mut unversioned) };
            assert_eq!(status, sys::NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
        });
    }
}

#[test]
fn an_input_that_the_older_version_cannot_hold_is_not_dropped() {
    on_driver("12.4", "550.54.15", &[], || {
        let ask = |mode: u32| {
            let mut id = 0;
            let mut list = sys::nvmlVgpuPlacementList_t { mode, placementIds: &mut id, ..Default::default() };
            (unsafe { sys::nvmlDeviceGetVgpuTypeSupportedPlacements(GPU, 17, &mut list) }, list.count, id)
        };
        assert_eq!(ask(0), (sys::NVML_SUCCESS, 1, 17));
        assert_eq!(ask(1), (sys::NVML_ERROR_ARGUMENT_VERSION_MISMATCH, 0, 0));
    });
}

#[test]
fn the_fabric_health_mask_has_two_bits_in_every_release() {
    let later = sys::NVML_GPU_FABRIC_HEALTH_MASK_WIDTH_DEGRADED_BW;
    assert_eq!(later, 0x3);
    assert_eq!(v12_4::nvml::sys::NVML_GPU_FABRIC_HEALTH_MASK_WIDTH_DEGRADED_BW, later);
    assert_eq!(v12_6::nvml::sys::NVML_GPU_FABRIC_HEALTH_MASK_WIDTH_DEGRADED_BW, later);
}
