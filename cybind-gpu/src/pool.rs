//! The pool that buffers come from, and how memory that was dropped is taken back when the GPU runs out.
//!
//! A dropped buffer is freed in the order of a stream. Its memory then stays in the pool, out of the reach of
//! libraries and of other streams, until the host has seen that stream get there.

use cybind_cuda::driver::{self, sys};

use crate::{Context, Error, ErrorKind, Result};

impl Context {
    /// Calls `attempt`. If that may have failed for lack of memory, reclaims what this crate has dropped and
    /// calls it once more. So an `attempt` that fails must leave nothing that a second one would get wrong.
    #[inline]
    pub(crate) fn reclaiming<R>(&self, mut attempt: impl FnMut() -> Result<R>) -> Result<R> {
        match attempt() {
            Err(error) if error.may_be_lack_of_memory() => self.reclaim().and_then(|()| attempt()),
            result => result,
        }
    }

    /// Reclaims memory if less than `bytes` is free, before a call that cannot be tried twice.
    #[allow(dead_code, reason = "only features use it")]
    pub(crate) fn make_room(&self, bytes: usize) {
        if self.memory().is_ok_and(|memory| memory.free < bytes) {
            // If the context is lost, the call that follows reports that.
            let _ = self.reclaim();
        }
    }

    /// Waits until all that was dropped on this GPU is freed, and returns the pool's idle memory to the driver.
    #[cold]
    pub(crate) fn reclaim(&self) -> Result<()> {
        self.destroy_retired();
        self.finish_deferred();
        self.wait_for_own_streams()?;
        if self.has_pools() {
            let _relaxed = self.enter()?;
            driver::device_graph_mem_trim(self.device().as_raw())?;
            // SAFETY: the pool is alive, and trimming leaves every allocation as it is.
            unsafe { driver::mem_pool_trim_to(self.pool()?, 0)? };
        }
        Ok(())
    }

    fn pool(&self) -> Result<sys::CUmemoryPool> {
        Ok(driver::device_get_mem_pool(self.device().as_raw())?)
    }
}

impl Error {
    /// Libraries report a failed allocation in many ways: as an internal error, a failed launch or a missing GPU.
    pub(crate) fn may_be_lack_of_memory(&self) -> bool {
        self.kind() == ErrorKind::OutOfMemory || self.kind() == ErrorKind::Other && self.code().is_some()
    }
}

#[cfg(all(feature = "nccl", target_os = "linux"))]
impl Context {
    /// Lets this GPU and each GPU that has called this before reach each other's buffers, if they are peers.
    ///
    /// Within a process, NCCL's kernels read and write the buffers of other ranks directly. NCCL enables peer
    /// access for that, but peer access does not cover memory from a pool.
    pub(crate) fn share_pool_with_peers(&self) -> Result<()> {
        use std::sync::Mutex;

        static SHARING: Mutex<Vec<sys::CUdevice>> = Mutex::new(Vec::new());
        if !self.has_pools() {
            return Ok(());
        }
        let _relaxed = self.enter()?;
        let (mut sharing, own) = (crate::lock(&SHARING), self.device().as_raw());
        for &peer in sharing.iter().filter(|&&peer| peer != own) {
            grant_access(own, peer)?;
            grant_access(peer, own)?;
        }
        if !sharing.contains(&own) {
            sharing.push(own);
        }
        Ok(())
    }
}

#[cfg(all(feature = "nccl", target_os = "linux"))]
fn grant_access(owner: sys::CUdevice, peer: sys::CUdevice) -> Result<()> {
    if driver::device_can_access_peer(peer, owner)? == 0 {
        return Ok(());
    }
    let mut location = sys::CUmemLocation::default();
    location.type_ = sys::CU_MEM_LOCATION_TYPE_DEVICE;
    location.set_id(peer);
    let access = sys::CUmemAccessDesc { location, flags: sys::CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
    // SAFETY: the pool is alive, and the call only adds access.
    unsafe { driver::mem_pool_set_access(driver::device_get_mem_pool(owner)?, &[access]) }
        .map_err(|error| Error::from(error).during(format_args!("giving GPU {peer} access to GPU {owner}")))
}
