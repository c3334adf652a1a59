//! Loads PTX, launches its kernel and checks the result.
//!
//! `cargo run --example launch_kernel --features ctk-13-4,driver`

use std::ffi::{CStr, c_void};
use std::process::ExitCode;
use std::ptr;

use cybind_cuda::v13_4::driver;

const COUNT: u32 = 1000;
const BLOCK: u32 = 256;

/// `void squares(unsigned *out, unsigned count)` stores `i * i` in each `out[i]`.
const PTX: &CStr = c"
.version 6.0
.target sm_50
.address_size 64

.visible .entry squares(.param .u64 out, .param .u32 count)
{
    .reg .pred %outside;
    .reg .u32 %count, %block, %width, %thread, %i, %square;
    .reg .u64 %address;

    ld.param.u64 %address, [out];
    ld.param.u32 %count, [count];
    mov.u32 %block, %ctaid.x;
    mov.u32 %width, %ntid.x;
    mov.u32 %thread, %tid.x;
    mad.lo.u32 %i, %block, %width, %thread;
    setp.ge.u32 %outside, %i, %count;
    @%outside ret;
    mul.lo.u32 %square, %i, %i;
    mad.wide.u32 %address, %i, 4, %address;
    st.u32 [%address], %square;
    ret;
}
";

fn main() -> ExitCode {
    match squares() {
        Ok(squares) => {
            assert!(squares.iter().copied().eq((0..COUNT).map(|i| i * i)), "wrong results: {squares:?}");
            println!("the GPU computed {COUNT} squares: {:?} …", &squares[..6]);
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn squares() -> cybind_cuda::Result<Vec<u32>> {
    driver::init(0)?;
    let device = driver::device_get(0)?;
    let context = driver::device_primary_ctx_retain(device)?;
    let mut bytes = vec![0; COUNT as usize * size_of::<u32>()];

    // SAFETY: each handle is used between its creation and its release. The arguments have the kernel's
    // types, and it writes `COUNT` numbers, for which `out` has room.
    unsafe {
        driver::ctx_set_current(context)?;
        let module = driver::module_load_data(PTX.as_ptr().cast())?;
        let kernel = driver::module_get_function(module, c"squares")?;

        let (mut out, mut count) = (driver::mem_alloc(bytes.len())?, COUNT);
        let mut arguments: [*mut c_void; 2] = [(&raw mut out).cast(), (&raw mut count).cast()];
        let (grid, stream, extra) = (COUNT.div_ceil(BLOCK), ptr::null_mut(), ptr::null_mut());
        driver::launch_kernel(kernel, grid, 1, 1, BLOCK, 1, 1, 0, stream, arguments.as_mut_ptr(), extra)?;
        // The copy is on the same stream, so it waits for the kernel.
        driver::memcpy_dtoh(&mut bytes, out)?;

        driver::mem_free(out)?;
        driver::module_unload(module)?;
        driver::device_primary_ctx_release(device)?;
    }
    Ok(bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect())
}
