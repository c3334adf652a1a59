//! Device memory.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use cybind_cuda::driver::sys;

use crate::memory::{Allocation, Kind};
use crate::owner::Owner;
use crate::{Context, Result, Slice, Stream, lock};

/// An array in a GPU's memory. [`Stream::zeros`] and [`Stream::upload`] make one.
///
/// It may be dropped at any time: the memory is freed after the work and the graphs that use it. Where
/// the GPU has [pools](crate::Properties::has_memory_pools), the host does not wait for that. A call
/// that runs out of memory waits for those frees, and tries again.
pub struct Buffer<T> {
    allocation: Arc<Allocation>,
    len: usize,
    element: PhantomData<T>,
}

impl Stream {
    /// A buffer of `len` elements whose bytes are all zero.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer: Buffer<T> = self.allocate(len)?;
        self.fill(buffer.slice_mut(..)?.cast()?, 0u8)?;
        Ok(buffer)
    }

    /// A buffer with a copy of `values`. It waits for the stream, as [`Stream::upload_into`] does.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer: Buffer<T> = self.allocate(values.len())?;
        self.upload_into(values, &mut buffer)?;
        // The copy is done, so whichever stream comes first has the buffer to itself.
        lock(&buffer.allocation.pending).clear();
        Ok(buffer)
    }

    fn allocate<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let pool: Option<&Self> = self.context().has_pools().then_some(self);
        Ok(Buffer::new(Allocation::new::<T>(self.context(), Kind::Device, len, pool)?, len))
    }
}

impl<T: Pod> Buffer<T> {
    pub(crate) fn new(allocation: Arc<Allocation>, len: usize) -> Self {
        Self { allocation, len, element: PhantomData }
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
        Ok(Self::new(Allocation::wrap::<T>(context, Kind::Device, address, len, Owner::Us)?, len))
    }

    /// Borrows device memory. Dropping the buffer waits for its work, and then drops `owner`, which may be
    /// `()`. A graph that uses the buffer puts that off.
    ///
    /// # Safety
    ///
    /// Until `owner` is dropped, `address` has `len` elements in `context`. The caller orders any work on
    /// them that does not go through this buffer, for example by using one stream for all.
    pub unsafe fn borrow_raw(
        context: &Context,
        address: sys::CUdeviceptr,
        len: usize,
        owner: impl Send + 'static,
    ) -> Result<Self> {
        Ok(Self::new(Allocation::wrap::<T>(context, Kind::Device, address, len, Owner::other(owner))?, len))
    }

    #[inline]
    pub(crate) fn whole(&self) -> Slice<'_, T> {
        Slice::whole(&self.allocation, self.len)
    }
}
