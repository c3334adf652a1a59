//! The getters to compare. Rust and Python spell most arguments alike.

use crate::Getter;
use crate::values::{Values, Words};

/// A row is the method of `nvml::Device` or `_`, then the call of the wrapper, then perhaps `{fields}` of a struct or `[fields]` of each in a list, `~ drift`,
/// and `= "Python's expression"`.
macro_rules! rows {
    ($gpu:ident: $(
        $method:tt: $wrapper:ident $arguments:tt $({$($field:ident)*})? $([$($each:ident)*])? $(~ $drift:literal)? $(= $python:literal)?;
    )*) => {
        vec![$(Getter {
            wrapper: stringify!($wrapper),
            is_method: stringify!($method) != "_",
            python: [$($python,)? stringify!($arguments)][0],
            fields: stringify!($($($field)*)? $($($each)*)?),
            drift: [$($drift as f64,)? 0.0][0],
            #[allow(unused_unsafe, unused_variables)]
            call: || {
                let $gpu = subject!();
                let value = unsafe { call!($method, $wrapper $arguments) }?;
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
            _: system_get_driver_version();
            _: system_get_nvml_version();
            _: system_get_cuda_driver_version();
            _: system_get_cuda_driver_version_v2() = "nvmlSystemGetCudaDriverVersion_v2()";
            _: system_get_process_name(1);
            _: unit_get_count();
            _: get_excluded_device_count();
            _: device_get_count();
            name: device_get_name(gpu);
            brand: device_get_brand(gpu);
            index: device_get_index(gpu);
            serial: device_get_serial(gpu);
            uuid: device_get_uuid(gpu);
            minor_number: device_get_minor_number(gpu);
            architecture: device_get_architecture(gpu);
            attributes: device_get_attributes(gpu) {multiprocessorCount memorySizeMB};
            board_id: device_get_board_id(gpu);
            board_part_number: device_get_board_part_number(gpu);
            multi_gpu_board: device_get_multi_gpu_board(gpu);
            on_same_board: device_on_same_board(gpu, gpu);
            vbios_version: device_get_vbios_version(gpu);
            gsp_firmware_version: device_get_gsp_firmware_version(gpu);
            gsp_firmware_mode: device_get_gsp_firmware_mode(gpu);
            inforom_version: device_get_inforom_version(gpu, NVML_INFOROM_OEM);
            inforom_image_version: device_get_inforom_image_version(gpu);
            inforom_configuration_checksum: device_get_inforom_configuration_checksum(gpu);
            cuda_compute_capability: device_get_cuda_compute_capability(gpu);
            num_gpu_cores: device_get_num_gpu_cores(gpu);
            irq_num: device_get_irq_num(gpu);
            memory_affinity: device_get_memory_affinity(gpu, 4, 0);
            cpu_affinity_within_scope: device_get_cpu_affinity_within_scope(gpu, 4, 1);
            cpu_affinity: device_get_cpu_affinity(gpu, 4);
            topology_common_ancestor: device_get_topology_common_ancestor(gpu, gpu);
            p2p_status: device_get_p2p_status(gpu, gpu, NVML_P2P_CAPS_INDEX_WRITE);
            display_mode: device_get_display_mode(gpu);
            display_active: device_get_display_active(gpu);
            persistence_mode: device_get_persistence_mode(gpu);
            compute_mode: device_get_compute_mode(gpu);
            gpu_operation_mode: device_get_gpu_operation_mode(gpu);
            driver_model: device_get_driver_model(gpu);
            virtualization_mode: device_get_virtualization_mode(gpu);
            api_restriction: device_get_api_restriction(gpu, NVML_RESTRICTED_API_SET_APPLICATION_CLOCKS);
            supported_event_types: device_get_supported_event_types(gpu);
            grid_licensable_features: device_get_grid_licensable_features(gpu) {isGridLicenseSupported licensableFeaturesCount};
            bridge_chip_info: device_get_bridge_chip_info(gpu) {bridgeCount};
            bus_type: device_get_bus_type(gpu);
            pci_info: device_get_pci_info(gpu) {domain bus device pciDeviceId pciSubSystemId};
            max_pcie_link_generation: device_get_max_pcie_link_generation(gpu);
            gpu_max_pcie_link_generation: device_get_gpu_max_pcie_link_generation(gpu);
            max_pcie_link_width: device_get_max_pcie_link_width(gpu);
            curr_pcie_link_generation: device_get_curr_pcie_link_generation(gpu) ~ 4;
            curr_pcie_link_width: device_get_curr_pcie_link_width(gpu);
            pcie_link_max_speed: device_get_pcie_link_max_speed(gpu);
            pcie_speed: device_get_pcie_speed(gpu) ~ 30000;
            pcie_throughput: device_get_pcie_throughput(gpu, NVML_PCIE_UTIL_TX_BYTES) ~ 1e6;
            pcie_replay_counter: device_get_pcie_replay_counter(gpu) ~ 1;
            clock_info: device_get_clock_info(gpu, NVML_CLOCK_SM) ~ 2000;
            clock_info: device_get_clock_info(gpu, NVML_CLOCK_MEM);
            max_clock_info: device_get_max_clock_info(gpu, NVML_CLOCK_SM);
            applications_clock: device_get_applications_clock(gpu, NVML_CLOCK_GRAPHICS);
            default_applications_clock: device_get_default_applications_clock(gpu, NVML_CLOCK_MEM);
            clock: device_get_clock(gpu, NVML_CLOCK_MEM, NVML_CLOCK_ID_CURRENT);
            max_customer_boost_clock: device_get_max_customer_boost_clock(gpu, NVML_CLOCK_GRAPHICS);
            supported_memory_clocks: device_get_supported_memory_clocks(gpu);
            supported_graphics_clocks: device_get_supported_graphics_clocks(gpu, device_get_max_clock_info(first_gpu()?, NVML_CLOCK_MEM)?)
                = "nvmlDeviceGetSupportedGraphicsClocks(gpu, nvmlDeviceGetMaxClockInfo(gpu, NVML_CLOCK_MEM))";
            auto_boosted_clocks_enabled: device_get_auto_boosted_clocks_enabled(gpu);
            adaptive_clock_info_status: device_get_adaptive_clock_info_status(gpu);
            min_max_clock_of_pstate: device_get_min_max_clock_of_pstate(gpu, NVML_CLOCK_SM, NVML_PSTATE_0);
            gpc_clk_vf_offset: device_get_gpc_clk_vf_offset(gpu);
            mem_clk_vf_offset: device_get_mem_clk_vf_offset(gpu);
            gpc_clk_min_max_vf_offset: device_get_gpc_clk_min_max_vf_offset(gpu);
            mem_clk_min_max_vf_offset: device_get_mem_clk_min_max_vf_offset(gpu);
            current_clocks_throttle_reasons: device_get_current_clocks_throttle_reasons(gpu) ~ 1;
            supported_clocks_throttle_reasons: device_get_supported_clocks_throttle_reasons(gpu);
            violation_status: device_get_violation_status(gpu, NVML_PERF_POLICY_POWER) {referenceTime violationTime} ~ 1e6;
            performance_state: device_get_performance_state(gpu) ~ 15;
            power_state: device_get_power_state(gpu) ~ 15;
            power_source: device_get_power_source(gpu);
            power_management_mode: device_get_power_management_mode(gpu);
            power_management_limit: device_get_power_management_limit(gpu);
            power_management_limit_constraints: device_get_power_management_limit_constraints(gpu);
            power_management_default_limit: device_get_power_management_default_limit(gpu);
            enforced_power_limit: device_get_enforced_power_limit(gpu);
            power_usage: device_get_power_usage(gpu) ~ 50000;
            total_energy_consumption: device_get_total_energy_consumption(gpu) ~ 1;
            temperature: device_get_temperature(gpu, NVML_TEMPERATURE_GPU) ~ 5;
            temperature_threshold: device_get_temperature_threshold(gpu, NVML_TEMPERATURE_THRESHOLD_SHUTDOWN);
            num_fans: device_get_num_fans(gpu);
            fan_speed: device_get_fan_speed(gpu) ~ 10;
            fan_speed_v2: device_get_fan_speed_v2(gpu, 0) ~ 10 = "nvmlDeviceGetFanSpeed_v2(gpu, 0)";
            target_fan_speed: device_get_target_fan_speed(gpu, 0) ~ 10;
            min_max_fan_speed: device_get_min_max_fan_speed(gpu);
            memory_bus_width: device_get_memory_bus_width(gpu);
            memory_info: device_get_memory_info(gpu) {total free used} ~ 1e8;
            memory_info_v2: device_get_memory_info_v2(gpu) {total reserved free used} ~ 1e8 = "nvmlDeviceGetMemoryInfo(gpu, nvmlMemory_v2)";
            bar1_memory_info: device_get_bar1_memory_info(gpu) {bar1Total bar1Free bar1Used} ~ 1e8;
            ecc_mode: device_get_ecc_mode(gpu);
            default_ecc_mode: device_get_default_ecc_mode(gpu);
            total_ecc_errors: device_get_total_ecc_errors(gpu, NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_AGGREGATE_ECC);
            detailed_ecc_errors: device_get_detailed_ecc_errors(gpu, NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_VOLATILE_ECC) {l1Cache l2Cache deviceMemory};
            memory_error_counter: device_get_memory_error_counter(gpu, NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_VOLATILE_ECC, NVML_MEMORY_LOCATION_DRAM);
            retired_pages: device_get_retired_pages(gpu, NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR);
            retired_pages_pending_status: device_get_retired_pages_pending_status(gpu);
            remapped_rows: device_get_remapped_rows(gpu);
            row_remapper_histogram: device_get_row_remapper_histogram(gpu) {max high partial low none};
            utilization_rates: device_get_utilization_rates(gpu) {gpu memory} ~ 100;
            encoder_utilization: device_get_encoder_utilization(gpu) ~ 100;
            decoder_utilization: device_get_decoder_utilization(gpu) ~ 100;
            encoder_capacity: device_get_encoder_capacity(gpu, NVML_ENCODER_QUERY_H264);
            encoder_stats: device_get_encoder_stats(gpu);
            encoder_sessions: device_get_encoder_sessions(gpu) [sessionId pid];
            fbc_stats: device_get_fbc_stats(gpu) {sessionsCount averageFPS averageLatency};
            fbc_sessions: device_get_fbc_sessions(gpu) [sessionId pid];
            compute_running_processes: device_get_compute_running_processes(gpu) [pid gpuInstanceId computeInstanceId];
            graphics_running_processes: device_get_graphics_running_processes(gpu) [pid];
            mps_compute_running_processes: device_get_mps_compute_running_processes(gpu) [pid];
            accounting_mode: device_get_accounting_mode(gpu);
            accounting_buffer_size: device_get_accounting_buffer_size(gpu);
            accounting_pids: device_get_accounting_pids(gpu);
            nvlink_state: device_get_nvlink_state(gpu, 0);
            nvlink_version: device_get_nvlink_version(gpu, 0);
            nvlink_capability: device_get_nvlink_capability(gpu, 0, NVML_NVLINK_CAP_P2P_SUPPORTED);
            nvlink_remote_pci_info: device_get_nvlink_remote_pci_info(gpu, 0) {domain bus device};
            nvlink_remote_device_type: device_get_nvlink_remote_device_type(gpu, 0);
            nvlink_error_counter: device_get_nvlink_error_counter(gpu, 0, NVML_NVLINK_ERROR_DL_REPLAY) ~ 1;
            mig_mode: device_get_mig_mode(gpu);
            max_mig_device_count: device_get_max_mig_device_count(gpu);
            is_mig_device_handle: device_is_mig_device_handle(gpu);
            gpu_instance_id: device_get_gpu_instance_id(gpu);
            compute_instance_id: device_get_compute_instance_id(gpu);
            gpu_instance_profile_info_v: device_get_gpu_instance_profile_info_v(gpu, 0) {id sliceCount multiprocessorCount memorySizeMB};
            gpm_support: gpm_query_device_support(gpu) {isSupportedDevice};
            _: field_values(first_gpu()?) = "[1000 + it.nvmlReturn if it.nvmlReturn else it.value.uiVal for it in nvmlDeviceGetFieldValues(\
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
            module_id: device_get_module_id(gpu);
            numa_node_id: device_get_numa_node_id(gpu);
            jpg_utilization: device_get_jpg_utilization(gpu) ~ 100;
            ofa_utilization: device_get_ofa_utilization(gpu) ~ 100;
            supported_clocks_event_reasons: device_get_supported_clocks_event_reasons(gpu);
            current_clocks_event_reasons: device_get_current_clocks_event_reasons(gpu) ~ 1;
            supported_performance_states: device_get_supported_performance_states(gpu);
            fan_control_policy_v2: device_get_fan_control_policy_v2(gpu, 0) = "nvmlDeviceGetFanControlPolicy_v2(gpu, 0)";
            pci_info_ext: device_get_pci_info_ext(gpu) {domain bus device baseClass subClass}
                = "filled(nvmlDeviceGetPciInfoExt, nvmlPciInfoExt_v1_t(version=nvmlPciInfoExt_v1))";
            host_vgpu_mode: device_get_host_vgpu_mode(gpu);
            conf_compute_mem_size_info: device_get_conf_compute_mem_size_info(gpu) {protectedMemSizeKib unprotectedMemSizeKib};
            gpu_instance_remaining_capacity: device_get_gpu_instance_remaining_capacity(gpu, 0);
            gpm_query_if_streaming_enabled: gpm_query_if_streaming_enabled(gpu);
            gpu_fabric_info_v: device_get_gpu_fabric_info_v(gpu) {status cliqueId state healthMask}
                = "filled(nvmlDeviceGetGpuFabricInfoV, c_nvmlGpuFabricInfoV_t())";
            platform_info: device_get_platform_info(gpu) {slotNumber trayIndex hostId peerType moduleId}
                = "filled(nvmlDeviceGetPlatformInfo, c_nvmlPlatformInfo_v2_t())";
            _: renumbered_fields(first_gpu()?) = "[it.nvmlReturn for it in nvmlDeviceGetFieldValues(gpu, [269, 251])]";
        }
    }};
}

pub fn by_release() -> [(&'static str, Vec<Getter>); 3] {
    macro_rules! subject {
        () => {
            first_gpu()?
        };
    }
    macro_rules! call {
        ($method:tt, $($wrapper_call:tt)*) => { $($wrapper_call)* };
    }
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

/// The same getters, as methods of `nvml::Device`.
pub fn by_method() -> Vec<Getter> {
    use cybind_cuda::nvml::{sys::*, *};
    macro_rules! subject {
        () => {
            &Device::by_index(0)?
        };
    }
    macro_rules! call {
        (_, $($wrapper_call:tt)*) => { $($wrapper_call)* };
        ($method:ident, $wrapper:ident $arguments:tt) => { Device::$method $arguments };
    }
    [since_12_0!(), since_12_9!()].into_iter().flatten().filter(|getter| getter.is_method).collect()
}

fn first_gpu() -> cybind_cuda::Result<cybind_cuda::nvml::sys::nvmlDevice_t> {
    cybind_cuda::v13_5::nvml::device_get_handle_by_index(0)
}
