//! An allocation of any kind, which buffers and graphs share, and how it is freed.

use std::any::type_name;
use std::ffi::c_void;
use std::mem;
use std::sync::{Arc, Condvar, Mutex, OnceLock, Weak};

use cybind_cuda::driver::{self, sys};

use crate::owner::Owner;
use crate::pool::Pool;
use crate::raw_stream::RawStream;
use crate::tracking::{Access, Mode, Pending, Point, Use};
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
    /// 0 if nothing had to be allocated, and for the globals of a module.
    pub address: sys::CUdeviceptr,
    pub bytes: usize,
    pub kind: Kind,
    pub pending: Mutex<Pending>,
    pub claim_ended: Condvar,
    /// If a capture allocated the memory, this is alive as long as that capture or its graph, which alone may write it.
    pub graph: OnceLock<Weak<()>>,
    origin: Origin,
    pub context: Context,
}

/// Where memory came from, which decides how it is released.
pub(crate) enum Origin {
    /// From the pool. It is freed in the order of a stream.
    Pool(Arc<Pool>),
    /// From one of the driver's blocking calls. It is freed when the host has waited for its work.
    Driver,
    /// Its owner is dropped when the host has waited for its work.
    Lender(Owner),
    /// Its owner is dropped after its work, but the host waits for that only if nothing else keeps the memory valid.
    BorrowedBuffer(Owner),
}

/// The size of `len` elements, if a Rust slice could have it.
fn bytes_of<T>(len: usize) -> Result<usize> {
    let bytes = len.checked_mul(size_of::<T>()).filter(|bytes| isize::try_from(*bytes).is_ok());
    bytes.ok_or_else(|| {
        Error::invalid(format!("the size of {len} elements of `{}` overflows", type_name::<T>()))
    })
}

/// The size of `len` elements, if the driver can allocate them.
pub(crate) fn bytes_to_allocate<T>(len: usize) -> Result<usize> {
    if align_of::<T>() > ALIGNMENT {
        let name = type_name::<T>();
        return Err(Error::invalid(format!(
            "`{name}` needs more than CUDA's alignment of {ALIGNMENT} bytes"
        )));
    }
    bytes_of::<T>(len)
}

pub(crate) fn check_aligned<T>(address: sys::CUdeviceptr) -> Result<()> {
    if address.is_multiple_of(align_of::<T>() as u64) {
        return Ok(());
    }
    Err(Error::invalid(format!("the address {address:#x} is not aligned for `{}`", type_name::<T>())))
}

impl Stream {
    /// Device memory of `bytes` or more, with any contents.
    pub(crate) fn allocate(&self, bytes: usize) -> Result<Arc<Allocation>> {
        if let Some(recording) = self.recording() {
            return lock(recording).allocate(self, bytes);
        }
        self.check_takes_work()?;
        let context = self.context();
        let Some(pool) = context.pool() else { return Allocation::new(context, Kind::Device, bytes) };
        // SAFETY: the stream is alive.
        let allocate = || self.raw_stream().submit(|stream| unsafe { pool.allocate(bytes, stream) });
        let address = allocating(context, bytes, allocate)?;
        let allocation = Allocation::at(context, Kind::Device, address, bytes, Origin::Pool(pool.clone()));
        // The memory exists only from this point of the stream on, so other streams must wait as for a write.
        self.enqueue(&[Use { allocation: &allocation, access: allocation.whole(Mode::Write) }], |_| Ok(()))?;
        Ok(allocation)
    }
}

fn allocating(
    context: &Context,
    bytes: usize,
    attempt: impl FnMut() -> Result<sys::CUdeviceptr>,
) -> Result<sys::CUdeviceptr> {
    let _relaxed = context.enter()?;
    let address = if bytes == 0 { Ok(0) } else { context.reclaiming(attempt) };
    address.map_err(|error| error.during(format_args!("allocating {bytes} bytes")))
}

impl Allocation {
    /// Memory with any contents, from one of the driver's blocking calls.
    pub fn new(context: &Context, kind: Kind, bytes: usize) -> Result<Arc<Self>> {
        let address = allocating(context, bytes, || match kind {
            Kind::Device => Ok(driver::mem_alloc(bytes)?),
            Kind::Pinned => {
                let flags = (sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP) as u32;
                Ok(driver::mem_host_alloc(bytes, flags)? as sys::CUdeviceptr)
            }
            Kind::Managed => Ok(driver::mem_alloc_managed(bytes, sys::CU_MEM_ATTACH_GLOBAL.into())?),
        })?;
        Ok(Self::at(context, kind, address, bytes, Origin::Driver))
    }

    /// Memory that was allocated elsewhere.
    pub fn wrap<T>(
        context: &Context,
        kind: Kind,
        address: sys::CUdeviceptr,
        len: usize,
        origin: Origin,
    ) -> Result<Arc<Self>> {
        let bytes = bytes_of::<T>(len)?;
        if address == 0 && bytes > 0 {
            return Err(Error::invalid("the memory's address is null"));
        }
        check_aligned::<T>(address)?;
        Ok(Self::at(context, kind, address, bytes, origin))
    }

    /// Stands for all globals of the module that `owner` keeps loaded. They may lie anywhere, so it spans every address.
    pub fn of_globals(context: &Context, owner: Owner) -> Arc<Self> {
        Self::at(context, Kind::Device, 0, usize::MAX, Origin::Lender(owner))
    }

    fn at(
        context: &Context,
        kind: Kind,
        address: sys::CUdeviceptr,
        bytes: usize,
        origin: Origin,
    ) -> Arc<Self> {
        // The host takes turns with the streams on the other kinds, and must not wait for more than it has to.
        let pending = Mutex::new(Pending::new(kind != Kind::Device));
        let (claim_ended, graph, context) = (Condvar::new(), OnceLock::new(), context.clone());
        Arc::new(Self { address, bytes, kind, pending, claim_ended, graph, origin, context })
    }

    /// A use of every byte.
    #[inline]
    pub fn whole(&self, mode: Mode) -> Access {
        Access { start: 0, end: self.bytes, mode }
    }

    fn free_in_stream(&self, pool: &Pool) -> Result<()> {
        let mut pending = lock(&self.pending);
        // The last user has already waited for the others. Of streams that run side by side, none should have to.
        let stream: Option<Arc<RawStream>> =
            pending.last_user().map(|last| last.stream.clone()).filter(|it| it.context == self.context);
        let unfinished = pending.unfinished(self.whole(Mode::Write));
        drop(pending);
        let others = unfinished.iter().filter(|point| !stream.as_ref().is_some_and(|it| point.is_in(it)));
        let markers: Vec<_> = others.map(Point::marker).collect::<Result<_>>()?;
        // SAFETY: the stream waits for every use, and no other can start.
        let free = |stream| unsafe {
            markers.iter().try_for_each(|marker| driver::stream_wait_event(stream, marker.as_raw(), 0))?;
            pool.free(self.address, self.bytes, stream)
        };
        match &stream {
            Some(stream) => stream.submit(free),
            None => self.context.make_current().and_then(|()| free(self.context.streams().for_freeing()?)),
        }
    }

    fn free_after_waiting(&self) -> Result<()> {
        self.wait_on_host(self.whole(Mode::Write))?;
        self.context.make_current()?;
        // SAFETY: every use is done, and no other can start.
        unsafe {
            match self.kind {
                Kind::Pinned => Ok(driver::mem_free_host(self.address as *mut c_void)?),
                Kind::Device | Kind::Managed => Ok(driver::mem_free(self.address)?),
            }
        }
    }

    /// Gives each stream that still uses the memory a share of `owner`, to drop when it gets to the end of that work.
    fn return_to(&self, owner: &Arc<Owner>) -> Result<()> {
        let unfinished = lock(&self.pending).unfinished(self.whole(Mode::Write));
        for point in unfinished {
            if owner.keeps_nothing() {
                // The lender orders its own work and its free with a stream that it has lent. It cannot know of ours.
                if !point.stream.is_borrowed() {
                    point.wait_on_host()?;
                }
            } else if !(point.is_done() || point.stream.is_done()?) {
                let share = owner.clone();
                point.stream.when_done(move |result| {
                    if result.is_err() {
                        mem::forget(share)
                    }
                })?;
            }
        }
        Ok(())
    }
}

impl Drop for Allocation {
    /// Memory that may still be in use after a failure is leaked, and so is an owner that would free it.
    fn drop(&mut self) {
        let context = &self.context;
        match mem::replace(&mut self.origin, Origin::Driver) {
            Origin::Pool(_) | Origin::Driver if self.address == 0 => {}
            Origin::Pool(pool) => drop(context.clean_up(|| self.free_in_stream(&pool))),
            Origin::Driver => drop(context.clean_up(|| self.free_after_waiting())),
            Origin::Lender(owner) => {
                if context.clean_up(|| self.wait_on_host(self.whole(Mode::Write))).is_err() {
                    mem::forget(owner);
                }
            }
            Origin::BorrowedBuffer(owner) => {
                let owner = Arc::new(owner);
                if context.clean_up(|| self.return_to(&owner)).is_err() {
                    mem::forget(owner);
                }
            }
        }
    }
}
