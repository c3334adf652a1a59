//! What the crate keeps between calls in order to be fast, and how much of it.

use crate::staging::StagingLimits;
use crate::{Context, Result, workers};

/// Bounds on what a [`Context`] keeps between calls. Sizes are in bytes.
///
/// ```no_run
/// let gpu = cybind_gpu::Context::new(0)?;
/// let mut limits = gpu.limits();
/// limits.idle_memory = 256 << 20;
/// gpu.set_limits(limits)?;
/// # Ok::<(), cybind_gpu::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The device memory of dropped buffers that is kept for new ones. The driver releases any more when the host next
    /// waits for a stream. The default is 1/32 of the GPU's memory. All contexts of a GPU share this limit.
    pub idle_memory: usize,
    /// The pinned host memory for uploads and downloads. The default is 20 MiB, which is allocated only as it is needed.
    ///
    /// A fifth of it is slots of 1 MiB, in which uploads wait for a busy stream. Copies of 4 MiB or more go through the
    /// rest, once they add up to 128 MiB. With 0, the driver makes every copy.
    pub staging_memory: usize,
    /// The threads that share a large copy, counting the caller's. The default is 8, or the number of processors if
    /// that is less. With fewer than 2, the driver makes those copies. The threads end when they have been idle for a second.
    pub staging_threads: usize,
}

/// What a [`Context`] holds at present, in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Held {
    /// The device memory of this crate's buffers on the GPU, with those whose free a stream has yet to reach.
    pub buffer_memory: usize,
    /// The rest of the pool's device memory. The driver reserves it in blocks, and keeps a block while a buffer lies in it.
    pub idle_memory: usize,
    /// The pinned host memory for staging.
    pub staging_memory: usize,
}

impl Context {
    /// The bounds on what the context keeps.
    pub fn limits(&self) -> Limits {
        let StagingLimits { memory, threads } = self.staging().limits();
        let idle_memory = self.pool().map_or(0, |pool| pool.idle_limit());
        Limits { idle_memory, staging_memory: memory, staging_threads: threads }
    }

    /// Changes the bounds. A change to staging frees its memory, which waits for the whole GPU.
    pub fn set_limits(&self, limits: Limits) -> Result<()> {
        let _relaxed = self.enter()?;
        self.staging()
            .set_limits(StagingLimits { memory: limits.staging_memory, threads: limits.staging_threads });
        self.pool().map_or(Ok(()), |pool| pool.set_idle_limit(limits.idle_memory))
    }

    /// What the context holds. Without [memory pools](crate::Properties::has_memory_pools), buffers are not counted.
    pub fn held(&self) -> Result<Held> {
        let _relaxed = self.enter()?;
        let (used, reserved) = self.pool().map_or(Ok((0, 0)), |pool| pool.usage())?;
        let staging_memory = self.staging().pinned_bytes();
        Ok(Held { buffer_memory: used, idle_memory: reserved.saturating_sub(used), staging_memory })
    }

    /// Gives back all that is kept for speed: idle device memory, staging memory, idle threads and idle cuBLAS handles.
    ///
    /// It waits for this crate's streams, and may wait for the whole GPU. Destroying a cuBLAS handle ends a graph capture
    /// of another library.
    pub fn trim(&self) -> Result<()> {
        self.clean_up(|| self.staging().clear());
        workers::dismiss();
        self.reclaim()
    }
}
