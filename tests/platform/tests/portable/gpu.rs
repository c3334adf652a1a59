//! One binary on a GPU, with the runtime and NVRTC of CUDA 12 and of CUDA 13.

use std::ffi::{CString, c_void};
use std::path::Path;
use std::process::Command;
use std::ptr::null_mut;

use cybind_cuda::driver::{self, sys};
use cybind_cuda::{nvrtc, runtime};
use test_support::child;

use crate::real::compiled;

/// Both majors' libraries are wherever the loader finds them.
fn on_each_major(body: impl Fn(u32)) {
    for major in [12, 13] {
        let configure =
            |command: &mut Command, _: &Path| _ = command.env("CYBIND_CUDA_MAJOR", major.to_string());
        child::run(&format!("with CUDA {major}"), configure, |_| {
            let versions = [runtime::loaded_version().unwrap(), nvrtc::loaded_version().unwrap()];
            println!("cudart {}, NVRTC {}", versions[0], versions[1]);
            assert_eq!(versions.map(|version| version.major()), [major; 2]);
            runtime::set_device(0).unwrap();
            body(major);
        });
    }
}

#[test]
#[ignore = "needs a GPU, and cudart and NVRTC of CUDA 12 and 13"]
fn gpu_the_properties_are_the_drivers_under_each_major() {
    on_each_major(|_| {
        let (device, got) = (driver::device_get(0).unwrap(), runtime::get_device_properties(0).unwrap());
        assert_eq!(got.name(), &*driver::device_get_name(device).unwrap());
        assert_eq!(got.totalGlobalMem, driver::device_total_mem(device).unwrap());
        assert_eq!(got.uuid.bytes, driver::device_get_uuid(device).unwrap().bytes);
        for (value, attribute) in [
            (got.major, sys::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
            (got.minor, sys::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
            (got.multiProcessorCount, sys::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
            (got.maxGridSize[1], sys::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
            (got.maxTexture3D[2], sys::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH),
            (got.pciBusID, sys::CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
            (got.memoryBusWidth, sys::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH),
            (got.l2CacheSize, sys::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
            (got.sharedMemPerBlockOptin as i32, sys::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
            (got.accessPolicyMaxWindowSize, sys::CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE),
            (got.memoryPoolsSupported, sys::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED),
            (got.clusterLaunch, sys::CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH),
        ] {
            assert_eq!(value, driver::device_get_attribute(attribute, device).unwrap(), "{attribute:?}");
        }
        let node = driver::device_get_attribute(sys::CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID, device).unwrap();
        let is_known = runtime::has_field("cudaDeviceProp", "hostNumaId").unwrap();
        assert_eq!(got.hostNumaId, if is_known { node } else { -1 });
        runtime::get_last_error().unwrap();
    });
}

#[test]
#[ignore = "needs a GPU, and cudart and NVRTC of CUDA 12 and 13"]
fn gpu_a_texture_keeps_its_description_under_each_major() {
    on_each_major(|major| unsafe {
        let mut resource = runtime::sys::cudaResourceDesc {
            resType: runtime::sys::cudaResourceTypeLinear,
            ..Default::default()
        };
        resource.res.linear.devPtr = runtime::malloc(4096).unwrap();
        resource.res.linear.desc =
            runtime::create_channel_desc(32, 0, 0, 0, runtime::sys::cudaChannelFormatKindFloat).unwrap();
        resource.res.linear.sizeInBytes = 4096;
        let texture = runtime::create_texture_object(&resource, &Default::default(), None).unwrap();
        let found = runtime::get_texture_object_resource_desc(texture).unwrap().res.linear;
        assert_eq!((found.devPtr, found.sizeInBytes, found.desc.x), (resource.res.linear.devPtr, 4096, 32));

        resource.flags = 1;
        if major == 12 {
            let error = runtime::create_texture_object(&resource, &Default::default(), None).unwrap_err();
            assert!(error.to_string().contains("`flags` of `cudaResourceDesc`"), "{error}");
        }
    });
}

/// A resource is an output that goes back in as an input, and the driver keeps state of its own in it.
#[test]
#[ignore = "needs a GPU"]
fn gpu_a_resource_of_the_driver_makes_a_green_context() {
    driver::init(0).unwrap();
    let device = driver::device_get(0).unwrap();
    unsafe {
        let (mut all, mut part) = (sys::CUdevResource::default(), sys::CUdevResource::default());
        sys::cuDeviceGetDevResource(device, &mut all, sys::CU_DEV_RESOURCE_TYPE_SM).result().unwrap();
        let count =
            driver::device_get_attribute(sys::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device).unwrap();
        assert_eq!(all.sm().smCount, count as u32);
        sys::cuDevSmResourceSplitByCount(&mut part, &mut 1, &all, null_mut(), 0, 16).result().unwrap();
        let (mut description, mut context) = (null_mut(), null_mut());
        sys::cuDevResourceGenerateDesc(&mut description, &mut part, 1).result().unwrap();
        sys::cuGreenCtxCreate(&mut context, description, device, sys::CU_GREEN_CTX_DEFAULT_STREAM.into())
            .result()
            .unwrap();
        sys::cuGreenCtxGetDevResource(context, &mut all, sys::CU_DEV_RESOURCE_TYPE_SM).result().unwrap();
        assert_eq!(all.sm().smCount, 16);
    }
}

#[test]
#[ignore = "needs a GPU, and cudart and NVRTC of CUDA 12 and 13"]
fn gpu_a_graph_of_kernels_gives_the_cpus_result_under_each_major() {
    on_each_major(|_| unsafe {
        let gpu = runtime::get_device_properties(0).unwrap();
        let architecture = CString::new(format!("-arch=sm_{}{}", gpu.major, gpu.minor)).unwrap();
        let source = c"extern \"C\" __global__ void step(int *x) { x[threadIdx.x] = 3 * x[threadIdx.x] + threadIdx.x; }";
        let cubin = nvrtc::get_cubin(compiled(source, &[&architecture])).unwrap();
        let kernel =
            driver::module_get_function(driver::module_load_data(cubin.as_ptr().cast()).unwrap(), c"step")
                .unwrap();

        let mut values: *mut c_void =
            runtime::malloc_managed(256, runtime::sys::cudaMemAttachGlobal as _).unwrap();
        values.cast::<[i32; 64]>().write([1; 64]);
        assert_eq!(
            runtime::pointer_get_attributes(values).unwrap().type_,
            runtime::sys::cudaMemoryTypeManaged
        );
        let stream = runtime::stream_create().unwrap();
        let mut device_0 = runtime::sys::cudaMemLocation::default();
        device_0.type_ = runtime::sys::cudaMemLocationTypeDevice;
        runtime::mem_advise(values, 256, runtime::sys::cudaMemAdviseSetPreferredLocation, device_0).unwrap();
        runtime::mem_prefetch_async(values, 256, device_0, 0, stream).unwrap();

        runtime::stream_begin_capture(stream, runtime::sys::cudaStreamCaptureModeGlobal).unwrap();
        for _ in 0..2 {
            driver::launch_kernel(
                kernel,
                1,
                1,
                1,
                64,
                1,
                1,
                0,
                stream,
                [(&raw mut values).cast()].as_mut_ptr(),
                null_mut(),
            )
            .unwrap();
        }
        let (.., last, data) = runtime::stream_get_capture_info(stream).unwrap();
        let graph = runtime::stream_end_capture(stream).unwrap();
        let (from, to, edges) = runtime::graph_get_edges(graph).unwrap();
        assert_eq!((from.len(), &to, edges.len(), data.len()), (1, &last, 1, 1));
        runtime::graph_launch(runtime::graph_instantiate(graph, 0).unwrap(), stream).unwrap();
        runtime::stream_synchronize(stream).unwrap();
        assert_eq!(values.cast::<[i32; 64]>().read(), std::array::from_fn(|at| 9 + 4 * at as i32));
    });
}
