//! The pinned memory through which uploads and downloads go, so that they are fast or need not wait.

mod lanes;
mod slot;

use std::ffi::c_void;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, TryLockError};
use std::{mem, thread};

use cybind_cuda::driver::{self, sys};

use self::lanes::Lanes;
use self::slot::Slot;
use crate::raw_stream::RawStream;
use crate::tracking::Use;
use crate::{Result, Stream, lock};

/// A smaller copy is over before the lanes' threads have woken.
pub(crate) const LEAST_SHARED_BYTES: usize = 4 << 20;
/// Pinning the lanes takes about as long as they save on this many bytes. So they are made only once a context's
/// large copies add up to that, and a short program does not pay for them.
const BYTES_BEFORE_LANES: usize = 128 << 20;
/// The size of a slot in which an upload waits for its stream.
pub(crate) const MOST_PARKED_BYTES: usize = 1 << 20;
/// One part in so many of the staging memory is for those slots.
const PARKING_SHARE: usize = 5;
const DEFAULT_THREADS: usize = 8;
const DEFAULT_MEMORY: usize = 20 << 20;

/// A copy between the device and the host.
#[derive(Clone, Copy)]
pub(crate) struct HostCopy {
    pub device: sys::CUdeviceptr,
    pub host: usize,
    pub bytes: usize,
    pub is_upload: bool,
}

/// What one context stages with. It must be cleared with that context current.
pub(crate) struct Staging {
    /// Locked throughout a copy.
    lanes: Mutex<Lanes>,
    /// The slots for uploads that wait for their streams.
    parking: Mutex<Vec<Slot>>,
    limits: Mutex<StagingLimits>,
    lane_bytes: AtomicUsize,
    /// The size of all copies so far that were large enough for the lanes.
    bytes_seen: AtomicUsize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct StagingLimits {
    pub memory: usize,
    pub threads: usize,
}

impl StagingLimits {
    fn parking_slots(self) -> usize {
        self.memory / PARKING_SHARE / MOST_PARKED_BYTES
    }
}

impl HostCopy {
    /// Gives the whole copy to the driver.
    ///
    /// # Safety
    ///
    /// Both sides must have `bytes`, and be free of conflicting uses until the driver is done with them.
    pub unsafe fn start(self, stream: sys::CUstream) -> Result<()> {
        let Self { device, host, bytes, is_upload } = self;
        // SAFETY: as the caller promises.
        unsafe {
            match is_upload {
                true => Ok(driver::memcpy_htod_async(device, host as *const c_void, bytes, stream)?),
                false => Ok(driver::memcpy_dtoh_async(host as *mut c_void, device, bytes, stream)?),
            }
        }
    }

    fn part(self, range: Range<usize>) -> Self {
        let (device, host) = (self.device + range.start as u64, self.host + range.start);
        Self { device, host, bytes: range.len(), ..self }
    }
}

impl Staging {
    pub fn new() -> Self {
        let threads = thread::available_parallelism().map_or(1, |count| count.get().min(DEFAULT_THREADS));
        Self {
            lanes: Mutex::default(),
            limits: Mutex::new(StagingLimits { memory: DEFAULT_MEMORY, threads }),
            parking: Mutex::default(),
            lane_bytes: AtomicUsize::new(0),
            bytes_seen: AtomicUsize::new(0),
        }
    }

    pub fn limits(&self) -> StagingLimits {
        *lock(&self.limits)
    }

    pub fn set_limits(&self, limits: StagingLimits) {
        if mem::replace(&mut *lock(&self.limits), limits) != limits {
            self.clear();
        }
    }

    pub fn pinned_bytes(&self) -> usize {
        self.lane_bytes.load(Ordering::Relaxed) + lock(&self.parking).len() * MOST_PARKED_BYTES
    }

    /// Frees the pinned memory, after the copies that use it.
    pub fn clear(&self) {
        let parking = mem::take(&mut *lock(&self.parking));
        drop(parking);
        let mut lanes = lock(&self.lanes);
        *lanes = Lanes::default();
        self.lane_bytes.store(0, Ordering::Relaxed);
    }

    /// Leaves an upload to `used` in a slot, from where `stream` copies it in its turn. It gives `false` if no slot is free.
    ///
    /// The driver would do the same, but its few slots serve all copies of pageable memory. While one of those waits for a
    /// stream, so do the large copies of every other stream.
    ///
    /// # Safety
    ///
    /// The host's side of `upload` must be readable, and have [`MOST_PARKED_BYTES`] at most.
    pub unsafe fn park(&self, stream: &Stream, used: Use<'_>, upload: HostCopy) -> Result<bool> {
        let most_slots = self.limits().parking_slots();
        stream.enqueue(&[used], |raw| {
            let mut slots = lock(&self.parking);
            let mut idle = slots.iter().position(Slot::is_idle);
            if idle.is_none() && slots.len() < most_slots {
                idle =
                    Slot::new(MOST_PARKED_BYTES).map(|slot| slots.push(slot)).ok().map(|()| slots.len() - 1);
            }
            let Some(slot) = idle.map(|index| &slots[index]) else { return Ok(false) };
            // SAFETY: as the caller promises. The slot is idle, and the use is noted.
            unsafe {
                slot.load(upload);
                slot.start(upload, raw).map(|()| true)
            }
        })
    }

    /// Shares `copy` among threads if that is worth it, and gives what is left to do. That is all of it while another
    /// thread has the lanes.
    ///
    /// # Safety
    ///
    /// Both sides of `copy` must be free of conflicting uses until this returns.
    pub unsafe fn share(&self, stream: &RawStream, copy: HostCopy) -> Result<HostCopy> {
        let add = |seen: usize| Some(seen.saturating_add(copy.bytes));
        let (Ok(seen) | Err(seen)) = self.bytes_seen.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add);
        let mut lanes = match self.lanes.try_lock() {
            _ if seen.saturating_add(copy.bytes) < BYTES_BEFORE_LANES => return Ok(copy),
            Ok(lanes) => lanes,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return Ok(copy),
        };
        let limits = self.limits();
        let memory = limits.memory - limits.parking_slots() * MOST_PARKED_BYTES;
        // SAFETY: as the caller promises.
        let rest = unsafe { lanes.copy(stream, copy, limits.threads, memory) };
        self.lane_bytes.store(lanes.pinned_bytes(), Ordering::Relaxed);
        rest
    }
}
