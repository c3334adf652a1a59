{% from "cufile/docs.jinja" import transfer %}
use std::ffi::c_void;

use super::{symbols, sys};
use crate::Result;
use crate::libraries::cufile::transfer;

{{ transfer("cuFileRead", reads=true, vectored=false) }}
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
