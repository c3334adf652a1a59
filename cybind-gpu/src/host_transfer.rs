//! Uploads and downloads, which borrow a slice of the host's memory.

use std::ffi::c_uint;

use bytemuck::Pod;
use cybind_cuda::driver::{self, sys};

use crate::memory::Kind;
use crate::staging::{self, HostCopy};
use crate::tracking::{Claim, Use};
use crate::transfer::check_lengths;
use crate::{Error, ErrorKind, Result, Slice, SliceMut, Stream};

/// The driver puts a pageable slice up to this size into the stream's queue itself, and does not wait for the stream.
const MOST_INLINE_BYTES: usize = 64 << 10;

impl Stream {
    /// Waits for the stream, and gives a copy of the elements.
    pub fn download<'a, T: Pod>(&self, from: impl Into<Slice<'a, T>>) -> Result<Vec<T>> {
        let from: Slice<'a, T> = from.into();
        let mut values: Vec<T> = Vec::new();
        values.try_reserve_exact(from.len()).map_err(|_| {
            Error::new(ErrorKind::OutOfMemory, format!("the host has no room for {} bytes", from.bytes()))
        })?;
        #[cfg(target_os = "linux")]
        ask_for_huge_pages(values.as_mut_ptr() as usize, from.bytes());
        // SAFETY: there is room for the elements, the copy writes them all, and any bytes are a `T`.
        unsafe {
            self.copy_with_host(from.read(), values.as_mut_ptr() as usize, false)?;
            values.set_len(from.len());
        }
        Ok(values)
    }

    /// Copies the elements to a host slice of the same length, and waits for the stream.
    pub fn download_into<'a, T: Pod>(&self, from: impl Into<Slice<'a, T>>, to: &mut [T]) -> Result<()> {
        let from: Slice<'a, T> = from.into();
        check_lengths(from.len(), to.len())?;
        // SAFETY: the lengths agree, and any bytes are a `T`.
        unsafe { self.copy_with_host(from.read(), to.as_mut_ptr() as usize, false) }
    }

    /// Copies a host slice to as many elements. The slice has been read when this returns.
    ///
    /// Up to 64 KiB of ordinary host memory go to a buffer without any wait. Up to 1 MiB do not wait for the stream's
    /// earlier work either, as long as a [slot](crate::Limits::staging_memory) is free. Any other upload waits for the
    /// stream. To go on meanwhile, [`copy`](Stream::copy) from [`Pinned`](crate::Pinned) memory.
    pub fn upload_into<'a, T: Pod>(&self, from: &[T], to: impl Into<SliceMut<'a, T>>) -> Result<()> {
        let to: SliceMut<'a, T> = to.into();
        check_lengths(from.len(), to.len())?;
        // SAFETY: the lengths agree.
        unsafe { self.copy_with_host(to.write(), from.as_ptr() as usize, true) }
    }

    /// # Safety
    ///
    /// `host` must have as many bytes as `used`, and be free of conflicting uses until this returns.
    unsafe fn copy_with_host(&self, used: Use<'_>, host: usize, is_upload: bool) -> Result<()> {
        let copy = HostCopy { device: used.address(), host, bytes: used.bytes(), is_upload };
        let (context, is_on_device) = (self.context(), used.allocation.kind == Kind::Device);
        self.check_takes_work()?;
        used.check_writable()?;
        let _relaxed = context.enter()?;
        let may_queue = is_upload && is_on_device && (1..=staging::MOST_PARKED_BYTES).contains(&copy.bytes);
        if may_queue
            && copy.bytes <= MOST_INLINE_BYTES
            && !context.reaches_pageable_memory()
            && is_pageable(host)
        {
            // SAFETY: as the caller promises. The driver has read pageable memory when it returns.
            return self.enqueue(&[used], |stream| unsafe { copy.start(stream) });
        }
        let is_idle = may_queue && self.is_done()?;
        // SAFETY: as the caller promises.
        if may_queue && !is_idle && unsafe { context.staging().park(self, used, copy)? } {
            return Ok(());
        }
        if !is_idle {
            // Waiting before the claim lets other threads use the memory for as long as the stream is busy.
            self.synchronize()?;
        }
        let _claim = Claim::new(&[used]);
        self.enqueue(&[used], |_| Ok(()))?;
        let start = || {
            let mut rest = copy;
            if is_on_device && copy.bytes >= staging::LEAST_SHARED_BYTES && is_pageable(host) {
                // The lanes must not stand idle while the stream waits for another.
                self.synchronize()?;
                // SAFETY: as the caller promises, and the other side is claimed.
                rest = unsafe { context.staging().share(self.raw_stream(), copy)? };
            }
            let (host, device) = (host as sys::CUdeviceptr, copy.device);
            // SAFETY: as above. The wait below ends the use of both sides.
            self.raw_stream().submit(|stream| unsafe {
                match rest.bytes {
                    0 => Ok(()),
                    _ if is_on_device => rest.start(stream),
                    bytes if is_upload => Ok(driver::memcpy_async(device, host, bytes, stream)?),
                    bytes => Ok(driver::memcpy_async(host, device, bytes, stream)?),
                }
            })
        };
        // The host slice may be page-locked, and then the driver returns before it has copied.
        start().and(self.synchronize())
    }
}

/// Whether the driver knows nothing of the memory at `address`, as it does of pinned and managed memory.
fn is_pageable(address: usize) -> bool {
    let mut memory_type: c_uint = 0;
    let (attribute, value) = (sys::CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (&raw mut memory_type).cast());
    // SAFETY: the value has the attribute's type. Unlike its singular form, this call accepts any address.
    unsafe { driver::pointer_get_attributes(&[attribute], &[value], address as u64) }.is_ok()
        && memory_type == 0
}

/// A download into new memory spends most of its time on page faults, and huge pages have 512 times fewer.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(address: usize, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    if bytes >= 2 * HUGE_PAGE {
        let (start, end) = (address.next_multiple_of(HUGE_PAGE), (address + bytes) / HUGE_PAGE * HUGE_PAGE);
        // SAFETY: the advice changes no contents, and a kernel that does not know it refuses it.
        unsafe { libc::madvise(start as *mut _, end - start, libc::MADV_HUGEPAGE) };
    }
}
