//! A GPU's context, which everything else belongs to and keeps alive.

use std::sync::{Arc, Mutex, Weak};
use std::{fmt, ptr};

use cybind_cuda::driver::{self, sys};
use cybind_cuda::if_available;

use crate::device::start_driver;
use crate::locals::Locals;
use crate::owner::Owner;
use crate::pool::Pool;
use crate::scope::{Cleanup, Relaxed};
use crate::staging::Staging;
use crate::stream_list::StreamList;
use crate::{Device, Error, Result, lock};

/// The primary context of each GPU, which all callers of [`Context::new`] share.
static PRIMARIES: Mutex<Vec<(Device, Weak<Inner>)>> = Mutex::new(Vec::new());

/// The way to one GPU: it makes streams, modules, graphs and host memory. Clones are the same context.
///
/// Each call makes its context current on the calling thread if it is not, and leaves it so. Dropping
/// a value of this crate leaves the thread's context as it was.
#[derive(Clone)]
pub struct Context(Arc<Inner>);

struct Inner {
    raw: sys::CUcontext,
    device: Device,
    /// `None` if the GPU has no pools.
    pool: Option<Arc<Pool>>,
    staging: Staging,
    reaches_pageable_memory: bool,
    streams: Arc<StreamList>,
    locals: Locals,
    /// `None` for a primary context, of which the driver counts the users.
    owner: Option<Owner>,
}

// SAFETY: the driver lets any thread use a context.
unsafe impl Send for Inner {}
unsafe impl Sync for Inner {}

/// A GPU's memory in bytes, counting all processes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUsage {
    /// What is allocated, or held by a pool.
    pub used: usize,
    /// What is left.
    pub free: usize,
    /// Their sum.
    pub total: usize,
}

impl Context {
    /// The primary context of the GPU with this index. The CUDA runtime, PyTorch and cudarc use the same one.
    pub fn new(index: usize) -> Result<Self> {
        let device = Device::new(index)?;
        let _relaxed = Relaxed::new();
        let mut primaries = lock(&PRIMARIES);
        if let Some(alive) = primaries.iter().find(|(gpu, _)| *gpu == device).and_then(|(_, it)| it.upgrade())
        {
            return Ok(Self(alive));
        }
        let raw = driver::device_primary_ctx_retain(device.as_raw())?;
        // SAFETY: this undoes only the line above.
        let release = |_: &Error| drop(unsafe { driver::device_primary_ctx_release(device.as_raw()) });
        let primary = Self::of(raw, device, None).inspect_err(release)?;
        primaries.retain(|(gpu, _)| *gpu != device);
        primaries.push((device, Arc::downgrade(&primary.0)));
        Ok(primary)
    }

    fn of(raw: sys::CUcontext, device: Device, owner: Option<Owner>) -> Result<Self> {
        // SAFETY: the caller has a live context.
        let _cleanup = unsafe { Cleanup::new(raw) };
        let shares_page_tables = sys::CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES;
        Ok(Self(Arc::new(Inner {
            raw,
            device,
            reaches_pageable_memory: device.attribute(shares_page_tables)? != 0,
            pool: Pool::of(device)?,
            staging: Staging::new(),
            streams: StreamList::open(raw, device),
            locals: Locals::default(),
            owner,
        })))
    }

    /// The GPU.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// How much of the GPU's memory is in use.
    pub fn memory(&self) -> Result<MemoryUsage> {
        let _relaxed = self.enter()?;
        let (free, total) = driver::mem_get_info()?;
        Ok(MemoryUsage { used: total.saturating_sub(free), free, total })
    }

    /// Waits for the work of all streams, also those of other libraries. It first waits for other threads'
    /// [captures](Context::capture), and inside one it is an error. While another library captures a graph, CUDA refuses
    /// this call and ends that capture, so use [`Context::synchronize_own_streams`] beside such code.
    pub fn synchronize(&self) -> Result<()> {
        let progress = self.streams().progress();
        self.between_captures("synchronizing a context", || Ok(driver::ctx_synchronize()?))?;
        progress.complete();
        Ok(())
    }

    /// Makes this the calling thread's context. Only raw calls and other libraries need that.
    #[inline]
    pub fn make_current(&self) -> Result<()> {
        let mut current: sys::CUcontext = ptr::null_mut();
        // SAFETY: `current` is writable, and the context is alive. A failure leaves `current` null.
        unsafe {
            let _ = sys::cuCtxGetCurrent(&mut current);
            if current != self.0.raw {
                driver::ctx_set_current(self.0.raw)?;
            }
        }
        Ok(())
    }

    /// The driver's handle, which stays this value's.
    #[inline]
    pub fn as_raw(&self) -> sys::CUcontext {
        self.0.raw
    }

    /// Adopts a context, and destroys it when nothing uses it any more. After an error it is still the caller's.
    ///
    /// # Safety
    ///
    /// `raw` came from `cuCtxCreate`, and nothing else destroys it. Each handle of a maths library that you make
    /// in it with `cybind_cuda` is dropped before the context is.
    pub unsafe fn from_raw(raw: sys::CUcontext) -> Result<Self> {
        // SAFETY: as the caller promises.
        unsafe { Self::wrap(raw, Owner::Us) }
    }

    /// Borrows a context, and keeps `owner` until nothing uses it any more. `owner` may be `()`.
    ///
    /// # Safety
    ///
    /// `raw` is a context that is neither destroyed nor reset until `owner` is dropped.
    pub unsafe fn borrow_raw(raw: sys::CUcontext, owner: impl Send + 'static) -> Result<Self> {
        // SAFETY: as the caller promises.
        unsafe { Self::wrap(raw, Owner::other(owner)) }
    }

    unsafe fn wrap(raw: sys::CUcontext, owner: Owner) -> Result<Self> {
        if raw.is_null() {
            return Err(Error::invalid("the context's handle is null"));
        }
        start_driver()?;
        // SAFETY: the caller gives a live context.
        unsafe { driver::ctx_set_current(raw)? };
        let device = Device::from_raw(driver::ctx_get_device()?)?;
        Self::of(raw, device, Some(owner))
    }

    /// A number that tells the context from all others, past and future, if it may outlive this value. It is
    /// `None` for an adopted context, and before CUDA 12.
    pub(crate) fn lasting_id(&self) -> Option<u64> {
        let mut id = 0;
        // SAFETY: the context is alive, and `id` is writable.
        let status = unsafe { if_available!(driver::cuCtxGetId(self.as_raw(), &raw mut id)) }?;
        (status == sys::CUDA_SUCCESS && !self.0.owner.as_ref().is_some_and(Owner::is_us)).then_some(id)
    }

    pub(crate) fn streams(&self) -> &StreamList {
        &self.0.streams
    }

    /// What the features keep for the context. It is dropped with the context current, after the streams' work.
    #[allow(dead_code, reason = "only features use it")]
    pub(crate) fn locals(&self) -> &Locals {
        &self.0.locals
    }

    #[inline]
    pub(crate) fn pool(&self) -> Option<&Arc<Pool>> {
        self.0.pool.as_ref()
    }

    pub(crate) fn staging(&self) -> &Staging {
        &self.0.staging
    }

    /// Whether the GPU can read any host memory, as on Grace Hopper. The driver then need not copy it before it returns.
    pub(crate) fn reaches_pageable_memory(&self) -> bool {
        self.0.reaches_pageable_memory
    }

    /// Refuses `what`, which belongs to `other`, unless that is this context.
    #[inline]
    pub(crate) fn check_owns(&self, what: &str, other: &Self) -> Result<()> {
        if self == other { Ok(()) } else { Err(self.foreign(what, other)) }
    }

    #[cold]
    fn foreign(&self, what: &str, other: &Self) -> Error {
        let (ours, theirs) = (self.device().index(), other.device().index());
        Error::invalid(if ours == theirs {
            format!("{what} belongs to another context of GPU {ours} than the stream")
        } else {
            format!("{what} belongs to GPU {theirs}, but the stream to GPU {ours}")
        })
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        let _relaxed = Relaxed::new();
        // SAFETY: the context is released only after this.
        let cleanup = unsafe { Cleanup::new(self.raw) };
        self.streams.close();
        self.locals.clear();
        self.staging.clear();
        self.pool = None;
        drop(cleanup);

        // SAFETY: whatever lives in the context holds it, so nothing of ours is left.
        let _ = unsafe {
            match self.owner {
                None => driver::device_primary_ctx_release(self.device.as_raw()),
                Some(Owner::Us) => driver::ctx_destroy(self.raw),
                Some(Owner::Other { .. }) => Ok(()),
            }
        };
    }
}

impl PartialEq for Context {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0.raw == other.0.raw
    }
}

impl Eq for Context {}

impl fmt::Debug for Context {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Context").field("device", &self.device().index()).finish_non_exhaustive()
    }
}
