//! Calls whose fields, enumerators or records differ in an older library. The numbers are those of its headers.

use std::path::Path;
use std::process::Command;
use std::ptr::{null, null_mut};

use cybind_cuda::{LoadErrorKind, cublaslt, cudnn, cufft, driver, nccl, runtime, v13_0, v13_5};
use test_support::library::Library;
use test_support::specs::spec;

use crate::assert_refused;
use crate::fake::{self, Call, call};

fn nothing(_: &Call) {}

#[test]
fn a_field_that_the_driver_reserves_is_refused_by_name_once_it_is_set() {
    fake::of("driver", "12.1", &[], || unsafe {
        let mut properties = driver::sys::CUmemPoolProps::default();
        let passed = call(nothing, || _ = driver::mem_pool_create(&properties).unwrap());
        assert_eq!(passed.pointer(1), &raw mut properties);
        properties.maxSize = 1 << 20;
        let reached = fake::calls(nothing, || {
            let parts = ["`maxSize` of `CUmemPoolProps`", "CUDA 12.2 or later", "version 12.1"];
            assert_refused(
                driver::mem_pool_create(&properties).unwrap_err(),
                LoadErrorKind::Incompatible,
                &parts,
            );
            assert_refused(
                v13_5::driver::mem_pool_create(&properties).unwrap_err(),
                LoadErrorKind::Incompatible,
                &parts,
            );
            assert_eq!(
                driver::sys::cuMemPoolCreate(&mut null_mut(), &properties),
                driver::sys::CUDA_ERROR_NOT_SUPPORTED
            );
        });
        assert!(reached.is_empty(), "{reached:?}");
    });
}

#[test]
fn a_field_in_a_union_counts_only_for_its_own_kind_of_node() {
    fake::of("driver", "13.0", &[], || unsafe {
        let mut node = driver::sys::CUgraphNodeParams::default();
        let mut host = *node.host();
        host.syncMode = 1;
        node.set_host(host);
        node.type_ = driver::sys::CU_GRAPH_NODE_TYPE_KERNEL;
        call(nothing, || driver::sys::cuGraphNodeSetParams(null_mut(), &mut node).result().unwrap());
        node.type_ = driver::sys::CU_GRAPH_NODE_TYPE_HOST;
        assert_eq!(
            driver::sys::cuGraphNodeSetParams(null_mut(), &mut node),
            driver::sys::CUDA_ERROR_NOT_SUPPORTED
        );
    });
}

#[test]
fn an_option_that_nccl_lacks_passes_at_its_initial_value() {
    fake::of("nccl", "2.18", &[], || unsafe {
        let mut config = nccl::sys::ncclConfig_t::default();
        call(nothing, || {
            nccl::sys::ncclCommSplit(null_mut(), 0, 0, &mut null_mut(), &mut config).result().unwrap()
        });
        config.trafficClass = 0;
        assert_eq!(
            nccl::sys::ncclCommSplit(null_mut(), 0, 0, &mut null_mut(), &mut config),
            nccl::sys::ncclInvalidUsage
        );
    });
}

#[test]
fn properties_that_an_older_runtime_lacks_are_asked_for_or_marked_absent() {
    for (release, node) in [("11.8", -1), ("12.9", 134)] {
        fake::of("runtime", release, &[], || {
            // Each attribute of device 3 has its own number for a value.
            let answer = |call: &Call| {
                if call.symbol == "cudaDeviceGetAttribute" && call.number(2) == 3 {
                    unsafe { call.pointer::<i32>(0).write(call.number(1) as i32) };
                }
            };
            fake::calls(answer, || {
                let properties = runtime::get_device_properties(3).unwrap();
                assert_eq!(properties.hostNumaId, node);
                assert_eq!(properties.memoryPoolsSupported, if release == "11.8" { 115 } else { 0 });
                assert_eq!(runtime::has_field("cudaDeviceProp", "hostNumaId").unwrap(), node != -1);
            });
        });
    }
}

#[test]
fn a_renumbered_enumerator_is_translated_and_one_that_means_another_is_refused() {
    fake::of("cudnn", "9.4", &[], || unsafe {
        let get = |name| {
            cudnn::sys::cudnnBackendGetAttribute(
                null_mut(),
                name,
                Default::default(),
                0,
                null_mut(),
                null_mut(),
            )
        };
        let passed = call(nothing, || {
            get(cudnn::sys::CUDNN_ATTR_KERNEL_CACHE_IS_ENGINECFG_KERNEL_CACHED).result().unwrap()
        });
        assert_eq!(passed.number(1), 2400);
        assert_eq!(
            get(cudnn::sys::CUDNN_ATTR_KERNEL_CACHE_OPERATION_GRAPH),
            cudnn::sys::CUDNN_STATUS_NOT_SUPPORTED
        );
    });
    // cuBLASLt gave the number of 11.8's `SM_COUNT_TARGET` to this attribute.
    fake::of("cublaslt", "11.8", &[], || unsafe {
        let name = cublaslt::sys::CUBLASLT_MATMUL_PREF_GROUPED_AVERAGE_REDUCTION_DIM;
        let status = cublaslt::sys::cublasLtMatmulPreferenceSetAttribute(null_mut(), name, null(), 0);
        assert_eq!(status, cublaslt::sys::CUBLAS_STATUS_NOT_SUPPORTED);
    });
}

#[test]
fn the_patch_of_cudnn_with_another_order_gets_its_own_numbers() {
    fake::of("cudnn", "9.10.0", &[], || {
        let create = |kind| call(nothing, || _ = cudnn::backend_create_descriptor(kind).unwrap()).number(0);
        assert_eq!(create(cudnn::sys::CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR), 40);
        assert_eq!(create(cudnn::sys::CUDNN_BACKEND_OPERATION_EXPAND_BAND_MATRIX_DESCRIPTOR), 36);
        assert_eq!(create(cudnn::sys::CUDNN_BACKEND_POINTWISE_DESCRIPTOR), 0);
    });
}

#[test]
fn a_patch_between_a_differing_one_and_the_pin_is_like_the_pin() {
    let build = |_: &mut Command, folder: &Path| {
        let library = Library::releases(spec("cudnn"), &["9.10"]).remove(0);
        fake::build(&library, &[], "#undef CUDNN_VERSION\n#define CUDNN_VERSION 91001\n", folder)
    };
    fake::with("cudnn", "9.10.1", build, || {
        let create =
            || _ = cudnn::backend_create_descriptor(cudnn::sys::CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR).unwrap();
        assert_eq!((call(nothing, create).number(0), cudnn::loaded_version().unwrap().patch()), (38, 1));
    });
}

#[test]
fn cupti_refuses_only_the_kinds_whose_records_would_be_misread() {
    fake::of("cupti", "13.2", &[], || unsafe {
        // The kernel's record only grows, and the record of NVLink changes in 13.2.
        call(nothing, || {
            v13_0::cupti::activity_enable(v13_0::cupti::sys::CUPTI_ACTIVITY_KIND_KERNEL).unwrap()
        });
        let nvlink = v13_0::cupti::activity_enable(v13_0::cupti::sys::CUPTI_ACTIVITY_KIND_NVLINK);
        assert_refused(
            nvlink.unwrap_err(),
            LoadErrorKind::Incompatible,
            &["`CUpti_ActivityNvLink`", "CUDA 11.8 to 13.1"],
        );
        call(nothing, || {
            v13_5::cupti::activity_enable(v13_5::cupti::sys::CUPTI_ACTIVITY_KIND_DRIVER).unwrap()
        });
        let kernel = v13_5::cupti::activity_enable(v13_5::cupti::sys::CUPTI_ACTIVITY_KIND_KERNEL);
        assert_refused(
            kernel.unwrap_err(),
            LoadErrorKind::Incompatible,
            &["`CUpti_ActivityKernel`", "CUDA 13.4 or later"],
        );
    });
}

#[test]
fn the_callback_of_cufft_goes_to_the_symbol_that_cuda_12_has() {
    fake::of("cufft", "12.9", &[], || unsafe {
        let set = || {
            cufft::sys::cufftXtSetJITCallback(7, null(), null(), 64, Default::default(), null_mut())
                .result()
                .unwrap()
        };
        let passed = call(nothing, set);
        assert_eq!(
            (&*passed.symbol, passed.numbers()),
            ("__cufftXtSetJITCallback_12_7", vec![7, 0, 0, 64, 0, 0])
        );
    });
}
