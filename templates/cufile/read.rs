use std::ffi::c_void;

use super::{symbols, sys};
use crate::Result;
use crate::libraries::cufile::transfer;

/// Reads from a registered file into device or host memory, and returns the number of bytes transferred.
///
/// The transfer is of up to `size` bytes. It starts at `file_offset` in the file, and `buffer_offset` bytes
/// after `buffer`. For a registered buffer, `buffer` is the address that was registered.
/// A read across the end of the file is short, and one past it returns 0.
///
/// This wraps [`sys::cuFileRead`]. For host slices,
/// [`RegisteredFile::read_at`](super::RegisteredFile::read_at) needs no `unsafe`.
///
/// # Errors
///
/// - [`Error::Status`](crate::Error::Status) for a cuFile code, whether it came negated or in `errno`.
/// - [`Error::Os`](crate::Error::Os) for any other `errno`. A null buffer gives `EINVAL`.
/// - [`Error::Load`](crate::Error::Load) if the library or the function is absent.
/// - [`Error::Rejected`](crate::Error::Rejected) if the library would hang while opening its driver.
///
/// # Safety
///
/// - `handle` stays registered during the call.
/// - The `size` bytes at `buffer_offset` after `buffer` are writable.
/// - Nothing else, on the host or on a device, touches those bytes during the call.
#[inline]
pub unsafe fn read(
    handle: sys::CUfileHandle_t,
    buffer: *mut c_void,
    size: usize,
    file_offset: i64,
    buffer_offset: i64,
) -> Result<usize> {
    // SAFETY: the caller vouches for the handle and the buffer.
    transfer::run(symbols::cuFileRead, size, || unsafe {
        sys::cuFileRead(handle, buffer, size, file_offset, buffer_offset)
    })
}
