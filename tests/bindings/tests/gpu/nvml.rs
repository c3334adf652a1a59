//! NVML's answers, checked against the driver's.

use cybind_cuda::v13_4::driver;
use cybind_cuda::v13_4::nvml::{self, sys};

use crate::on_gpu;

pub fn first_gpu() -> sys::nvmlDevice_t {
    nvml::init().unwrap();
    let bus = driver::device_get_pci_bus_id(driver::device_get(0).unwrap()).unwrap();
    nvml::device_get_handle_by_pci_bus_id(&bus).unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_nvml_agrees_with_the_driver() {
    on_gpu("13.4", |_| unsafe {
        let (gpu, device) = (first_gpu(), driver::device_get(0).unwrap());
        let name = nvml::device_get_name(gpu).unwrap();
        println!("{name:?}, driver {:?}", nvml::system_get_driver_version().unwrap());
        assert_eq!(name, driver::device_get_name(device).unwrap());
        assert!(nvml::device_get_count().unwrap() >= driver::device_get_count().unwrap() as u32);
        assert_eq!(nvml::system_get_cuda_driver_version().unwrap(), driver::driver_get_version().unwrap());

        let hex = driver::device_get_uuid(device).unwrap().bytes.map(|byte| format!("{byte:02x}")).concat();
        let uuid = nvml::device_get_uuid(gpu).unwrap();
        assert_eq!(uuid.to_str().unwrap().replace('-', ""), format!("GPU{hex}"));
        assert_eq!(nvml::device_get_handle_by_uuid(&uuid).unwrap(), gpu);

        // This one fails unless the struct's `version` is set.
        let memory = nvml::device_get_memory_info_v2(gpu).unwrap();
        assert_eq!(memory.total, nvml::device_get_memory_info(gpu).unwrap().total);
        assert!(memory.total >= driver::device_total_mem(device).unwrap() as u64);
        nvml::shutdown().unwrap();
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_nvml_fetches_lists_and_nvlink_state() {
    on_gpu("13.4", |_| unsafe {
        let gpu = first_gpu();
        if let Some(memory_clocks) = supported(nvml::device_get_supported_memory_clocks(gpu)) {
            let fastest = *memory_clocks.iter().max().unwrap();
            assert_eq!(fastest, nvml::device_get_max_clock_info(gpu, sys::NVML_CLOCK_MEM).unwrap());
            let clocks = nvml::device_get_supported_graphics_clocks(gpu, fastest).unwrap();
            println!("{} graphics clocks", clocks.len());
            assert!(!clocks.is_empty() && !clocks.contains(&0));
        }
        let processes = nvml::device_get_compute_running_processes(gpu).unwrap();
        println!("{} processes", processes.len());

        if let Some(state) = supported(nvml::device_get_nvlink_state(gpu, 0)) {
            println!("NVLink 0: {state:?}");
            assert!([sys::NVML_FEATURE_ENABLED, sys::NVML_FEATURE_DISABLED].contains(&state));
        }
        if let Some(info) = supported(nvml::device_get_nvlink_info(gpu)) {
            let firmware = &info.firmwareInfo;
            println!("{} NVLink firmware versions", firmware.numValidEntries);
            assert_eq!(firmware.firmware_version().len(), firmware.numValidEntries as usize);
        }
        assert!(nvml::device_get_nvlink_state(gpu, 9999).unwrap_err().code().is_some());
    });
}

/// `None` where this GPU lacks the feature. Any other failure fails the test.
#[track_caller]
pub fn supported<T>(result: cybind_cuda::Result<T>) -> Option<T> {
    match result {
        Err(error) if error.code() == Some(sys::NVML_ERROR_NOT_SUPPORTED.0) => {
            println!("{error}");
            None
        }
        other => Some(other.unwrap()),
    }
}
