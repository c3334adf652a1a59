//! The driver's and the runtime's.

use std::ptr::without_provenance_mut as handle;

use cybind_cuda::v11_8;
use cybind_cuda::v13_4::{driver, runtime};
use test_support::cufile::Process;
use test_support::drivers;

use crate::on_fakes;

fn numbers<T>(handles: cybind_cuda::Result<Vec<*mut T>>) -> Vec<usize> {
    handles.unwrap().into_iter().map(<*mut T>::addr).collect()
}

#[test]
fn enumerations_hold_every_handle_and_no_null() {
    on_fakes("13.4", || unsafe {
        assert_eq!(numbers(driver::module_enumerate_functions(handle(3))), [1, 2, 3]);
        assert_eq!(numbers(driver::library_enumerate_kernels(handle(3))), [1, 2, 3]);
        assert_eq!(numbers(runtime::library_enumerate_kernels(handle(3))), [1, 2, 3]);
        assert_eq!(numbers(driver::module_enumerate_functions(handle(0))), [0; 0]);
    });
}

#[test]
fn a_split_may_ask_for_fewer_groups_or_for_none() {
    on_fakes("13.4", || unsafe {
        for (most, expected) in [(2, (2, 28)), (u32::MAX, (5, 4))] {
            let (groups, rest) =
                driver::dev_sm_resource_split_by_count(most, &Default::default(), 0, 8).unwrap();
            assert_eq!((groups.len(), rest.sm().smCount), expected);
            assert!(groups.iter().all(|group| group.sm().smCount == 8));
            let (groups, rest) =
                runtime::dev_sm_resource_split_by_count(most, &Default::default(), 0, 8).unwrap();
            assert_eq!((groups.len(), rest.sm().smCount), expected);
        }

        let mut params = [runtime::sys::cudaDevSmResourceGroupParams::default(); 2];
        runtime::dev_sm_resource_split(None, &Default::default(), 0, &mut params).unwrap();
        assert_eq!(params.map(|group| group.smCount), [44, 0]);
    });
}

#[test]
fn a_pool_gets_all_descriptors() {
    on_fakes("13.4", || unsafe {
        let descriptors = [0, 2, 5].map(|device| {
            let mut descriptor = runtime::sys::cudaMemAccessDesc::default();
            descriptor.location.set_id(device);
            descriptor
        });
        let mut devices = 0u32;
        runtime::mem_pool_set_access((&raw mut devices).cast(), &descriptors).unwrap();
        assert_eq!(devices, 0b100101);
    });
}

#[test]
#[expect(deprecated, reason = "C deprecates them")]
fn texture_and_surface_references_are_returned() {
    on_fakes("11.8", || unsafe {
        assert_eq!(v11_8::runtime::get_texture_reference(handle(8)).unwrap().addr(), 8);
        assert_eq!(v11_8::runtime::get_surface_reference(handle(16)).unwrap().addr(), 16);
    });
}

#[test]
fn an_unknown_entry_point_is_an_error() {
    on_fakes("13.4", || {
        assert_eq!(runtime::get_driver_entry_point_by_version(c"cuInit", 12000, 0).unwrap().0.addr(), 1);
        let error = runtime::get_driver_entry_point_by_version(c"cuNothing", 12000, 0).unwrap_err();
        assert_eq!(error.code(), Some(runtime::sys::cudaErrorSymbolNotFound.0));
    });
}

#[test]
#[ignore = "needs micromamba"]
fn the_real_driver_finds_a_function_for_each_default_stream_and_refuses_an_unknown_one() {
    Process::new("13.4").env("CYBIND_DRIVER_PATH", drivers::libcuda()).run(|_| {
        let library = unsafe { libloading::Library::new(driver::loaded_path().unwrap()) }.unwrap();
        let exported =
            |symbol: &str| *unsafe { library.get::<*mut std::ffi::c_void>(symbol.as_bytes()) }.unwrap();
        let (name, legacy) = (c"cuStreamQuery", driver::sys::CU_GET_PROC_ADDRESS_LEGACY_STREAM);
        assert_eq!(driver::get_proc_address(name, 12000, 0).unwrap().0, exported("cuStreamQuery"));
        assert_eq!(
            driver::per_thread::get_proc_address(name, 12000, 0).unwrap().0,
            exported("cuStreamQuery_ptsz")
        );
        assert_eq!(
            driver::per_thread::get_proc_address(name, 12000, legacy.into()).unwrap().0,
            exported("cuStreamQuery")
        );

        let errors = [
            driver::get_proc_address(c"cuNothing", 12000, 0).unwrap_err(),
            driver::get_proc_address(c"cuModuleEnumerateFunctions", 12000, 0).unwrap_err(),
            v11_8::driver::get_proc_address(c"cuNothing", 11080, 0).unwrap_err(),
        ];
        let reasons = ["CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND", "CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT"];
        for (error, reason) in errors.iter().zip(reasons) {
            assert!(error.to_string().contains(reason), "{error}");
        }
        assert_eq!(errors.map(|error| error.code()), [Some(driver::sys::CUDA_ERROR_NOT_FOUND.0); 3]);
    });
}

#[test]
fn a_driver_mismatch_points_to_the_compat_library() {
    on_fakes("13.4", || {
        for error in [driver::init(0).unwrap_err(), runtime::get_device_count().unwrap_err()] {
            assert!(
                error.code() == Some(803) && error.to_string().contains("compat/libcuda.so.1"),
                "{error}"
            );
        }
    });
}
