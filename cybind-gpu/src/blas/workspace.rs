//! The scratch memory of a product.
//!
//! A stream keeps the largest workspace that it has needed. So does a graph, which cannot share one without
//! waiting for other graphs. But a program may have many small graphs, so a graph keeps only what is in
//! proportion to its size. It allocates a larger workspace at each replay, from memory that the driver shares
//! between the graphs of a stream.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use cybind_cuda::driver::{self, sys};

use crate::memory::Allocation;
use crate::tracking::{Mode, Use};
use crate::{Context, Result, Stream, lock};

/// What NVIDIA recommends for Hopper and later GPUs.
pub(super) const MOST_BYTES: u64 = 32 << 20;
/// How much workspace a graph may keep for each product that it has recorded.
const GRAPH_BYTES_PER_PRODUCT: usize = 1 << 20;

/// The workspace of one product. It is dropped after the product has been put into the stream.
pub(super) enum Workspace<'a> {
    Empty,
    Kept(Arc<Allocation>),
    /// The allocation is recorded in the stream of a capture.
    Recorded(sys::CUdeviceptr, &'a Stream),
}

/// What one stream or capture keeps.
#[derive(Default)]
struct Kept {
    largest: Mutex<Option<Arc<Allocation>>>,
    products: AtomicUsize,
}

impl<'a> Workspace<'a> {
    /// A workspace of `bytes` or more for the next product of `stream`, whose context must be current.
    pub fn new(stream: &'a Stream, bytes: usize) -> Result<Self> {
        let (context, is_capture) = (stream.context(), stream.recording().is_some());
        let kept = stream.locals().get_or_make(|| Ok(Kept::default()))?;
        let products = kept.products.fetch_add(1, Ordering::Relaxed) + 1;
        if bytes == 0 {
            return Ok(Self::Empty);
        }
        let mut largest = lock(&kept.largest);
        if let Some(large_enough) = largest.as_ref().filter(|allocation| allocation.bytes >= bytes) {
            return Ok(Self::Kept(large_enough.clone()));
        }
        // A graph also keeps its smaller workspaces. As powers of two, those are together smaller than the last.
        let rounded = bytes.next_power_of_two();
        if is_capture && context.pool().is_some() && rounded > products * GRAPH_BYTES_PER_PRODUCT {
            stream.locals().get_or_make(|| Ok(GraphMemory(context.clone())))?;
            // SAFETY: the stream is alive.
            return Ok(Self::Recorded(unsafe { driver::mem_alloc_async(bytes, stream.as_raw())? }, stream));
        }
        Ok(Self::Kept(largest.insert(stream.allocate(rounded)?).clone()))
    }

    pub fn address(&self) -> sys::CUdeviceptr {
        match self {
            Self::Empty => 0,
            Self::Kept(allocation) => allocation.address,
            Self::Recorded(address, _) => *address,
        }
    }

    /// What the product must note. That keeps the memory alive, and makes threads on one stream take turns.
    pub fn used(&self) -> Option<Use<'_>> {
        let Self::Kept(allocation) = self else { return None };
        Some(Use { allocation, access: allocation.whole(Mode::Write) })
    }
}

impl Drop for Workspace<'_> {
    fn drop(&mut self) {
        if let Self::Recorded(address, stream) = self {
            // SAFETY: the product is recorded before this. If recording fails, so does the capture.
            let _ = unsafe { driver::mem_free_async(*address, stream.as_raw()) };
        }
    }
}

/// Goes with a graph that allocates. The driver keeps the memory of such graphs until it is told to release it.
struct GraphMemory(Context);

impl Drop for GraphMemory {
    fn drop(&mut self) {
        let _ = self.0.clean_up(|| driver::device_graph_mem_trim(self.0.device().as_raw()));
    }
}
