//! Orders the streams, and the host, that use one allocation.
//!
//! All work on memory goes through [`Stream::enqueue`], which notes it in the allocation before it starts.
//! Nothing here depends on a guard that the caller has to drop, so `mem::forget` can only leak.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, MutexGuard};
use std::{mem, ptr};

use cybind_cuda::driver::sys;
use smallvec::SmallVec;

use crate::claims::{Claim, Reservation};
use crate::memory::{Allocation, Kind};
use crate::raw_stream::RawStream;
use crate::{Error, Event, Result, Stream, lock};

/// With this many entries, those that are done are looked for and removed.
const FEW_ENTRIES: usize = 8;
/// With this many, a stream's new range is merged into one of its others.
const MANY_ENTRIES: usize = 32;

/// A read or a write of the bytes `start..end` of an allocation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Access {
    pub start: usize,
    pub end: usize,
    pub writes: bool,
}

/// What a call is about to do with one slice.
#[derive(Clone, Copy)]
pub(crate) struct Use<'a> {
    pub allocation: &'a Arc<Allocation>,
    pub access: Access,
}

/// The locks of one call's uses, one for each allocation.
pub(crate) type Locked<'a> = SmallVec<[MutexGuard<'a, Pending>; 8]>;

/// The work on an allocation that may not be done yet.
pub(crate) struct Pending {
    entries: Vec<Entry>,
    /// Whether each use records an event. One that is recorded only when needed costs nothing until then,
    /// but also waits for all that its stream was given in between.
    is_shared: bool,
    pub reservations: Vec<Reservation>,
}

struct Entry {
    access: Access,
    /// Shared with the threads that wait for it on the host.
    event: Option<Arc<Event>>,
    /// Whether `event` comes after the entry's latest work.
    is_recorded: bool,
    stream: Arc<RawStream>,
}

/// What a graph must keep alive, and counts as used at each replay.
#[derive(Default)]
pub(crate) struct Recording {
    pub uses: Vec<(Arc<Allocation>, Access)>,
    pub kept: Vec<Arc<dyn Send + Sync>>,
}

impl Access {
    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub fn conflicts_with(self, other: Self) -> bool {
        (self.writes || other.writes) && self.overlaps(other)
    }

    /// Whether all that conflicts with `other` also conflicts with this.
    #[inline]
    fn covers(self, other: Self) -> bool {
        (self.writes || !other.writes) && self.start <= other.start && other.end <= self.end
    }

    #[inline]
    fn widen(&mut self, other: Self) {
        *self = Self {
            start: self.start.min(other.start),
            end: self.end.max(other.end),
            writes: self.writes || other.writes,
        };
    }
}

/// All threads lock allocations in the order of their addresses, so none can wait for another in a circle.
#[inline]
pub(crate) fn sort_for_locking(uses: &mut [Use<'_>]) {
    uses.sort_unstable_by_key(|used| Arc::as_ptr(used.allocation));
}

#[inline]
pub(crate) fn by_allocation<'u, 'a>(sorted: &'u [Use<'a>]) -> impl Iterator<Item = &'u [Use<'a>]> {
    sorted.chunk_by(|one, other| Arc::ptr_eq(one.allocation, other.allocation))
}

impl Entry {
    fn event(&mut self) -> Result<&Arc<Event>> {
        let mut event = self.event.take();
        if !self.is_recorded {
            match event.as_mut().and_then(Arc::get_mut) {
                Some(unshared) => unshared.record_again(&self.stream)?,
                None => event = None,
            }
        }
        let event = match event {
            Some(event) => event,
            None => Arc::new(Event::recorded(&self.stream, sys::CU_EVENT_DISABLE_TIMING)?),
        };
        self.is_recorded = true;
        Ok(self.event.insert(event))
    }

    #[inline]
    fn is_in(&self, stream: &Arc<RawStream>) -> bool {
        Arc::ptr_eq(&self.stream, stream)
    }

    fn is_done(&self) -> bool {
        self.is_recorded && self.event.as_ref().is_some_and(|event| event.is_done().unwrap_or(false))
    }
}

impl Pending {
    pub fn new(is_shared: bool) -> Self {
        Self { entries: Vec::new(), is_shared, reservations: Vec::new() }
    }

    /// Makes `stream` wait for the work that conflicts with `access`, and notes that it comes next.
    #[inline]
    pub fn begin(&mut self, stream: &Arc<RawStream>, access: Access) -> Result<()> {
        match &mut self.entries[..] {
            [only] if !self.is_shared && only.is_in(stream) => {
                only.access.widen(access);
                only.is_recorded = false;
                Ok(())
            }
            _ => self.begin_among_others(stream, access),
        }
    }

    fn begin_among_others(&mut self, stream: &Arc<RawStream>, access: Access) -> Result<()> {
        for entry in self.entries.iter_mut().filter(|entry| !entry.is_in(stream)) {
            self.is_shared = true;
            let conflicts = entry.access.conflicts_with(access);
            let event = entry.event()?;
            if conflicts {
                stream.wait(event)?;
            }
        }

        // An entry can go if the new one both comes after it and stands for it. Its event is used again.
        let mut event = None;
        let is_crowded = self.entries.len() >= FEW_ENTRIES;
        self.entries.retain_mut(|entry| {
            let is_own = entry.is_in(stream);
            let is_replaced = access.covers(entry.access) && (is_own || access.writes);
            if is_replaced && entry.stream.context == stream.context {
                event = entry.event.take();
            }
            !(is_replaced || is_crowded && entry.is_done())
        });

        let mut new = Entry { access, event, is_recorded: false, stream: stream.clone() };
        // A merged entry claims bytes whose earlier users it has not waited for, but those keep their entries.
        if (!self.is_shared || self.entries.len() >= MANY_ENTRIES)
            && let Some(index) = self.entries.iter().rposition(|entry| entry.is_in(stream))
        {
            new.access.widen(self.entries.remove(index).access);
        }
        self.entries.push(new);
        Ok(())
    }

    /// Marks the end of the work that `begin` announced.
    #[inline]
    fn end(&mut self) {
        if self.is_shared {
            // After a failure, whoever needs the event records it and gets the error.
            self.entries.iter_mut().for_each(|entry| drop(entry.event()));
        }
    }

    /// Forgets all work, which the caller knows to be done.
    pub fn clear(&mut self) {
        self.entries.clear();
    }

    pub fn latest_stream(&self) -> Option<&Arc<RawStream>> {
        self.entries.last().map(|entry| &entry.stream)
    }
}

impl Allocation {
    /// Blocks until the work that conflicts with `access` is done. The host takes turns with the streams as
    /// another stream would. The caller keeps new conflicting work away, with a borrow or a [`Claim`].
    pub fn wait_on_host(&self, access: Access) -> Result<()> {
        let mut pending = lock(&self.pending);
        pending.is_shared = true;
        let conflicting = pending.entries.iter_mut().filter(|entry| entry.access.conflicts_with(access));
        let events: Vec<Arc<Event>> =
            conflicting.map(|entry| entry.event().cloned()).collect::<Result<_>>()?;
        // Uses that do not conflict go on meanwhile.
        drop(pending);
        events.iter().try_for_each(|event| event.synchronize())?;
        let was_awaited = |event: &Arc<Event>| events.iter().any(|awaited| Arc::ptr_eq(awaited, event));
        let is_over = |entry: &Entry| entry.is_recorded && entry.event.as_ref().is_some_and(was_awaited);
        lock(&self.pending).entries.retain(|entry| !is_over(entry));
        Ok(())
    }
}

impl Stream {
    /// Calls `work`, which puts into this stream something that uses memory as `uses` say.
    ///
    /// The context is current in `work`, and the allocations are locked, so it must not come back here.
    #[inline]
    pub(crate) fn enqueue<R>(
        &self,
        uses: &[Use<'_>],
        work: impl FnOnce(sys::CUstream) -> Result<R>,
    ) -> Result<R> {
        for used in uses.iter().filter(|used| used.allocation.kind == Kind::Device) {
            self.context().check_owns("a buffer", &used.allocation.context)?;
        }
        self.enqueue_across_contexts(uses, work)
    }

    /// As [`Stream::enqueue`], for work that can reach the memory of any GPU.
    #[inline]
    pub(crate) fn enqueue_across_contexts<R>(
        &self,
        uses: &[Use<'_>],
        work: impl FnOnce(sys::CUstream) -> Result<R>,
    ) -> Result<R> {
        // A claim is dropped after the locks, which it needs to end.
        let _claim;
        let mut locked = Locked::new();
        if !self.begin(uses, false, &mut locked)? {
            locked.clear();
            _claim = Claim::new(uses);
            self.begin(uses, true, &mut locked)?;
        }
        self.context().make_current()?;
        // Work that fails may have started in part, so it counts too.
        let result = work(self.as_raw());
        locked.iter_mut().for_each(|pending| pending.end());
        result
    }

    /// Locks the allocations and notes the uses. If the caller has no claim, it stops and gives `false` at an
    /// allocation that has one. The uses that it has noted by then only cause waits that are needed anyway.
    fn begin<'a>(&self, uses: &[Use<'a>], has_claim: bool, locked: &mut Locked<'a>) -> Result<bool> {
        if let Some(recording) = self.recording() {
            return lock(recording).add(uses).map(|()| true);
        }
        let mut sorted: SmallVec<[Use<'a>; 8]> = SmallVec::from_slice(uses);
        sort_for_locking(&mut sorted);
        for group in by_allocation(&sorted) {
            let mut pending = lock(&group[0].allocation.pending);
            if !pending.reservations.is_empty() && !has_claim {
                return Ok(false);
            }
            for used in group.iter().filter(|used| used.access.start < used.access.end) {
                pending.begin(self.raw_stream(), used.access)?;
            }
            locked.push(pending);
        }
        Ok(true)
    }

    /// As [`Stream::enqueue`], for `work` that may block or call this crate. No lock is held while it runs.
    /// The uses are noted before it and after it, also if it panics.
    pub(crate) fn enqueue_unlocked<R>(&self, uses: &[Use<'_>], work: impl FnOnce() -> R) -> Result<R> {
        let _claim = self.recording().is_none().then(|| Claim::new(uses));
        self.enqueue(uses, |_| Ok(()))?;
        self.context().make_current()?;
        let result = panic::catch_unwind(AssertUnwindSafe(work));
        let noted = self.enqueue(uses, |_| Ok(()));
        let value = result.unwrap_or_else(|payload| panic::resume_unwind(payload));
        noted.map(|()| value)
    }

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

impl Recording {
    fn add(&mut self, uses: &[Use<'_>]) -> Result<()> {
        // A replay borrows nothing, so it could run while the host has a reference into such memory.
        if uses.iter().any(|used| used.allocation.kind != Kind::Device) {
            return Err(Error::invalid("a graph cannot use pinned or managed memory: copy it to a buffer"));
        }
        let touching = uses.iter().filter(|used| used.access.start < used.access.end);
        self.uses.extend(touching.map(|used| (Arc::clone(used.allocation), used.access)));
        Ok(())
    }

    /// Takes what was recorded, with one read and one write of each allocation at most.
    pub fn finish(&mut self) -> Self {
        self.uses.sort_by_key(|(allocation, access)| (Arc::as_ptr(allocation), access.writes));
        self.uses.dedup_by(|(next, next_access), (first, access)| {
            let is_alike = Arc::ptr_eq(next, first) && next_access.writes == access.writes;
            if is_alike {
                access.widen(*next_access);
            }
            is_alike
        });
        mem::take(self)
    }
}
