{% from "cufile/docs.jinja" import transfer %}
use super::{symbols, sys};
use crate::Result;
use crate::libraries::cufile::transfer;

{{ transfer("cuFileReadv", reads=true, vectored=true) }}
#[inline]
pub unsafe fn readv(
    handle: sys::CUfileHandle_t,
    iov: &[sys::CUfileIOVec_t],
    file_offset: i64,
    flags: u32,
) -> Result<usize> {
    // SAFETY: the caller vouches for the handle and the buffers.
    transfer::run_vectored(symbols::cuFileReadv, iov, |buffer| buffer.len, |iov| unsafe {
        sys::cuFileReadv(handle, iov.as_ptr(), iov.len(), file_offset, flags)
    })
}
