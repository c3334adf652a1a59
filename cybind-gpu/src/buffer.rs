//! Device memory.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use cybind_cuda::driver::sys;

use crate::memory::{Allocation, Kind, Origin, bytes_to_allocate};
use crate::owner::Owner;
use crate::{Context, Result, Slice, Stream};

/// Zeroing this many bytes takes longer than recording an event.
const LARGE_BYTES: usize = 16 << 20;

/// An array in a GPU's memory. [`Stream::zeros`], [`Stream::uninit`] and [`Stream::upload`] make one.
///
/// It may be dropped at any time: the memory is freed after the work and the graphs that use it. Where
/// the GPU has [pools](crate::Properties::has_memory_pools), the host does not wait for that. A call
/// that runs out of memory waits for those frees, and tries again.
pub struct Buffer<T> {
    allocation: Arc<Allocation>,
    address: sys::CUdeviceptr,
    len: usize,
    element: PhantomData<T>,
}

impl Stream {
    /// A buffer of `len` elements whose bytes are all zero.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = self.uninit::<T>(len)?;
        self.fill(buffer.slice_mut(..)?.cast()?, 0u8)?;
        // Another stream that takes a part of an arena then waits for the zeroing alone.
        if buffer.whole().bytes() >= LARGE_BYTES {
            self.raw_stream().mark();
        }
        Ok(buffer)
    }

    /// A buffer of `len` elements with any contents, such as those of a dropped buffer. It suits the output of a
    /// kernel. Reading it first is safe, because any bytes are a `T`.
    pub fn uninit<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Ok(Buffer::new(self.allocate(bytes_to_allocate::<T>(len)?)?, len))
    }

    /// A buffer with a copy of `values`. [`Stream::upload_into`] says when that waits for the stream.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.uninit(values.len())?;
        self.upload_into(values, &mut buffer)?;
        // Whichever stream uses the buffer first then waits for the copy alone.
        self.raw_stream().mark();
        Ok(buffer)
    }
}

impl<T: Pod> Buffer<T> {
    fn new(allocation: Arc<Allocation>, len: usize) -> Self {
        Self { address: allocation.address, allocation, len, element: PhantomData }
    }

    /// A buffer of the elements of `part`, which must be device memory.
    pub(crate) fn sharing(part: Slice<'_, T>) -> Self {
        Self { allocation: part.keep_alive(), address: part.as_raw(), len: part.len(), element: PhantomData }
    }

    /// The context that the memory belongs to.
    pub fn context(&self) -> &Context {
        &self.allocation.context
    }

    /// Adopts device memory, and frees it with `cuMemFree`. After an error it is still the caller's.
    ///
    /// # Safety
    ///
    /// `address` starts an allocation of `context` with `len` elements or more, which nothing else frees.
    /// Other work on it is done, or is in the stream on which the buffer is first used.
    pub unsafe fn from_raw(context: &Context, address: sys::CUdeviceptr, len: usize) -> Result<Self> {
        Ok(Self::new(Allocation::wrap::<T>(context, Kind::Device, address, len, Origin::Driver)?, len))
    }

    /// Borrows device memory, and keeps `owner` until the buffer, its graphs and its work are gone.
    ///
    /// Dropping the buffer does not wait: if work is pending, another thread drops `owner` when that is done. `owner`
    /// may also be `()`, which keeps nothing alive. Dropping the buffer then waits for its work in streams that this
    /// crate owns, and leaves its work in [borrowed streams](Stream::borrow_raw) to the caller. A
    /// [per-thread stream](Context::per_thread_stream) counts as borrowed.
    ///
    /// # Safety
    ///
    /// Until `owner` is dropped, `address` has `len` elements in `context`. The caller orders any work on
    /// them that does not go through this buffer, for example by using one stream for all. If `owner` is `()`, the caller
    /// also frees them only after the buffer's work in borrowed and per-thread streams, for example by freeing
    /// them in that stream.
    pub unsafe fn borrow_raw(
        context: &Context,
        address: sys::CUdeviceptr,
        len: usize,
        owner: impl Send + 'static,
    ) -> Result<Self> {
        let origin = Origin::BorrowedBuffer(Owner::other(owner));
        Ok(Self::new(Allocation::wrap::<T>(context, Kind::Device, address, len, origin)?, len))
    }

    #[inline]
    pub(crate) fn whole(&self) -> Slice<'_, T> {
        Slice::at(&self.allocation, self.address, self.len)
    }
}
