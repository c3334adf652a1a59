//! The wrappers that size their own buffers, and extreme arguments for the safe ones.

use std::ffi::{CStr, CString};

use cybind_cuda::v13_4::driver::{self, sys};
use cybind_cuda::v13_4::{nvml, runtime};
use test_support::cufile::Process;

use crate::nvml::{first_gpu, supported};
use crate::{on_gpu, sweep};

const TWO_KERNELS: &CStr = c".version 7.0\n.target sm_75\n.address_size 64
    .visible .entry one() { ret; }\n.visible .entry two() { ret; }";

#[test]
#[ignore = "needs a GPU"]
fn gpu_no_argument_crashes_a_safe_wrapper() {
    sweep::assert_none_crashes(Process::new("13.5"), &["driver", "runtime", "nvml"], || {
        cybind_cuda::v13_5::runtime::set_device(0).unwrap();
        nvml::init().unwrap();
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_enumerations_hold_every_kernel_and_no_null() {
    on_gpu("13.4", |_| unsafe {
        let module = driver::module_load_data(TWO_KERNELS.as_ptr().cast()).unwrap();
        let functions = driver::module_enumerate_functions(module).unwrap();
        let mut names: Vec<CString> =
            functions.iter().map(|it| driver::func_get_name(*it).unwrap()).collect();
        names.sort();
        assert_eq!(names, [c"one", c"two"]);

        let library = driver::library_load_data(TWO_KERNELS.as_ptr().cast(), &[], &mut [], &[], &[]).unwrap();
        assert_eq!(driver::library_enumerate_kernels(library).unwrap().len(), 2);
        assert_eq!(runtime::library_enumerate_kernels(library).unwrap().len(), 2);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_split_into_one_group_leaves_the_other_sms() {
    on_gpu("13.4", |_| unsafe {
        // 13.0's resources are those of the oldest driver that these tests run on.
        use cybind_cuda::v13_0::driver;
        let all = driver::device_get_dev_resource(0, driver::sys::CU_DEV_RESOURCE_TYPE_SM).unwrap();
        let (groups, rest) = driver::dev_sm_resource_split_by_count(1, &all, 0, 8).unwrap();
        assert_eq!((groups.len(), groups[0].sm().smCount + rest.sm().smCount), (1, all.sm().smCount));
        assert!(driver::dev_sm_resource_split_by_count(u32::MAX, &all, 0, 8).unwrap().0.len() > 1);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_flags_lists_and_entry_points_reach_the_libraries() {
    on_gpu("13.4", |_| unsafe {
        let stream = driver::stream_create(sys::CU_STREAM_NON_BLOCKING.into()).unwrap();
        assert_eq!(driver::stream_get_flags(stream).unwrap(), 1);
        assert!(driver::get_proc_address(c"cuNothing", 12000, 0).is_err());
        assert!(runtime::get_driver_entry_point_by_version(c"cuNothing", 12000, 0).is_err());

        let mut access = runtime::sys::cudaMemAccessDesc::default();
        (access.location.type_, access.flags) =
            (runtime::sys::cudaMemLocationTypeDevice, runtime::sys::cudaMemAccessFlagsProtReadWrite);
        runtime::mem_pool_set_access(runtime::device_get_default_mem_pool(0).unwrap(), &[access]).unwrap();
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_nvml_sizes_its_own_lists() {
    on_gpu("13.4", |_| unsafe {
        let gpu = first_gpu();
        assert!(!nvml::system_get_driver_branch().unwrap().branch().is_empty());
        if let Some(states) = supported(nvml::device_get_supported_performance_states(gpu)) {
            let distinct: std::collections::HashSet<_> = states.iter().collect();
            assert_eq!(distinct.len(), states.len(), "{states:?}");
            assert!(states.contains(&nvml::device_get_performance_state(gpu).unwrap()), "{states:?}");
        }
        if let Some(details) = supported(nvml::device_get_running_process_detail_list(gpu, 0)) {
            // Other tests come and go, but this one's context is there.
            assert!(!details.is_empty() && details.iter().all(|it| it.usedGpuMemory > 0), "{details:?}");
        }
        match nvml::device_get_processes_utilization_info(gpu, 0) {
            Err(error) if error.to_string().contains("no samples") => println!("{error}"),
            other => println!("{:?}", supported(other)),
        }
    });
}
