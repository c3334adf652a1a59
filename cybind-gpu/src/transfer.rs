//! Copies and fills.

use std::ffi::c_void;
use std::sync::Arc;
use std::{iter, ptr, slice};

use bytemuck::Pod;
use cybind_cuda::driver::{self, sys};

use crate::memory::Kind;
use crate::tracking::Use;
use crate::{Error, Result, Slice, SliceMut, Stream};

impl Stream {
    /// Copies between two slices of the same length, without waiting. Each may be device, pinned or managed
    /// memory, of this GPU or another.
    #[inline]
    pub fn copy<'a, T: Pod>(
        &self,
        from: impl Into<Slice<'a, T>>,
        to: impl Into<SliceMut<'a, T>>,
    ) -> Result<()> {
        let (from, to): (Slice<'a, T>, SliceMut<'a, T>) = (from.into(), to.into());
        check_lengths(from.len(), to.len())?;
        let uses @ [read, write]: [Use<'a>; 2] = [from.read(), to.write()];
        check_apart(uses)?;
        let is_on_devices = from.kind() == Kind::Device && to.kind() == Kind::Device;
        let (source, target) = (&read.allocation.context, &write.allocation.context);
        let is_recorded = self.recording().is_some();
        if is_recorded {
            // The driver cannot capture a copy between contexts.
            let mut on_devices = uses.iter().filter(|used| used.allocation.kind == Kind::Device);
            on_devices
                .try_for_each(|used| self.context().check_owns("a buffer", &used.allocation.context))?;
        }
        let is_on_host = from.kind() == Kind::Pinned && to.kind() == Kind::Pinned && !is_recorded;
        let (bytes, from, to) = (from.bytes(), from.as_raw(), to.as_raw());
        // SAFETY: both have `bytes`, and outlive the work that they are noted for.
        self.enqueue_across_contexts(&uses, |stream| unsafe {
            Ok(match bytes {
                0 => Ok(()),
                // The driver would wait for the stream, and then copy on this thread.
                _ if is_on_host => {
                    run_on_host(stream, move || ptr::copy(from as *const u8, to as *mut u8, bytes))
                }
                _ if !is_on_devices => driver::memcpy_async(to, from, bytes, stream),
                _ if source == self.context() && target == source => {
                    driver::memcpy_dtod_async(to, from, bytes, stream)
                }
                _ => driver::memcpy_peer_async(to, target.as_raw(), from, source.as_raw(), bytes, stream),
            }?)
        })
    }

    /// Sets every element to `value`, without waiting.
    pub fn fill<'a, T: Pod>(&self, to: impl Into<SliceMut<'a, T>>, value: T) -> Result<()> {
        let to: SliceMut<'a, T> = to.into();
        let is_on_host = to.kind() == Kind::Pinned && self.recording().is_none();
        // SAFETY: the slice is a whole number of values, and outlives the work that it is noted for.
        self.enqueue(&[to.write()], |stream| unsafe {
            Ok(repeat(bytemuck::bytes_of(&value), to.as_raw(), to.bytes(), is_on_host, stream)?)
        })
    }

    /// Lets another library or a raw call read `memory`. `work` gets its address, with the context current,
    /// and must put what it starts into this stream. That is then ordered like this crate's own work.
    /// Another thread's conflicting use of the memory waits until `work` has returned, so `work` must not wait for
    /// a thread that uses the memory.
    pub fn with_raw<'a, T: Pod, R>(
        &self,
        memory: impl Into<Slice<'a, T>>,
        work: impl FnOnce(sys::CUdeviceptr) -> R,
    ) -> Result<R> {
        let memory: Slice<'a, T> = memory.into();
        self.enqueue_unlocked(&[memory.read()], || work(memory.as_raw()))
    }

    /// As [`Stream::with_raw`], for work that writes `memory`.
    pub fn with_raw_mut<'a, T: Pod, R>(
        &self,
        memory: impl Into<SliceMut<'a, T>>,
        work: impl FnOnce(sys::CUdeviceptr) -> R,
    ) -> Result<R> {
        let memory: SliceMut<'a, T> = memory.into();
        self.enqueue_unlocked(&[memory.write()], || work(memory.as_raw()))
    }
}

/// Borrows do not rule out an overlap: two buffers can be the same global.
#[inline]
pub(crate) fn check_apart([read, write]: [Use<'_>; 2]) -> Result<()> {
    if Arc::ptr_eq(read.allocation, write.allocation) && read.access.overlaps(write.access) {
        return Err(Error::invalid("the source and the destination of a copy overlap"));
    }
    Ok(())
}

#[inline]
pub(crate) fn check_lengths(from: usize, to: usize) -> Result<()> {
    if from == to { Ok(()) } else { Err(Error::invalid(format!("cannot copy {from} elements to {to}"))) }
}

/// Fills `bytes` at `to`, which are a multiple of the pattern's, with `pattern`. `is_on_host` is for pinned memory
/// outside a capture.
unsafe fn repeat(
    pattern: &[u8],
    to: sys::CUdeviceptr,
    bytes: usize,
    is_on_host: bool,
    stream: sys::CUstream,
) -> cybind_cuda::Result<()> {
    let has_period = |period: usize| {
        pattern.len().is_multiple_of(period)
            && to.is_multiple_of(period as u64)
            && pattern.chunks(period).all(|chunk| *chunk == pattern[..period])
    };
    // SAFETY: each call stays within the bytes that the caller gives.
    unsafe {
        match *pattern {
            _ if bytes == 0 => Ok(()),
            [a, ..] if has_period(1) => driver::memset_d8_async(to, a, bytes, stream),
            [a, b, ..] if has_period(2) => {
                driver::memset_d16_async(to, u16::from_ne_bytes([a, b]), bytes / 2, stream)
            }
            [a, b, c, d, ..] if has_period(4) => {
                driver::memset_d32_async(to, u32::from_ne_bytes([a, b, c, d]), bytes / 4, stream)
            }
            // The copies below would be from host to host, for which the driver waits.
            _ if is_on_host => {
                let pattern = pattern.to_vec();
                run_on_host(stream, move || {
                    let memory = slice::from_raw_parts_mut(to as *mut u8, bytes);
                    memory[..pattern.len()].copy_from_slice(&pattern);
                    doublings(pattern.len(), bytes).for_each(|(start, len)| memory.copy_within(..len, start));
                })
            }
            // The driver has no wider fill. Write one value, with no host memory to wait for, and double it.
            _ => {
                let step = if pattern.len() > 4 && to.is_multiple_of(4) { 4 } else { 1 };
                for (index, part) in pattern.chunks(step).enumerate() {
                    repeat(part, to + (index * step) as u64, part.len(), is_on_host, stream)?;
                }
                doublings(pattern.len(), bytes)
                    .try_for_each(|(start, len)| driver::memcpy_async(to + start as u64, to, len, stream))
            }
        }
    }
}

/// The start and the length of each copy that spreads the first `filled` bytes over all `bytes`.
fn doublings(filled: usize, bytes: usize) -> impl Iterator<Item = (usize, usize)> {
    let starts = iter::successors(Some(filled), |start| start.checked_mul(2));
    starts.take_while(move |&start| start < bytes).map(move |start| (start, start.min(bytes - start)))
}

/// Makes a thread of the driver call `work` when `stream` gets there. After a fault, `work` is never called.
///
/// # Safety
///
/// `stream` must be alive and not be captured. `work` must neither call CUDA nor panic.
pub(crate) unsafe fn run_on_host<F: FnOnce() + Send + 'static>(
    stream: sys::CUstream,
    work: F,
) -> cybind_cuda::Result<()> {
    unsafe extern "C" fn call<F: FnOnce()>(work: *mut c_void) {
        // SAFETY: this is the box from below, and the driver calls each host function once.
        unsafe { Box::from_raw(work.cast::<F>())() }
    }
    let work = Box::into_raw(Box::new(work));
    // SAFETY: as the caller promises. After a failure, the driver does not have the box.
    unsafe {
        driver::launch_host_func(stream, Some(call::<F>), work.cast())
            .inspect_err(|_| drop(Box::from_raw(work)))
    }
}
