//! Collects what a capture uses, and lends it memory for temporaries.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::Arc;

use super::{Access, GraphUses, Use};
use crate::memory::Allocation;
use crate::{Result, Stream, lock};

/// Temporaries have a multiple of this size, so that small ones can stand in for each other.
const GRAIN: usize = 512;

#[derive(Default)]
pub(crate) struct Recording {
    /// By the address of each `Allocation`, which is the order for locking them.
    used: BTreeMap<usize, Used>,
    /// The keys in `used` of the memory that the capture has allocated.
    temporaries: Vec<usize>,
    /// The stream in which the temporaries are allocated. A capture's own stream would only record that.
    home: Option<Stream>,
    kept: Vec<Arc<dyn Send + Sync>>,
}

struct Used {
    allocation: Arc<Allocation>,
    accesses: Vec<Access>,
}

impl Recording {
    pub(super) fn add(&mut self, uses: &[Use<'_>]) {
        for used in uses.iter().filter(|used| !used.access.is_empty()) {
            self.accesses_of(used.allocation).push(used.access);
        }
    }

    fn accesses_of(&mut self, allocation: &Arc<Allocation>) -> &mut Vec<Access> {
        let new = || Used { allocation: allocation.clone(), accesses: Vec::new() };
        &mut self.used.entry(Arc::as_ptr(allocation).addr()).or_insert_with(new).accesses
    }

    /// Memory of `bytes` or more for the capture on `stream`. A graph runs its work in order, so later work can have
    /// the memory of a buffer that was dropped.
    pub fn allocate(&mut self, stream: &Stream, bytes: usize) -> Result<Arc<Allocation>> {
        let bytes = bytes.next_multiple_of(GRAIN);
        let all = self.temporaries.iter().map(|key| &self.used[key].allocation);
        let dropped = Vec::from_iter(all.filter(|allocation| Arc::strong_count(allocation) == 1));
        // A small buffer that lives on must not take up a large block.
        let fitting = dropped.iter().filter(|block| (bytes..=bytes.saturating_mul(2)).contains(&block.bytes));
        if let Some(&best) = fitting.min_by_key(|block| block.bytes) {
            return Ok(best.clone());
        }
        // Doubling keeps temporaries that grow step by step from each needing a block of their own.
        let outgrown = dropped.iter().map(|block| block.bytes).filter(|&size| size < bytes).max();
        let size = bytes.max(2 * outgrown.unwrap_or(0));
        let home = match &self.home {
            Some(home) => home,
            None => self.home.insert(stream.context().stream()?),
        };
        let block = crate::capture::outside(|| home.allocate(size))?;
        self.accesses_of(&block);
        self.temporaries.push(Arc::as_ptr(&block).addr());
        Ok(block)
    }

    /// Gives the memory that each replay uses, and what else the graph must keep alive.
    pub fn finish(self) -> (GraphUses, Vec<Arc<dyn Send + Sync>>) {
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
