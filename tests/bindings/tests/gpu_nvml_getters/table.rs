//! The getters to compare. Rust and Python spell most arguments alike.

use crate::Getter;
use crate::values::{Values, Words};

/// A row is the call, then perhaps `{fields}` of a struct or `[fields]` of each in a list, `~ drift`,
/// and `= "Python's expression"`.
macro_rules! rows {
    ($gpu:ident: $(
        $wrapper:ident $arguments:tt $({$($field:ident)*})? $([$($each:ident)*])? $(~ $drift:literal)? $(= $python:literal)?;
    )*) => {
        vec![$(Getter {
            wrapper: stringify!($wrapper),
            python: [$($python,)? stringify!($arguments)][0],
            fields: stringify!($($($field)*)? $($($each)*)?),
            drift: [$($drift as f64,)? 0.0][0],
            #[allow(unused_unsafe, unused_variables)]
            call: || {
                let $gpu = device_get_handle_by_index(0)?;
                let value = unsafe { $wrapper $arguments }?;
                $(let value = Words([$(value.$field.values()),*].concat());)?
                $(let value = Vec::from_iter(value.iter().map(|it| Words([$(it.$each.values()),*].concat())));)?
                Ok(value.values())
            },
        }),*]
    };
}

/// Those that 12.0 has.
macro_rules! since_12_0 {
    () => {{
        fn field_values(gpu: nvmlDevice_t) -> Result<Vec<u64>> {
            let ids = [NVML_FI_DEV_ECC_CURRENT, NVML_FI_DEV_ECC_PENDING, NVML_FI_DEV_NVLINK_LINK_COUNT];
            let mut values = ids.map(|id| nvmlFieldValue_t { fieldId: id as u32, ..Default::default() });
            unsafe { device_get_field_values(gpu, &mut values) }?;
            let number = |it: &nvmlFieldValue_t| match it.nvmlReturn {
                NVML_SUCCESS => u64::from(unsafe { it.value.uiVal }),
                failure => 1000 + failure.0 as u64,
            };
            Ok(values.iter().map(number).collect())
        }
        rows! { gpu:
            system_get_driver_version();
            system_get_nvml_version();
            system_get_cuda_driver_version();
            system_get_cuda_driver_version_v2() = "nvmlSystemGetCudaDriverVersion_v2()";
            system_get_process_name(1);
            unit_get_count();
            get_excluded_device_count();
            device_get_count();
            device_get_name(gpu);
            device_get_brand(gpu);
            device_get_index(gpu);
            device_get_serial(gpu);
            device_get_uuid(gpu);
            device_get_minor_number(gpu);
            device_get_architecture(gpu);
            device_get_attributes(gpu) {multiprocessorCount memorySizeMB};
            device_get_board_id(gpu);
            device_get_board_part_number(gpu);
            device_get_multi_gpu_board(gpu);
            device_on_same_board(gpu, gpu);
            device_get_vbios_version(gpu);
            device_get_gsp_firmware_version(gpu);
            device_get_gsp_firmware_mode(gpu);
            device_get_inforom_version(gpu, NVML_INFOROM_OEM);
            device_get_inforom_image_version(gpu);
            device_get_inforom_configuration_checksum(gpu);
            device_get_cuda_compute_capability(gpu);
            device_get_num_gpu_cores(gpu);
            device_get_irq_num(gpu);
            device_get_memory_affinity(gpu, 4, 0);
            device_get_cpu_affinity_within_scope(gpu, 4, 1);
            device_get_cpu_affinity(gpu, 4);
            device_get_topology_common_ancestor(gpu, gpu);
            device_get_p2p_status(gpu, gpu, NVML_P2P_CAPS_INDEX_WRITE);
            device_get_display_mode(gpu);
            device_get_display_active(gpu);
            device_get_persistence_mode(gpu);
            device_get_compute_mode(gpu);
            device_get_gpu_operation_mode(gpu);
            device_get_driver_model(gpu);
            device_get_virtualization_mode(gpu);
            device_get_api_restriction(gpu, NVML_RESTRICTED_API_SET_APPLICATION_CLOCKS);
            device_get_supported_event_types(gpu);
            device_get_grid_licensable_features(gpu) {isGridLicenseSupported licensableFeaturesCount};
            device_get_bridge_chip_info(gpu) {bridgeCount};
            device_get_bus_type(gpu);
            device_get_pci_info(gpu) {domain bus device pciDeviceId pciSubSystemId};
            device_get_max_pcie_link_generation(gpu);
            device_get_gpu_max_pcie_link_generation(gpu);
            device_get_max_pcie_link_width(gpu);
            device_get_curr_pcie_link_generation(gpu) ~ 4;
            device_get_curr_pcie_link_width(gpu);
            device_get_pcie_link_max_speed(gpu);
            device_get_pcie_speed(gpu) ~ 30000;
            device_get_pcie_throughput(gpu, NVML_PCIE_UTIL_TX_BYTES) ~ 1e6;
            device_get_pcie_replay_counter(gpu) ~ 1;
            device_get_clock_info(gpu, NVML_CLOCK_SM) ~ 2000;
            device_get_clock_info(gpu, NVML_CLOCK_MEM);
            device_get_max_clock_info(gpu, NVML_CLOCK_SM);
            device_get_applications_clock(gpu, NVML_CLOCK_GRAPHICS);
            device_get_default_applications_clock(gpu, NVML_CLOCK_MEM);
            device_get_clock(gpu, NVML_CLOCK_MEM, NVML_CLOCK_ID_CURRENT);
            device_get_max_customer_boost_clock(gpu, NVML_CLOCK_GRAPHICS);
            device_get_supported_memory_clocks(gpu);
            device_get_supported_graphics_clocks(gpu, device_get_max_clock_info(gpu, NVML_CLOCK_MEM)?)
                = "nvmlDeviceGetSupportedGraphicsClocks(gpu, nvmlDeviceGetMaxClockInfo(gpu, NVML_CLOCK_MEM))";
            device_get_auto_boosted_clocks_enabled(gpu);
            device_get_adaptive_clock_info_status(gpu);
            device_get_min_max_clock_of_pstate(gpu, NVML_CLOCK_SM, NVML_PSTATE_0);
            device_get_gpc_clk_vf_offset(gpu);
            device_get_mem_clk_vf_offset(gpu);
            device_get_gpc_clk_min_max_vf_offset(gpu);
            device_get_mem_clk_min_max_vf_offset(gpu);
            device_get_current_clocks_throttle_reasons(gpu) ~ 1;
            device_get_supported_clocks_throttle_reasons(gpu);
            device_get_violation_status(gpu, NVML_PERF_POLICY_POWER) {referenceTime violationTime} ~ 1e6;
            device_get_performance_state(gpu) ~ 15;
            device_get_power_state(gpu) ~ 15;
            device_get_power_source(gpu);
            device_get_power_management_mode(gpu);
            device_get_power_management_limit(gpu);
            device_get_power_management_limit_constraints(gpu);
            device_get_power_management_default_limit(gpu);
            device_get_enforced_power_limit(gpu);
            device_get_power_usage(gpu) ~ 50000;
            device_get_total_energy_consumption(gpu) ~ 1;
            device_get_temperature(gpu, NVML_TEMPERATURE_GPU) ~ 5;
            device_get_temperature_threshold(gpu, NVML_TEMPERATURE_THRESHOLD_SHUTDOWN);
            device_get_num_fans(gpu);
            device_get_fan_speed(gpu) ~ 10;
            device_get_fan_speed_v2(gpu, 0) ~ 10 = "nvmlDeviceGetFanSpeed_v2(gpu, 0)";
            device_get_target_fan_speed(gpu, 0) ~ 10;
            device_get_min_max_fan_speed(gpu);
            device_get_memory_bus_width(gpu);
            device_get_memory_info(gpu) {total free used} ~ 1e8;
            device_get_memory_info_v2(gpu) {total reserved free used} ~ 1e8 = "nvmlDeviceGetMemoryInfo(gpu, nvmlMemory_v2)";
            device_get_bar1_memory_info(gpu) {bar1Total bar1Free bar1Used} ~ 1e8;
            device_get_ecc_mode(gpu);
            device_get_default_ecc_mode(gpu);
            device_get_total_ecc_errors(gpu, NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_AGGREGATE_ECC);
            device_get_detailed_ecc_errors(gpu, NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_VOLATILE_ECC) {l1Cache l2Cache deviceMemory};
            device_get_memory_error_counter(gpu, NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_VOLATILE_ECC, NVML_MEMORY_LOCATION_DRAM);
            device_get_retired_pages(gpu, NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR);
            device_get_retired_pages_pending_status(gpu);
            device_get_remapped_rows(gpu);
            device_get_row_remapper_histogram(gpu) {max high partial low none};
            device_get_utilization_rates(gpu) {gpu memory} ~ 100;
            device_get_encoder_utilization(gpu) ~ 100;
            device_get_decoder_utilization(gpu) ~ 100;
            device_get_encoder_capacity(gpu, NVML_ENCODER_QUERY_H264);
            device_get_encoder_stats(gpu);
            device_get_encoder_sessions(gpu) [sessionId pid];
            device_get_fbc_stats(gpu) {sessionsCount averageFPS averageLatency};
            device_get_fbc_sessions(gpu) [sessionId pid];
            device_get_compute_running_processes(gpu) [pid gpuInstanceId computeInstanceId];
            device_get_graphics_running_processes(gpu) [pid];
            device_get_mps_compute_running_processes(gpu) [pid];
            device_get_accounting_mode(gpu);
            device_get_accounting_buffer_size(gpu);
            device_get_accounting_pids(gpu);
            device_get_nvlink_state(gpu, 0);
            device_get_nvlink_version(gpu, 0);
            device_get_nvlink_capability(gpu, 0, NVML_NVLINK_CAP_P2P_SUPPORTED);
            device_get_nvlink_remote_pci_info(gpu, 0) {domain bus device};
            device_get_nvlink_remote_device_type(gpu, 0);
            device_get_nvlink_error_counter(gpu, 0, NVML_NVLINK_ERROR_DL_REPLAY) ~ 1;
            device_get_mig_mode(gpu);
            device_get_max_mig_device_count(gpu);
            device_is_mig_device_handle(gpu);
            device_get_gpu_instance_id(gpu);
            device_get_compute_instance_id(gpu);
            device_get_gpu_instance_profile_info_v(gpu, 0) {id sliceCount multiprocessorCount memorySizeMB};
            gpm_query_device_support(gpu) {isSupportedDevice};
            field_values(gpu) = "[1000 + it.nvmlReturn if it.nvmlReturn else it.value.uiVal for it in nvmlDeviceGetFieldValues(\
                gpu, [NVML_FI_DEV_ECC_CURRENT, NVML_FI_DEV_ECC_PENDING, NVML_FI_DEV_NVLINK_LINK_COUNT])]";
        }
    }};
}

/// Those that go through an adapter in at least one release, and a few more.
macro_rules! since_12_9 {
    () => {{
        /// The statuses of two fields that 12.9 numbers differently. Python gets the numbers of drivers since 580.82.
        fn renumbered_fields(gpu: nvmlDevice_t) -> Result<Vec<nvmlReturn_t>> {
            let ids = [NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN, NVML_FI_PWR_SMOOTHING_ENABLED];
            let mut values = ids.map(|id| nvmlFieldValue_t { fieldId: id as u32, ..Default::default() });
            unsafe { device_get_field_values(gpu, &mut values) }?;
            Ok(values.map(|it| it.nvmlReturn).into())
        }
        rows! { gpu:
            device_get_module_id(gpu);
            device_get_numa_node_id(gpu);
            device_get_jpg_utilization(gpu) ~ 100;
            device_get_ofa_utilization(gpu) ~ 100;
            device_get_supported_clocks_event_reasons(gpu);
            device_get_gpu_fabric_info_v(gpu) {status cliqueId state healthMask}
                = "filled(nvmlDeviceGetGpuFabricInfoV, c_nvmlGpuFabricInfoV_t())";
            device_get_platform_info(gpu) {slotNumber trayIndex hostId peerType moduleId}
                = "filled(nvmlDeviceGetPlatformInfo, c_nvmlPlatformInfo_v2_t())";
            renumbered_fields(gpu) = "[it.nvmlReturn for it in nvmlDeviceGetFieldValues(gpu, [269, 251])]";
        }
    }};
}

pub fn by_release() -> [(&'static str, Vec<Getter>); 3] {
    macro_rules! of {
        ($release:ident: $($rows:ident),*) => {{
            use cybind_cuda::$release::nvml::{sys::*, *};
            [$($rows!()),*].into_iter().flatten().collect()
        }};
    }
    [
        ("12.0", of!(v12_0: since_12_0)),
        ("12.9", of!(v12_9: since_12_0, since_12_9)),
        ("13.5", of!(v13_5: since_12_0, since_12_9)),
    ]
}
