//! Kernels, streams and graphs, through the driver and the runtime.

use std::collections::HashSet;
use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use cybind_cuda::v13_4::driver::{self, sys};
use cybind_cuda::v13_4::runtime;
use cybind_cuda::{Error, v12_9, v13_0};

use crate::{Gate, download, on_gpu, pattern, upload};

/// `add(bytes, amount)` adds `amount` to one byte for each thread of a block.
const PTX: &CStr = c"
.version 6.0
.target sm_50
.address_size 64
.visible .entry add(.param .u64 bytes, .param .u32 amount)
{
    .reg .u32 %thread, %amount, %value;
    .reg .u64 %address;
    ld.param.u64 %address, [bytes];
    ld.param.u32 %amount, [amount];
    mov.u32 %thread, %tid.x;
    mad.wide.u32 %address, %thread, 1, %address;
    ld.u8 %value, [%address];
    add.u32 %value, %value, %amount;
    st.u8 [%address], %value;
    ret;
}";
const THREADS: usize = 200;

fn kernel() -> sys::CUfunction {
    unsafe {
        driver::module_get_function(driver::module_load_data(PTX.as_ptr().cast()).unwrap(), c"add").unwrap()
    }
}

unsafe fn add(kernel: sys::CUfunction, mut bytes: sys::CUdeviceptr, mut amount: u32, stream: sys::CUstream) {
    let mut arguments: [*mut c_void; 2] = [(&raw mut bytes).cast(), (&raw mut amount).cast()];
    let (block, arguments) = (THREADS as u32, arguments.as_mut_ptr());
    unsafe { driver::launch_kernel(kernel, 1, 1, 1, block, 1, 1, 0, stream, arguments, null_mut()).unwrap() };
}

fn pattern_plus(amount: u8) -> Vec<u8> {
    pattern(THREADS).iter().map(|byte| byte + amount).collect()
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_kernel_computes() {
    on_gpu("13.4", |_| unsafe {
        let bytes = upload(&pattern(THREADS));
        add(kernel(), bytes, 5, null_mut());
        assert_eq!(download(bytes, THREADS), pattern_plus(5));

        let error = driver::module_load_data(c"not PTX".as_ptr().cast()).unwrap_err();
        assert!(error.to_string().starts_with("cuModuleLoadData failed with CUDA_ERROR_INVALID_"), "{error}");
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_driver_and_runtime_share_a_stream() {
    on_gpu("13.4", |_| unsafe {
        let (kernel, stream) = (kernel(), runtime::stream_create().unwrap());
        let bytes = runtime::malloc(THREADS).unwrap();
        assert_eq!(driver::stream_get_id(stream).unwrap(), runtime::stream_get_id(stream).unwrap());

        runtime::memset_async(bytes, 40, THREADS, stream).unwrap();
        add(kernel, bytes as sys::CUdeviceptr, 2, stream);
        let gate = Gate::close(stream);
        assert!(!driver::stream_query(stream).unwrap() && !runtime::stream_query(stream).unwrap());
        assert!(gate.open());
        runtime::stream_synchronize(stream).unwrap();
        assert!(driver::stream_query(stream).unwrap());
        assert_eq!(download(bytes as sys::CUdeviceptr, THREADS), [42; THREADS]);
        driver::stream_destroy(stream).unwrap();

        let properties = runtime::get_device_properties(0).unwrap();
        let device = driver::device_get(0).unwrap();
        assert_eq!(properties.totalGlobalMem, driver::device_total_mem(device).unwrap());
        assert_eq!(properties.uuid.bytes, driver::device_get_uuid(device).unwrap().bytes);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_per_thread_calls_use_the_threads_own_stream() {
    on_gpu("13.4", |_| unsafe {
        let id = |stream| driver::stream_get_id(stream).unwrap();
        let (legacy, own) = (id(sys::CU_STREAM_LEGACY), id(sys::CU_STREAM_PER_THREAD));
        assert_ne!(legacy, own);
        assert_eq!([id(null_mut()), runtime::stream_get_id(null_mut()).unwrap()], [legacy; 2]);
        assert_eq!(driver::per_thread::stream_get_id(null_mut()).unwrap(), own);
        assert_eq!(runtime::per_thread::stream_get_id(null_mut()).unwrap(), own);

        let (bytes, mut copy) = (upload(&[0; 16]), [0; 16]);
        driver::per_thread::memset_d8_async(bytes, 9, 16, null_mut()).unwrap();
        driver::per_thread::memcpy_dtoh(&mut copy, bytes).unwrap();
        assert_eq!(copy, [9; 16]);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_graph_gives_all_its_nodes() {
    on_gpu("13.4", |_| unsafe {
        let graph = driver::graph_create(0).unwrap();
        assert!(driver::graph_get_nodes(graph).unwrap().is_empty());
        let root = driver::graph_add_empty_node(graph, &[]).unwrap();
        let leaves: HashSet<_> =
            (0..300).map(|_| driver::graph_add_empty_node(graph, &[root]).unwrap()).collect();

        let nodes = driver::graph_get_nodes(graph).unwrap();
        assert_eq!(nodes, runtime::graph_get_nodes(graph).unwrap());
        assert_eq!(nodes.len(), 301);
        assert_eq!(driver::graph_get_root_nodes(graph).unwrap(), [root]);
        let (from, to, _) = driver::graph_get_edges(graph).unwrap();
        assert_eq!((from, HashSet::from_iter(to)), (vec![root; 300], leaves));
        assert!(driver::graph_node_get_dependencies(root).unwrap().0.is_empty());
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_captured_graph_runs() {
    on_gpu("13.4", |_| unsafe {
        let (kernel, bytes, stream) =
            (kernel(), upload(&pattern(THREADS)), driver::stream_create(0).unwrap());
        driver::stream_begin_capture(stream, sys::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        add(kernel, bytes, 1, stream);
        add(kernel, bytes, 2, stream);
        let graph = driver::stream_end_capture(stream).unwrap();

        let nodes = driver::graph_get_nodes(graph).unwrap();
        let kinds: Vec<_> = nodes.iter().map(|node| driver::graph_node_get_type(*node).unwrap()).collect();
        assert_eq!(kinds, [sys::CU_GRAPH_NODE_TYPE_KERNEL; 2]);
        assert_eq!(driver::graph_kernel_node_get_params(nodes[0]).unwrap().blockDimX, THREADS as u32);

        let executable = driver::graph_instantiate(graph, 0).unwrap();
        for _ in 0..2 {
            driver::graph_launch(executable, stream).unwrap();
        }
        driver::stream_synchronize(stream).unwrap();
        assert_eq!(download(bytes, THREADS), pattern_plus(6));
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_function_that_the_driver_lacks_fails_alone() {
    on_gpu("13.4", |_| unsafe {
        let library = driver::library_load_data(PTX.as_ptr().cast(), &[], &mut [], &[], &[]).unwrap();
        let count = driver::kernel_get_param_count(driver::library_get_kernel(library, c"add").unwrap());
        // The 580 series, for CUDA 13.0, is such a driver.
        if driver::driver_get_version().unwrap() < 13010 {
            let error = count.unwrap_err();
            println!("{error}");
            assert!(matches!(error, Error::Load(_)) && error.to_string().contains("cuKernelGetParamCount"));
            assert!(!driver::is_available("cuKernelGetParamCount"));
        } else if driver::is_available("cuKernelGetParamCount") {
            assert_eq!(count.unwrap(), 2);
        }

        let bytes = upload(&pattern(THREADS));
        add(kernel(), bytes, 1, null_mut());
        assert_eq!(download(bytes, THREADS), pattern_plus(1));
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_releases_share_handles() {
    on_gpu("13.4", |_| unsafe {
        let (stream, bytes) =
            (v13_0::driver::stream_create(0).unwrap(), v12_9::driver::mem_alloc(8).unwrap());
        driver::memset_d8_async(bytes, 3, 8, stream).unwrap();
        v12_9::driver::stream_synchronize(stream).unwrap();
        assert_eq!(download(bytes, 8), [3; 8]);
    });
}
