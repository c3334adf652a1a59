use std::io::{IoSlice, IoSliceMut};

use super::super::{RegisteredFile, readv, sys, writev};
use crate::libraries::cufile::transfer::{cannot_reopen, file_offset};
use crate::{Error, Result};

const EIO: i32 = 5;

impl RegisteredFile {
    /// Like [`read_at`](Self::read_at), but fills each of `buffers` in turn.
    #[inline]
    pub fn read_vectored_at(&self, buffers: &mut [IoSliceMut<'_>], offset: u64) -> Result<usize> {
        let iov: Vec<_> = buffers
            .iter_mut()
            .map(|buffer| sys::CUfileIOVec_t { len: buffer.len(), base: buffer.as_mut_ptr().cast() })
            .collect();
        let offset = file_offset("cuFileReadv", offset, total(&iov))?;
        // SAFETY: the handle and the slices are borrowed for the whole of this blocking call.
        unsafe { readv(self.as_raw(), &iov, offset, 0) }.map_err(|error| self.explain(error))
    }

    /// Like [`write_at`](Self::write_at), but writes each of `buffers` in turn.
    #[inline]
    pub fn write_vectored_at(&self, buffers: &[IoSlice<'_>], offset: u64) -> Result<usize> {
        let iov: Vec<_> = buffers
            .iter()
            .map(|buffer| sys::CUfileIOVec_t { len: buffer.len(), base: buffer.as_ptr().cast_mut().cast() })
            .collect();
        let offset = file_offset("cuFileWritev", offset, total(&iov))?;
        // SAFETY: the handle and the slices are borrowed for the whole of this call, which only reads them.
        unsafe { writev(self.as_raw(), &iov, offset, 0) }.map_err(|error| self.explain(error))
    }

    /// The library reports a file that it cannot open again as a bare `EIO`.
    #[inline]
    fn explain(&self, error: Error) -> Error {
        match &error {
            Error::Os { function, source }
                if source.raw_os_error() == Some(EIO) && !self.can_be_reopened() =>
            {
                cannot_reopen(function, &error)
            }
            _ => error,
        }
    }
}

#[inline]
fn total(iov: &[sys::CUfileIOVec_t]) -> usize {
    iov.iter().map(|buffer| buffer.len).fold(0, usize::saturating_add)
}
