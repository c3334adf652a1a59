//! Orders the streams, the graphs and the host that use one allocation.
//!
//! All work on memory goes through [`Stream::enqueue`](crate::Stream::enqueue), which notes it in the allocation
//! before it starts. Nothing here depends on a guard that the caller has to drop, so `mem::forget` can only leak.
//!
//! | Module | Job |
//! |---|---|
//! | `timeline` | Numbers each stream's operations, and turns a number into an event when somebody must wait for it |
//! | `pending` | Keeps the operations that may still use an allocation |
//! | `enqueue` | Notes one operation in its allocations, and starts it |
//! | `claims` | Reserves memory for a use that blocks the host |
//! | `recording` | Collects what a capture uses |
//! | `replays` | Notes a replay without visiting all of its graph's allocations |
//!
//! Locks are taken in this order: a stream's turn, a graph's handle, allocations by address, a graph's state.
//! No allocation is locked while the driver is given work.

mod claims;
mod enqueue;
mod pending;
mod recording;
mod replays;
mod timeline;

use std::sync::{Arc, MutexGuard};

use smallvec::SmallVec;

pub(crate) use self::claims::Claim;
pub(crate) use self::pending::Pending;
pub(crate) use self::recording::Recording;
pub(crate) use self::replays::GraphUses;
pub(crate) use self::timeline::{Point, Timeline};
use crate::lock;
use crate::memory::Allocation;

/// How an operation uses some bytes. Two uses conflict if one writes, or if their modes differ.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mode {
    Read,
    Write,
    /// A kernel may name these globals of its module, to read or to write them. Two such kernels are not ordered,
    /// or else no two kernels of a module could overlap.
    ByName,
}

/// A use of the bytes `start..end` of an allocation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Access {
    pub start: usize,
    pub end: usize,
    pub mode: Mode,
}

/// What a call is about to do with one slice.
#[derive(Clone, Copy)]
pub(crate) struct Use<'a> {
    pub allocation: &'a Arc<Allocation>,
    pub access: Access,
}

/// The locks of one call's uses, one for each allocation.
type Locked<'a> = SmallVec<[MutexGuard<'a, Pending>; 8]>;

impl Mode {
    #[inline]
    fn conflicts_with(self, other: Self) -> bool {
        self == Self::Write || self != other
    }
}

impl Access {
    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.start.max(other.start) < self.end.min(other.end)
    }

    #[inline]
    fn conflicts_with(self, other: Self) -> bool {
        self.mode.conflicts_with(other.mode) && self.overlaps(other)
    }

    /// Whether all that conflicts with `other` also conflicts with this.
    #[inline]
    fn covers(self, other: Self) -> bool {
        (self.mode == Mode::Write || self.mode == other.mode)
            && self.start <= other.start
            && other.end <= self.end
    }

    /// The smallest access that covers both.
    fn union(self, other: Self) -> Self {
        let mode = if self.mode == other.mode { self.mode } else { Mode::Write };
        Self { start: self.start.min(other.start), end: self.end.max(other.end), mode }
    }
}

impl Use<'_> {
    pub fn address(self) -> u64 {
        self.allocation.address + self.access.start as u64
    }

    pub fn bytes(self) -> usize {
        self.access.end - self.access.start
    }
}

/// All threads lock allocations in the order of their addresses, so none can wait for another in a circle.
#[inline]
fn sort_for_locking(uses: &mut [Use<'_>]) {
    uses.sort_unstable_by_key(|used| Arc::as_ptr(used.allocation));
}

#[inline]
fn by_allocation<'u, 'a>(sorted: &'u [Use<'a>]) -> impl Iterator<Item = &'u [Use<'a>]> {
    sorted.chunk_by(|one, other| Arc::ptr_eq(one.allocation, other.allocation))
}

#[inline]
fn lock_all<'a>(sorted: &[Use<'a>], locked: &mut Locked<'a>) {
    by_allocation(sorted).for_each(|group| locked.push(lock(&group[0].allocation.pending)));
}
