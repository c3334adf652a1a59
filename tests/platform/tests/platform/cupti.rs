//! CUPTI's sized structs, and its record of a kernel that ran on a GPU.

use std::ffi::CStr;
use std::ptr::{null_mut, slice_from_raw_parts_mut};
use std::sync::Mutex;

use cybind_cuda::v13_0::cupti::{self, sys};
use cybind_cuda::v13_0::driver;
use test_support::child;

const PTX: &CStr = c"
.version 6.0
.target sm_50
.address_size 64
.visible .entry observed()
{
    ret;
}";
const BUFFER_WORDS: usize = 1 << 17;

/// Each buffer that CUPTI gave back, with the number of bytes that it filled.
static COMPLETED: Mutex<Vec<(Box<[u64]>, usize)>> = Mutex::new(Vec::new());

unsafe extern "C" fn lend_buffer(buffer: *mut *mut u8, size: *mut usize, most_records: *mut usize) {
    let words: Box<[u64]> = vec![0; BUFFER_WORDS].into();
    unsafe {
        *size = size_of_val(&*words);
        *buffer = Box::into_raw(words).cast();
        *most_records = 0;
    }
}

unsafe extern "C" fn take_buffer(
    _: driver::sys::CUcontext,
    _: u32,
    buffer: *mut u8,
    _: usize,
    filled: usize,
) {
    let words: Box<[u64]> = unsafe { Box::from_raw(slice_from_raw_parts_mut(buffer.cast(), BUFFER_WORDS)) };
    COMPLETED.lock().unwrap().push((words, filled));
}

/// Later libraries of 13 hand out longer records, which start with this one's fields.
fn kernel_records() -> Vec<sys::CUpti_ActivityKernel10> {
    let mut kernels: Vec<sys::CUpti_ActivityKernel10> = Vec::new();
    let mut completed: Vec<(Box<[u64]>, usize)> = std::mem::take(&mut *COMPLETED.lock().unwrap());
    for (words, filled) in completed.iter_mut().filter(|(_, filled)| *filled > 0) {
        let (buffer, mut record): (*mut u8, *mut sys::CUpti_Activity) =
            (words.as_mut_ptr().cast(), null_mut());
        unsafe {
            while cupti::activity_get_next_record(buffer, *filled, &mut record).unwrap() {
                if (*record).kind == sys::CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL {
                    kernels.push(record.cast::<sys::CUpti_ActivityKernel10>().read());
                }
            }
        }
    }
    kernels
}

#[test]
fn a_default_has_the_size_that_the_header_asks_for() {
    let padded = sys::CUpti_Profiler_EndPass_Params::default();
    assert_eq!(padded.structSize, sys::CUpti_Profiler_EndPass_Params_STRUCT_SIZE);
    assert!(padded.structSize < size_of_val(&padded));

    assert_eq!(sys::CUpti_PCSamplingEnableParams::default().size, sys::CUpti_PCSamplingEnableParamsSize);
    // This macro leaves out the last field.
    let short = sys::CUpti_SassMetricsFlushData_Params::default();
    assert_eq!(short.structSize, sys::CUpti_SassMetricsFlushData_Params_STRUCT_SIZE);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_kernel_leaves_a_record() {
    // CUPTI would record the other tests' kernels too.
    child::run(
        "with CUPTI",
        |_, _| (),
        |_| unsafe {
            cupti::activity_register_callbacks(Some(lend_buffer), Some(take_buffer)).unwrap();
            cupti::activity_enable(sys::CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL).unwrap();
            driver::init(0).unwrap();
            let context = driver::device_primary_ctx_retain(driver::device_get(0).unwrap()).unwrap();
            driver::ctx_set_current(context).unwrap();
            assert_eq!(cupti::loaded_version().unwrap().major(), 13);
            let module = driver::module_load_data(PTX.as_ptr().cast()).unwrap();
            let kernel = driver::module_get_function(module, c"observed").unwrap();

            driver::launch_kernel(kernel, 7, 5, 3, 32, 4, 2, 256, null_mut(), null_mut(), null_mut())
                .unwrap();
            driver::ctx_synchronize().unwrap();
            cupti::activity_flush_all(sys::CUPTI_ACTIVITY_FLAG_FLUSH_FORCED.0 as u32).unwrap();

            let records: Vec<sys::CUpti_ActivityKernel10> = kernel_records();
            let [record] = records.as_slice() else { panic!("not one record: {records:?}") };
            assert_eq!(CStr::from_ptr(record.name), c"observed");
            assert_eq!([record.gridX, record.gridY, record.gridZ], [7, 5, 3]);
            assert_eq!([record.blockX, record.blockY, record.blockZ], [32, 4, 2]);
            assert_eq!(record.dynamicSharedMemory, 256);
            assert_eq!(record.contextId, cupti::get_context_id(context).unwrap());
            assert!(0 < record.start && record.start <= record.end, "{record:?}");
            cupti::activity_disable(sys::CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL).unwrap();
        },
    );
}
