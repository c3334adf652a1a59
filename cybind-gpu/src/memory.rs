//! An allocation of any kind, which buffers and graphs share, and how it is freed.

use std::any::type_name;
use std::ffi::c_void;
use std::mem;
use std::sync::{Arc, Condvar, Mutex};

use cybind_cuda::driver::{self, sys};

use crate::owner::Owner;
use crate::raw_stream::RawStream;
use crate::tracking::{Access, Pending};
use crate::{Context, Error, Result, Stream, lock};

/// The driver aligns every allocation to this.
const ALIGNMENT: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Device,
    Pinned,
    Managed,
}

pub(crate) struct Allocation {
    /// 0 if nothing had to be allocated.
    pub address: sys::CUdeviceptr,
    pub bytes: usize,
    pub kind: Kind,
    pub pending: Mutex<Pending>,
    pub claim_ended: Condvar,
    /// The stream from whose pool the memory came.
    pool: Option<Arc<RawStream>>,
    owner: Owner,
    pub context: Context,
}

/// The size of `len` elements, if a Rust slice could have it.
pub(crate) fn bytes_of<T>(len: usize) -> Result<usize> {
    let bytes = len.checked_mul(size_of::<T>()).filter(|bytes| isize::try_from(*bytes).is_ok());
    bytes.ok_or_else(|| {
        Error::invalid(format!("the size of {len} elements of `{}` overflows", type_name::<T>()))
    })
}

pub(crate) fn check_aligned<T>(address: sys::CUdeviceptr) -> Result<()> {
    if address.is_multiple_of(align_of::<T>() as u64) {
        return Ok(());
    }
    Err(Error::invalid(format!("the address {address:#x} is not aligned for `{}`", type_name::<T>())))
}

impl Allocation {
    /// Memory with any contents. Device memory comes from the pool of `pool`, if that is given, and the
    /// caller's first use must then be on that stream and write it all.
    pub fn new<T>(context: &Context, kind: Kind, len: usize, pool: Option<&Stream>) -> Result<Arc<Self>> {
        let bytes = bytes_of::<T>(len)?;
        if align_of::<T>() > ALIGNMENT {
            let name = type_name::<T>();
            return Err(Error::invalid(format!(
                "`{name}` needs more than CUDA's alignment of {ALIGNMENT} bytes"
            )));
        }
        let _relaxed = context.enter()?;
        let attempt = || Ok(allocate(kind, bytes, pool)?);
        let address = if bytes == 0 { Ok(0) } else { context.reclaiming(attempt) };
        let address = address.map_err(|error| error.during(format_args!("allocating {bytes} bytes")))?;
        let mut allocation = Self::at(context, kind, address, bytes, Owner::Us);
        allocation.pool = pool.map(|stream| stream.raw_stream().clone());
        check_aligned::<T>(address)?;
        Ok(Arc::new(allocation))
    }

    /// Memory that was allocated elsewhere. Dropping the result frees it, unless `owner` is another.
    pub fn wrap<T>(
        context: &Context,
        kind: Kind,
        address: sys::CUdeviceptr,
        len: usize,
        owner: Owner,
    ) -> Result<Arc<Self>> {
        let bytes = bytes_of::<T>(len)?;
        if address == 0 && bytes > 0 {
            return Err(Error::invalid("the memory's address is null"));
        }
        check_aligned::<T>(address)?;
        Ok(Arc::new(Self::at(context, kind, address, bytes, owner)))
    }

    fn at(context: &Context, kind: Kind, address: sys::CUdeviceptr, bytes: usize, owner: Owner) -> Self {
        // The host takes turns with the streams on the other kinds, as a second stream would.
        let pending = Mutex::new(Pending::new(kind != Kind::Device));
        Self {
            address,
            bytes,
            kind,
            pending,
            claim_ended: Condvar::new(),
            pool: None,
            owner,
            context: context.clone(),
        }
    }

    /// A read or a write of every byte.
    pub fn whole(&self, writes: bool) -> Access {
        Access { start: 0, end: self.bytes, writes }
    }

    fn free(&self) -> Result<()> {
        if let Some(pool) = &self.pool {
            let mut pending = lock(&self.pending);
            // The last user has the least to wait for.
            let latest = pending.latest_stream().filter(|last| last.context == self.context);
            let stream = latest.unwrap_or(pool).clone();
            pending.begin(&stream, self.whole(true))?;
            self.context.make_current()?;
            // SAFETY: the stream waits for every use, and no other can start.
            return unsafe { Ok(driver::mem_free_async(self.address, stream.raw)?) };
        }
        self.wait_on_host(self.whole(true))?;
        self.context.make_current()?;
        // SAFETY: every use is done, and no other can start.
        unsafe {
            match (&self.owner, self.kind) {
                (Owner::Other { .. }, _) => Ok(()),
                (Owner::Us, Kind::Pinned) => driver::mem_free_host(self.address as *mut c_void),
                (Owner::Us, Kind::Device | Kind::Managed) => driver::mem_free(self.address),
            }
        }
        .map_err(Error::from)
    }
}

fn allocate(kind: Kind, bytes: usize, pool: Option<&Stream>) -> cybind_cuda::Result<sys::CUdeviceptr> {
    match (kind, pool) {
        // SAFETY: the stream is alive.
        (Kind::Device, Some(stream)) => unsafe { driver::mem_alloc_async(bytes, stream.as_raw()) },
        (Kind::Device, None) => driver::mem_alloc(bytes),
        (Kind::Pinned, _) => {
            let flags = (sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP) as u32;
            driver::mem_host_alloc(bytes, flags).map(|pointer| pointer as sys::CUdeviceptr)
        }
        (Kind::Managed, _) => driver::mem_alloc_managed(bytes, sys::CU_MEM_ATTACH_GLOBAL.into()),
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // Memory that may still be in use is leaked, and so is an owner that would free it.
        if self.address != 0 && self.context.clean_up(|| self.free()).is_err() {
            mem::forget(mem::replace(&mut self.owner, Owner::Us));
        }
    }
}
