//! How memory that was dropped is taken back when the GPU runs out.
//!
//! A dropped buffer is freed in the order of a stream. Its memory then stays in the pool, out of the reach of
//! libraries, and also of other streams until the host has seen that stream get there.

use cybind_cuda::driver;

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
        self.synchronize_own_streams()?;
        if let Some(pool) = self.pool() {
            let _relaxed = self.enter()?;
            driver::device_graph_mem_trim(self.device().as_raw())?;
            pool.trim_to(0)?;
        }
        Ok(())
    }
}

impl Error {
    /// Libraries report a failed allocation in many ways: as an internal error, a failed launch or a missing GPU.
    pub(crate) fn may_be_lack_of_memory(&self) -> bool {
        self.kind() == ErrorKind::OutOfMemory || self.kind() == ErrorKind::Other && self.code().is_some()
    }
}
