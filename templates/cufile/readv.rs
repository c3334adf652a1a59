use super::{get_parameter_size_t, symbols, sys};
use crate::Result;
use crate::libraries::cufile::transfer;

/// Reads from a registered file into device or host memory, and returns the number of bytes transferred.
///
/// The transfer starts at `file_offset` and goes through each buffer of `iov` in turn. Empty buffers are
/// left out, because the library aborts the process on one. A long list takes several calls of the
/// library. `flags` is reserved: pass 0.
/// A read across the end of the file is short, and one past it returns 0.
///
/// This wraps [`sys::cuFileReadv`]. For host slices,
/// [`RegisteredFile::read_vectored_at`](super::RegisteredFile::read_vectored_at) needs no `unsafe`.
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
/// - Each `base` in `iov` is writable for `len` bytes.
/// - Nothing else, on the host or on a device, touches those bytes during the call.
#[inline]
pub unsafe fn readv(
    handle: sys::CUfileHandle_t,
    iov: &[sys::CUfileIOVec_t],
    file_offset: i64,
    flags: u32,
) -> Result<usize> {
    let batch_size = || get_parameter_size_t(sys::CUFILE_PARAM_PROPERTIES_IO_BATCHSIZE);
    // SAFETY: the caller vouches for the handle and the buffers.
    let call = |part: &[sys::CUfileIOVec_t], offset| unsafe {
        sys::cuFileReadv(handle, part.as_ptr(), part.len(), offset, flags)
    };
    transfer::run_vectored(symbols::cuFileReadv, iov, |buffer| buffer.len, file_offset, batch_size, call)
}
