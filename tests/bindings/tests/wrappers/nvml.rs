//! NVML's.

use std::ptr::null_mut as any;

use cybind_cuda::v13_4::nvml::{self, sys};

use crate::on_fakes;

#[test]
fn a_wrapper_knows_the_size_of_its_own_buffer() {
    on_fakes("13.4", || {
        let supported = [sys::NVML_PSTATE_0, sys::NVML_PSTATE_2, sys::NVML_PSTATE_5, sys::NVML_PSTATE_8];
        assert_eq!(unsafe { nvml::device_get_supported_performance_states(any()) }.unwrap(), supported);
        assert_eq!(nvml::system_get_driver_branch().unwrap().branch(), c"r580_00");
    });
}

#[test]
fn lists_in_structs_are_sized_even_while_they_grow() {
    fn each<T>(list: Vec<T>, number: fn(T) -> u32) -> Vec<u32> {
        list.into_iter().map(number).collect()
    }
    on_fakes("13.4", || unsafe {
        let (samples, value_type) = nvml::device_get_vgpu_instances_utilization_info(any(), 1).unwrap();
        let (placements, size) = nvml::gpu_instance_get_vgpu_type_creatable_placements(any(), 1).unwrap();
        let mut cursor = sys::nvmlCPERCursor_v1_t::default();
        let lists = [
            each(nvml::device_get_running_process_detail_list(any(), 1).unwrap(), |it| it.pid),
            each(nvml::device_get_processes_utilization_info(any(), 1).unwrap(), |it| it.pid),
            each(nvml::device_get_vgpu_processes_utilization_info(any(), 1).unwrap(), |it| it.pid),
            each(nvml::device_get_sram_unique_uncorrected_ecc_error_counts(any()).unwrap(), |it| it.count),
            each(nvml::event_set_get_context_data_v1(any(), 1).unwrap(), u32::from),
            each(nvml::system_get_cper_v1(&mut cursor).unwrap(), u32::from),
            each(samples, |it| it.vgpuInstance),
            nvml::gpu_instance_get_creatable_vgpus(any()).unwrap(),
            nvml::gpu_instance_get_active_vgpus(any()).unwrap(),
            placements,
        ];
        assert_eq!(lists, [[1, 2, 3]; 10]);
        assert_eq!((value_type, size, cursor.handle), (sys::NVML_VALUE_TYPE_UNSIGNED_INT, 4, 3));
    });
}

#[test]
fn the_event_list_holds_only_the_events_that_came() {
    on_fakes("13.4", || unsafe {
        let (mut room, mut request) =
            ([Default::default(); 4], sys::nvmlSystemEventSetWaitRequest_t::default());
        request.set_data(&mut room).unwrap();
        nvml::system_event_set_wait(&mut request).unwrap();
        assert_eq!(request.data().iter().map(|event| event.gpuId).collect::<Vec<_>>(), [7]);
        request.numEvent = u32::MAX;
        assert_eq!(request.data().len(), 4);
    });
}

#[test]
#[expect(deprecated, reason = "C deprecates the search by serial number")]
fn not_found_means_no_samples_only_where_samples_were_asked_for() {
    on_fakes("13.4", || {
        let idle = unsafe { nvml::device_get_process_utilization(any(), 0) }.unwrap_err();
        let absent = nvml::device_get_handle_by_serial(c"0").unwrap_err();
        assert_eq!([idle.code(), absent.code()], [Some(sys::NVML_ERROR_NOT_FOUND.0); 2]);
        assert!(idle.to_string().contains("no samples") && !absent.to_string().contains("samples"), "{idle}");
    });
}
