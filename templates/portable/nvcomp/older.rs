//! Calls of nvCOMP 6 on nvCOMP 5.
//!
//! Each function is called as the C function that it serves would be, and gets the library's `older` one.

use crate::portable::nvcomp::sys::{cudaStream_t, nvcompStatus_t};

/// The older function takes no stream. Neither function puts any work in one.
pub unsafe fn temp_size<Options>(
    older: unsafe extern "C" fn(usize, usize, Options, *mut usize, usize) -> nvcompStatus_t,
    chunks: usize,
    largest_chunk: usize,
    options: Options,
    temp_bytes: *mut usize,
    total_bytes: usize,
    _stream: cudaStream_t,
) -> nvcompStatus_t {
    unsafe { older(chunks, largest_chunk, options, temp_bytes, total_bytes) }
}
