//! Work that is recorded once and replayed.

use std::fmt;
use std::sync::Arc;

use cybind_cuda::driver::{self, sys};

use crate::arguments::Collected;
use crate::owner::Owner;
use crate::tracking::GraphUses;
use crate::{Arguments, Context, Result, Stream};

/// Recorded work, which [`Stream::replay`] starts with one call. [`Context::capture`] makes one.
///
/// It keeps its kernels and buffers alive, and each replay is ordered with the other uses of the bytes that it uses.
pub struct Graph {
    raw: sys::CUgraphExec,
    uses: GraphUses,
    _kept: Vec<Arc<dyn Send + Sync>>,
    owner: Owner,
    context: Context,
}

// SAFETY: the driver lets any one thread use a graph, and `uses` makes replays take turns.
unsafe impl Send for Graph {}
unsafe impl Sync for Graph {}

impl Stream {
    /// Puts the graph's work into the stream, and does not wait for it. The host's time does not grow with the number
    /// of buffers, but only with those that had a conflicting use since the last replay.
    pub fn replay(&self, graph: &Graph) -> Result<()> {
        self.replay_with(graph, ())
    }

    /// As [`Stream::replay`], for a graph that uses [`Pinned`](crate::Pinned) or [`Managed`](crate::Managed) memory.
    ///
    /// `memory` lends all such memory in any order, with `&mut` for what the graph writes. The borrows prove that the
    /// host has no reference into the memory as the replay starts. It is an error if something is missing.
    ///
    /// ```no_run
    /// # let gpu = cybind_gpu::Context::new(0)?;
    /// # let stream = gpu.stream()?;
    /// let (mut input, mut output) = (gpu.pinned::<u32>(1)?, gpu.pinned::<u32>(1)?);
    /// let graph = gpu.capture(|capture| {
    ///     let mut on_device = capture.uninit(1)?;
    ///     capture.copy(&input, &mut on_device)?;
    ///     capture.copy(&on_device, &mut output)
    /// })?;
    /// input.host_mut()?[0] = 7;
    /// stream.replay_with(&graph, (&input, &mut output))?;
    /// assert_eq!(output.host()?, [7]);
    /// # Ok::<(), cybind_gpu::Error>(())
    /// ```
    pub fn replay_with<Kinds>(&self, graph: &Graph, memory: impl Arguments<Kinds>) -> Result<()> {
        self.context().check_owns("the graph", &graph.context)?;
        let mut lent = Collected::default();
        memory.collect(&mut lent);
        graph.uses.check_lent(&lent.uses)?;
        graph.uses.replay(self, |stream| {
            // SAFETY: the graph keeps all that it uses alive, and the uses are noted.
            self.context().reclaiming(|| unsafe { Ok(driver::graph_launch(graph.raw, stream)?) })
        })
    }
}

impl Graph {
    pub(crate) fn captured(
        context: &Context,
        raw: sys::CUgraphExec,
        uses: GraphUses,
        kept: Vec<Arc<dyn Send + Sync>>,
    ) -> Self {
        Self { raw, uses, _kept: kept, owner: Owner::Us, context: context.clone() }
    }

    fn wrap(context: &Context, raw: sys::CUgraphExec, owner: Owner) -> Self {
        Self { raw, uses: GraphUses::default(), _kept: Vec::new(), owner, context: context.clone() }
    }

    /// The driver's handle of the instantiated graph, which stays this value's.
    pub fn as_raw(&self) -> sys::CUgraphExec {
        self.raw
    }

    /// Adopts an instantiated graph, and destroys it on drop. Its replays are not ordered with any buffer.
    ///
    /// # Safety
    ///
    /// `raw` is a graph of `context` that nothing else uses or destroys. It is sound to launch whenever the
    /// caller replays it.
    pub unsafe fn from_raw(context: &Context, raw: sys::CUgraphExec) -> Self {
        Self::wrap(context, raw, Owner::Us)
    }

    /// Borrows an instantiated graph, and keeps `owner`, which may be `()`, until it is dropped.
    ///
    /// # Safety
    ///
    /// `raw` is a graph of `context` that lives until `owner` is dropped. It is sound to launch whenever the
    /// caller replays it, and no other thread uses it meanwhile.
    pub unsafe fn borrow_raw(context: &Context, raw: sys::CUgraphExec, owner: impl Send + 'static) -> Self {
        Self::wrap(context, raw, Owner::other(owner))
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        if self.owner.is_us() {
            // SAFETY: this is the last use. The driver lets a replay that has started finish.
            let _ = self.context.clean_up(|| unsafe { driver::graph_exec_destroy(self.as_raw()) });
        }
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Graph").field("raw", &self.as_raw()).field("context", &self.context).finish()
    }
}
