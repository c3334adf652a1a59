//! Collects what a capture uses, and lends it memory for temporaries.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::Arc;

use super::{Access, GraphUses, Mode, Use};
use crate::memory::Allocation;
use crate::{Error, ErrorKind, Result, Stream, lock};

/// Temporaries have a multiple of this size, so that small ones can stand in for each other.
const GRAIN: usize = 512;

#[derive(Default)]
pub(crate) struct Recording {
    /// By the address of each `Allocation`, which is the order for locking them.
    used: BTreeMap<usize, Used>,
    temporaries: Vec<Temporary>,
    /// Lives as long as the capture or its graph. See [`Allocation::graph`].
    token: Arc<()>,
    /// The stream in which the temporaries are allocated. A capture's own stream would only record that.
    home: Option<Stream>,
    kept: Vec<Arc<dyn Send + Sync>>,
}

struct Used {
    allocation: Arc<Allocation>,
    accesses: Vec<Access>,
}

/// A block of memory that the capture has allocated.
struct Temporary {
    /// The block's key in `used`.
    key: usize,
    /// Whether a larger block has been allocated while this one was free.
    is_outgrown: bool,
}

impl Use<'_> {
    /// Refuses a write to the buffer of a capture. The caller must not be that capture.
    ///
    /// The buffers of a capture take turns in the same memory, so a replay could overwrite what others put there.
    /// The write is refused even if the memory happens not to be shared, so that one more temporary breaks no program.
    #[inline]
    pub(crate) fn check_writable(self) -> Result<()> {
        match self.allocation.graph.get() {
            Some(graph) if self.access.mode == Mode::Write && graph.strong_count() > 0 => {
                Err(only_for_its_graph())
            }
            _ => Ok(()),
        }
    }
}

#[cold]
fn only_for_its_graph() -> Error {
    Error::invalid(
        "a buffer that a capture allocated can be written only by its own graph, because a replay may overwrite it: \
         allocate this buffer on a stream, before the capture or in `Capture::outside`",
    )
}

impl Recording {
    pub(super) fn add(&mut self, uses: &[Use<'_>]) -> Result<()> {
        let is_own = |used: &Use<'_>| {
            used.allocation.graph.get().is_some_and(|graph| graph.as_ptr() == Arc::as_ptr(&self.token))
        };
        uses.iter().filter(|used| !is_own(used)).try_for_each(|used| used.check_writable())?;
        for used in uses.iter().filter(|used| !used.access.is_empty()) {
            self.accesses_of(used.allocation).push(used.access);
        }
        Ok(())
    }

    fn accesses_of(&mut self, allocation: &Arc<Allocation>) -> &mut Vec<Access> {
        let new = || Used { allocation: allocation.clone(), accesses: Vec::new() };
        &mut self.used.entry(Arc::as_ptr(allocation).addr()).or_insert_with(new).accesses
    }

    /// Memory of `bytes` or more for the capture on `stream`. A graph runs its work in order, so later work can have
    /// the memory of a buffer that was dropped.
    pub fn allocate(&mut self, stream: &Stream, bytes: usize) -> Result<Arc<Allocation>> {
        let bytes = bytes.next_multiple_of(GRAIN);
        let all = self.temporaries.iter_mut().map(|it| (&self.used[&it.key].allocation, &mut it.is_outgrown));
        let dropped = Vec::from_iter(all.filter(|(block, _)| Arc::strong_count(block) == 1));
        // A small buffer that lives on must not take up a large block.
        let blocks = dropped.iter().map(|(block, _)| *block);
        let fitting = blocks.filter(|block| (bytes..=bytes.saturating_mul(2)).contains(&block.bytes));
        if let Some(best) = fitting.min_by_key(|block| block.bytes) {
            return Ok(best.clone());
        }
        // Doubling keeps temporaries that grow step by step from each needing a block of their own. A block is
        // doubled only once, or every later buffer that lives on would be too large.
        let mut size = bytes;
        for (block, is_outgrown) in dropped {
            if block.bytes < bytes && !*is_outgrown {
                *is_outgrown = true;
                size = size.max(2 * block.bytes);
            }
        }
        let home = match &self.home {
            Some(home) => home,
            None => self.home.insert(stream.context().stream()?),
        };
        let block = crate::capture::outside(|| match home.allocate(size) {
            Err(error) if size > bytes && error.kind() == ErrorKind::OutOfMemory => home.allocate(bytes),
            allocated => allocated,
        })?;
        block.graph.get_or_init(|| Arc::downgrade(&self.token));
        self.accesses_of(&block);
        self.temporaries.push(Temporary { key: Arc::as_ptr(&block).addr(), is_outgrown: false });
        Ok(block)
    }

    /// Gives the memory that each replay uses, and what else the graph must keep alive.
    pub fn finish(mut self) -> (GraphUses, Vec<Arc<dyn Send + Sync>>) {
        let mut uses = Vec::new();
        for Used { allocation, mut accesses } in self.used.into_values() {
            accesses.sort_unstable_by_key(|access| (access.mode, access.start));
            accesses.dedup_by(|next, first| {
                let touches = next.mode == first.mode && next.start <= first.end;
                if touches {
                    *first = first.union(*next);
                }
                touches
            });
            uses.extend(accesses.into_iter().map(|access| (allocation.clone(), access)));
        }
        self.kept.push(self.token);
        (GraphUses::new(uses), self.kept)
    }
}

impl Stream {
    /// If this is the stream of a capture, makes the graph keep `value` alive.
    #[inline]
    pub(crate) fn keep_in_graph<T: Send + Sync + 'static>(&self, value: &Arc<T>) {
        if let Some(recording) = self.recording() {
            let kept = &mut lock(recording).kept;
            if !kept.last().is_some_and(|last| ptr::addr_eq(Arc::as_ptr(last), Arc::as_ptr(value))) {
                kept.push(value.clone());
            }
        }
    }
}
