//! One rank of a group.

use std::ffi::c_char;
use std::{fmt, ptr, slice};

use bytemuck::Pod;
use cybind_cuda::nccl::{self, sys};

use super::collective::{Collective, Part};
use super::{Element, Reduction, prepare};
use crate::library::Handle;
use crate::owner::Owner;
use crate::{Error, Result, Slice, SliceMut, Stream};

/// Where the ranks of a new group meet. One rank makes it, and sends its bytes to the others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Id([u8; 128]);

impl Id {
    /// A new id, for one group. This process starts to listen for its ranks, on the network interface that
    /// `NCCL_SOCKET_IFNAME` names or NCCL picks.
    pub fn new() -> Result<Self> {
        Ok(Self(bytemuck::cast(nccl::get_unique_id()?.internal)))
    }

    /// The bytes to send, which are those of NCCL's `ncclUniqueId`.
    pub fn to_bytes(self) -> [u8; 128] {
        self.0
    }

    /// The id whose [bytes](Id::to_bytes) these are.
    pub fn from_bytes(bytes: [u8; 128]) -> Self {
        Self(bytes)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Id").finish_non_exhaustive()
    }
}

/// One rank of a group, whose collectives run in one stream. They do not make the host wait for the GPU.
///
/// Dropping it waits for the stream, and so for the other ranks. If one has died, call [`abort`](Self::abort).
#[derive(Debug)]
pub struct Communicator {
    handle: Handle<sys::ncclComm_t>,
    rank: usize,
    size: usize,
    pub(super) has_run: bool,
    pub(super) has_failed: bool,
}

impl Communicator {
    /// Joins the group `id` as number `rank` of `size`, on the stream's GPU. It waits until all have joined,
    /// so each rank needs a thread or a process, and a GPU, of its own.
    pub fn new(stream: &Stream, id: Id, rank: usize, size: usize) -> Result<Self> {
        if rank >= size || i32::try_from(size).is_err() {
            return Err(Error::invalid(format!("NCCL has no rank {rank} in a group of {size}")));
        }
        prepare(stream.context())?;
        let _relaxed = stream.context().enter()?;
        let id = sys::ncclUniqueId { internal: id.0.map(|byte| byte as c_char) };
        let mut raw: sys::ncclComm_t = ptr::null_mut();
        // SAFETY: `raw` is writable, and then a new communicator on the stream's GPU.
        unsafe {
            nccl::comm_init_rank(&mut raw, size as i32, id, rank as i32)?;
            Ok(Self::owning(stream, raw, rank, size, Owner::Us))
        }
    }

    /// `raw` is that rank, on the stream's GPU.
    pub(super) unsafe fn owning(
        stream: &Stream,
        raw: sys::ncclComm_t,
        rank: usize,
        size: usize,
        owner: Owner,
    ) -> Self {
        // SAFETY: as the caller promises.
        let handle = unsafe { Handle::new(raw, stream, owner, |_, raw| drop(nccl::comm_destroy(raw))) };
        Self { handle, rank, size, has_run: false, has_failed: false }
    }

    /// Its number in the group, from 0.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks in the group.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The stream in which its collectives run.
    pub fn stream(&self) -> &Stream {
        &self.handle.stream
    }

    /// Combines every rank's `from`, element by element, into each rank's `to` of the same length.
    ///
    /// # Safety
    ///
    /// The next collective of every other rank is an all-reduce with the same type, length and reduction.
    pub unsafe fn all_reduce<'a, T: Element>(
        &mut self,
        from: impl Into<Slice<'a, T>>,
        to: impl Into<SliceMut<'a, T>>,
        reduction: Reduction,
    ) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.run(Collective::all_reduce::<T>(reduction), Part::apart(from.into(), to.into())?) }
    }

    /// As [`all_reduce`](Self::all_reduce), with the result in place of the input.
    ///
    /// # Safety
    ///
    /// The next collective of every other rank is an all-reduce with the same type, length and reduction.
    pub unsafe fn all_reduce_in_place<'a, T: Element>(
        &mut self,
        data: impl Into<SliceMut<'a, T>>,
        reduction: Reduction,
    ) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.run(Collective::all_reduce::<T>(reduction), Part::in_place(data.into())) }
    }

    /// Copies the `data` of rank `root` to that of every other.
    ///
    /// # Safety
    ///
    /// The next collective of every other rank is a broadcast of as many bytes from the same root.
    pub unsafe fn broadcast<'a, T: Pod>(
        &mut self,
        data: impl Into<SliceMut<'a, T>>,
        root: usize,
    ) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.run(Collective::Broadcast { root }, Part::in_place(data.into())) }
    }

    /// Puts every rank's `from`, in their order, into each rank's `to`, which is [`size`](Self::size) times as long.
    ///
    /// # Safety
    ///
    /// The next collective of every other rank is an all-gather of as many bytes.
    pub unsafe fn all_gather<'a, T: Pod>(
        &mut self,
        from: impl Into<Slice<'a, T>>,
        to: impl Into<SliceMut<'a, T>>,
    ) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.run(Collective::AllGather, Part::apart(from.into(), to.into())?) }
    }

    unsafe fn run(&mut self, collective: Collective, part: Part<'_>) -> Result<()> {
        // SAFETY: the caller vouches for the other ranks.
        unsafe { collective.run(slice::from_mut(self), &[part]) }
    }

    /// Leaves the group without waiting for the other ranks. Collectives that are under way end early, and
    /// their outputs hold anything. A [borrowed](Self::borrow_raw) communicator is only dropped.
    pub fn abort(mut self) {
        self.has_failed = true;
    }

    /// NCCL's handle, which stays this value's.
    pub fn as_raw(&self) -> sys::ncclComm_t {
        self.handle.raw
    }

    /// Adopts a communicator, and destroys it on drop. After an error it is still the caller's.
    ///
    /// # Safety
    ///
    /// `raw` is a blocking communicator, which nothing else uses or destroys.
    pub unsafe fn from_raw(stream: &Stream, raw: sys::ncclComm_t) -> Result<Self> {
        // SAFETY: as the caller promises.
        unsafe { Self::wrap(stream, raw, Owner::Us) }
    }

    /// Borrows a communicator, and keeps `owner`, which may be `()`, until it is dropped.
    ///
    /// # Safety
    ///
    /// Until `owner` is dropped, `raw` is a blocking communicator, which nothing else uses during a call here.
    pub unsafe fn borrow_raw(
        stream: &Stream,
        raw: sys::ncclComm_t,
        owner: impl Send + 'static,
    ) -> Result<Self> {
        // SAFETY: as the caller promises.
        unsafe { Self::wrap(stream, raw, Owner::other(owner)) }
    }

    unsafe fn wrap(stream: &Stream, raw: sys::ncclComm_t, owner: Owner) -> Result<Self> {
        // SAFETY: the caller gives a live communicator.
        unsafe {
            let (theirs, ours) = (nccl::comm_cu_device(raw)?, stream.context().device().index());
            if theirs as usize != ours {
                return Err(Error::invalid(format!(
                    "the communicator belongs to GPU {theirs}, but the stream to GPU {ours}"
                )));
            }
            let (rank, size) = (nccl::comm_user_rank(raw)?, nccl::comm_count(raw)?);
            stream.context().share_pool_with_peers()?;
            Ok(Self::owning(stream, raw, rank as usize, size as usize, owner))
        }
    }
}

impl Drop for Communicator {
    fn drop(&mut self) {
        // Such a rank may never hear from the others again.
        if self.has_failed || self.stream().context().clean_up(|| self.stream().is_done()).is_err() {
            // SAFETY: this is the last use.
            unsafe { self.handle.abort(nccl::comm_abort) };
        }
    }
}
