// Waiting for a stream takes the driver API's events.
#[cfg(feature = "driver")]
mod stream;

use std::ffi::c_void;
use std::fmt;

#[cfg(feature = "driver")]
pub use self::stream::AsyncTransfer;
use super::{RegisteredFile, sys};
use crate::libraries::cufile::transfer;
use crate::{Error, Result};

/// One read or write for a [`Batch`](super::Batch) or an `AsyncTransfer`.
///
/// It owns its host buffer and shares its file, and borrows nothing. So leaking a transfer in flight
/// leaks them too, and the library never writes to memory that has been freed.
pub struct Request {
    pub(super) file: RegisteredFile,
    pub(super) opcode: sys::CUfileOpcode_t,
    /// Points into `buffer`, unless the memory is the caller's.
    pub(super) base: *mut c_void,
    pub(super) size: usize,
    pub(super) buffer_offset: i64,
    offset: u64,
    buffer: Vec<u8>,
}

// SAFETY: `base` points into the owned buffer, or to memory that the caller vouched for until the
// request ends. Neither host nor device addresses belong to a thread.
unsafe impl Send for Request {}

/// How a [`Request`] ended.
#[non_exhaustive]
pub struct Completion {
    /// The number of bytes transferred, or why the request failed.
    pub result: Result<usize>,
    /// The number of bytes asked for.
    pub requested: usize,
    /// The request's host buffer, at its full length. Empty for a request on raw memory.
    pub buffer: Vec<u8>,
}

impl Request {
    /// Fills `buffer`, for its length, from `offset` in the file.
    #[inline]
    pub fn read(file: &RegisteredFile, buffer: Vec<u8>, offset: u64) -> Self {
        Self::owning(file, sys::CUFILE_READ, buffer, offset)
    }

    /// Writes `buffer` at `offset` in the file.
    #[inline]
    pub fn write(file: &RegisteredFile, buffer: Vec<u8>, offset: u64) -> Self {
        Self::owning(file, sys::CUFILE_WRITE, buffer, offset)
    }

    /// A read into device memory, or other memory of the caller's, with the arguments of
    /// [`read`](super::read()).
    ///
    /// # Safety
    ///
    /// The `size` bytes at `buffer_offset` after `buffer` stay writable, and nothing else touches them,
    /// until the request has its [`Completion`] or the transfer is dropped. If the transfer is leaked, or
    /// starting or awaiting it fails, that means until the device and the file are known to be idle.
    #[inline]
    pub unsafe fn read_raw(
        file: &RegisteredFile,
        buffer: *mut c_void,
        size: usize,
        offset: u64,
        buffer_offset: i64,
    ) -> Self {
        let base = buffer;
        Self { base, size, buffer_offset, ..Self::read(file, Vec::new(), offset) }
    }

    /// A write from device memory, or other memory of the caller's, with the arguments of
    /// [`write`](super::write()).
    ///
    /// # Safety
    ///
    /// The `size` bytes at `buffer_offset` after `buffer` stay readable, and nothing else writes them,
    /// until the request has its [`Completion`] or the transfer is dropped. If the transfer is leaked, or
    /// starting or awaiting it fails, that means until the device and the file are known to be idle.
    #[inline]
    pub unsafe fn write_raw(
        file: &RegisteredFile,
        buffer: *const c_void,
        size: usize,
        offset: u64,
        buffer_offset: i64,
    ) -> Self {
        let base = buffer.cast_mut();
        Self { base, size, buffer_offset, ..Self::write(file, Vec::new(), offset) }
    }

    #[inline]
    fn owning(file: &RegisteredFile, opcode: sys::CUfileOpcode_t, mut buffer: Vec<u8>, offset: u64) -> Self {
        let (base, size) = (buffer.as_mut_ptr().cast(), buffer.len());
        Self { file: file.clone(), opcode, base, size, buffer_offset: 0, offset, buffer }
    }

    /// The file offset to submit. `Err` holds the final result of a request that must not reach the library,
    /// which never reports the end of an empty request and fails a whole batch for one bad entry.
    #[inline]
    pub(super) fn checked_offset(&self, function: &'static str) -> Result<i64, Result<usize>> {
        if !self.file.allows(self.opcode) {
            let direction = if self.opcode == sys::CUFILE_READ { "reading" } else { "writing" };
            return Err(Err(Error::rejected(function, format!("the file is not open for {direction}"))));
        }
        match transfer::file_offset(function, self.offset, self.size) {
            Ok(offset) if self.size > 0 => Ok(offset),
            other => Err(other.map(|_| 0)),
        }
    }

    /// The library must be done with the request.
    #[inline]
    pub(super) fn complete(self, result: Result<usize>) -> Completion {
        Completion { result, requested: self.size, buffer: self.buffer }
    }
}

impl Completion {
    /// Whether it succeeded with fewer bytes than it asked for, as a read at the end of the file does.
    #[inline]
    pub fn is_short(&self) -> bool {
        matches!(self.result, Ok(count) if count < self.requested)
    }

    /// The part of the host buffer that was transferred.
    ///
    /// # Errors
    ///
    /// The request's own error, or [`Error::Rejected`] for a request on raw memory, which has no host
    /// buffer. Its count is in [`result`](Self::result).
    #[inline]
    pub fn into_bytes(mut self) -> Result<Vec<u8>> {
        let count = self.result?;
        if self.buffer.is_empty() && self.requested > 0 {
            let reason = format!(
                "it holds no host buffer, as after `read_raw` or `write_raw`. {count} bytes were transferred: \
                 read `result` for that count"
            );
            return Err(Error::rejected("Completion::into_bytes", reason));
        }
        self.buffer.truncate(count);
        Ok(self.buffer)
    }
}

// Neither prints its buffer: it can be huge, and the library may be writing a request's.
impl fmt::Debug for Request {
    #[inline]
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Request")
            .field("opcode", &self.opcode)
            .field("size", &self.size)
            .field("offset", &self.offset)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Completion {
    #[inline]
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Completion")
            .field("result", &self.result)
            .field("requested", &self.requested)
            .finish_non_exhaustive()
    }
}
