//! Pinned memory that one piece of a copy goes through.

use std::ffi::c_void;
use std::ptr;

use cybind_cuda::driver::{self, sys};

use super::HostCopy;
use crate::Result;
use crate::marker::Marker;

/// It is made, used and dropped with its context current.
pub(super) struct Slot {
    memory: *mut c_void,
    pub bytes: usize,
    /// The end of the GPU's latest copy of the memory.
    copied: Marker,
}

// SAFETY: the memory is the slot's alone.
unsafe impl Send for Slot {}
unsafe impl Sync for Slot {}

impl Slot {
    pub fn new(bytes: usize) -> Result<Self> {
        let copied = Marker::new()?;
        Ok(Self { memory: driver::mem_host_alloc(bytes, 0)?, bytes, copied })
    }

    pub fn is_idle(&self) -> bool {
        self.copied.is_done()
    }

    /// Takes the host's side of `piece`, if that is an upload.
    ///
    /// # Safety
    ///
    /// The slot must be idle and large enough, and the host's side readable.
    pub unsafe fn load(&self, piece: HostCopy) {
        if piece.is_upload {
            // SAFETY: as the caller promises.
            unsafe { ptr::copy_nonoverlapping(piece.host as *const u8, self.memory.cast(), piece.bytes) };
        }
    }

    /// Starts the GPU's copy between the slot and the device's side of `piece`.
    ///
    /// # Safety
    ///
    /// `piece` must be [loaded](Self::load). Its device's side must be free of conflicting uses until `stream` has copied it.
    pub unsafe fn start(&self, piece: HostCopy, stream: sys::CUstream) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe {
            HostCopy { host: self.memory as usize, ..piece }.start(stream)?;
            self.copied.record(stream)
        }
    }

    /// Waits for the GPU's copy, and gives a download to the host's side of `piece`.
    ///
    /// # Safety
    ///
    /// `piece` must be the one that was last [started](Self::start), and the host's side of a download writable.
    pub unsafe fn finish(&self, piece: HostCopy) -> Result<()> {
        self.copied.wait()?;
        if !piece.is_upload {
            // SAFETY: as the caller promises.
            unsafe { ptr::copy_nonoverlapping(self.memory.cast(), piece.host as *mut u8, piece.bytes) };
        }
        Ok(())
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // Memory that may still be in use is leaked.
        if self.copied.wait().is_ok() {
            // SAFETY: this is the last use.
            let _ = unsafe { driver::mem_free_host(self.memory) };
        }
    }
}
