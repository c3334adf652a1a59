//! Notes a replay without visiting all of its graph's allocations.
//!
//! A graph subscribes to the ranges that it uses. While a range is *attached*, it counts as used by the graph's latest
//! replay, whichever that is, and nothing else has made a conflicting use of it since. So the next replay need not look
//! at that range. A conflicting use *detaches* the range: it turns the latest replay into an ordinary entry of the
//! allocation, and leaves the range for the next replay to attach again.

use std::ptr;
use std::sync::{Arc, Mutex};

use cybind_cuda::driver::sys;
use smallvec::SmallVec;

use super::timeline::{Point, Turn};
use super::{Access, Claim, Locked, Mode, Pending, Use, by_allocation, lock_all};
use crate::memory::{Allocation, Kind};
use crate::{Error, Result, Stream, lock};

/// The memory that each replay of a graph uses, which it keeps alive.
#[derive(Default)]
pub(crate) struct GraphUses {
    /// In the order for locking, then by mode, then by place. Those of one allocation and mode do not overlap.
    uses: Vec<(Arc<Allocation>, Access)>,
    /// The indices of the uses of pinned and managed memory.
    on_host: Vec<usize>,
    state: Arc<Mutex<State>>,
    /// Held throughout a replay. The driver does not let two threads use a graph at once either.
    replaying: Mutex<()>,
}

#[derive(Default)]
pub(super) struct State {
    /// Each replay follows the one before it, so this stands for them all.
    latest: Option<Point>,
    /// The indices of the uses that are not attached.
    detached: Vec<usize>,
}

/// The ranges of one allocation that one graph uses in one mode. The allocation keeps this.
pub(super) struct Subscription {
    graph: Arc<Mutex<State>>,
    mode: Mode,
    /// The index of the first range among the graph's uses.
    first: usize,
    /// Each range in ascending order, and whether it is attached.
    ranges: Vec<(Access, bool)>,
}

impl Subscription {
    fn is_of(&self, graph: &Mutex<State>) -> bool {
        ptr::eq(&*self.graph, graph)
    }

    /// Detaches the ranges that overlap `access`, and adds each to `entries` with the replay that has used it.
    fn detach(&mut self, access: Access, entries: &mut Vec<(Access, Point)>) {
        let start = self.ranges.partition_point(|(range, _)| range.end <= access.start);
        let later = self.ranges.iter_mut().enumerate().skip(start);
        for (offset, (range, is_attached)) in later.take_while(|(_, (range, _))| range.overlaps(access)) {
            if std::mem::take(is_attached) {
                let mut state = lock(&self.graph);
                state.detached.push(self.first + offset);
                entries.extend(state.latest.clone().map(|latest| (*range, latest)));
            }
        }
    }
}

impl Pending {
    /// Detaches what conflicts with `access` from all graphs but `except`.
    pub(super) fn detach_graphs(&mut self, access: Access, except: Option<&Mutex<State>>) {
        let mut entries = Vec::new();
        for subscription in self.subscriptions.iter_mut().filter(|it| it.mode.conflicts_with(access.mode)) {
            if !except.is_some_and(|graph| subscription.is_of(graph)) {
                subscription.detach(access, &mut entries);
            }
        }
        entries.into_iter().for_each(|(range, replay)| self.insert(range, replay));
    }

    fn attach(&mut self, graph: &Mutex<State>, mode: Mode, index: usize) {
        for own in self.subscriptions.iter_mut().filter(|it| it.is_of(graph) && it.mode == mode) {
            own.ranges[index - own.first].1 = true;
        }
    }
}

impl GraphUses {
    /// `uses` are sorted and merged as the field says.
    pub(super) fn new(uses: Vec<(Arc<Allocation>, Access)>) -> Self {
        let state = Arc::new(Mutex::new(State { latest: None, detached: (0..uses.len()).collect() }));
        let mut first = 0;
        for alike in uses.chunk_by(|one, other| Arc::ptr_eq(&one.0, &other.0) && one.1.mode == other.1.mode) {
            let (allocation, Access { mode, .. }) = &alike[0];
            let ranges = alike.iter().map(|(_, access)| (*access, false)).collect();
            let subscription = Subscription { graph: state.clone(), mode: *mode, first, ranges };
            lock(&allocation.pending).subscriptions.push(subscription);
            first += alike.len();
        }
        let on_host = (0..uses.len()).filter(|&index| uses[index].0.kind != Kind::Device).collect();
        Self { uses, on_host, state, replaying: Mutex::default() }
    }

    fn used(&self, index: usize) -> Use<'_> {
        let (allocation, access) = &self.uses[index];
        Use { allocation, access: *access }
    }

    /// The host gets plain references into pinned and managed memory. Only a borrow shows that none of those is
    /// alive, so the caller must lend each such range.
    pub fn check_lent(&self, lent: &[Use<'_>]) -> Result<()> {
        for needed in self.on_host.iter().map(|&index| self.used(index)) {
            let mut rest = needed.access;
            while !rest.is_empty() {
                let first_byte = Access { end: rest.start + 1, ..rest };
                let serves = |it: &&Use<'_>| {
                    Arc::ptr_eq(it.allocation, needed.allocation) && it.access.covers(first_byte)
                };
                let Some(next) = lent.iter().find(serves) else { return Err(not_lent(needed)) };
                rest.start = next.access.end.min(rest.end);
            }
        }
        Ok(())
    }

    /// Calls `launch`, which puts the graph into `stream`, and orders that with the other uses of the graph's memory.
    pub fn replay(&self, stream: &Stream, launch: impl FnOnce(sys::CUstream) -> Result<()>) -> Result<()> {
        stream.check_takes_work()?;
        let mut claim = None;
        loop {
            let mut turn = Turn::take(stream.raw_stream());
            let replaying = lock(&self.replaying);
            if self.note(&mut turn, claim.is_some()) {
                return turn.run(launch);
            }
            drop((turn, replaying));
            claim = Some(Claim::new(&Vec::from_iter((0..self.uses.len()).map(|index| self.used(index)))));
        }
    }

    /// Makes the operation of `turn` the latest replay. If the caller has no claim and another thread has a
    /// conflicting one, it gives `false` in place of that.
    fn note(&self, turn: &mut Turn<'_>, has_claim: bool) -> bool {
        loop {
            let mut indices = SmallVec::<[usize; 8]>::from_slice(&lock(&self.state).detached);
            indices.sort_unstable();
            let uses = SmallVec::<[Use<'_>; 8]>::from_iter(indices.iter().map(|&index| self.used(index)));
            let mut locked = Locked::new();
            lock_all(&uses, &mut locked);
            for (group, pending) in by_allocation(&uses).zip(&mut locked) {
                if !has_claim && pending.is_claimed_by_others(group) {
                    return false;
                }
                // This comes before the replay is published, or two graphs could each come to wait for the other.
                group.iter().for_each(|used| pending.detach_graphs(used.access, Some(&self.state)));
            }

            let mut state = lock(&self.state);
            if state.detached.len() > indices.len() {
                continue;
            }
            let previous = state.latest.replace(turn.point());
            state.detached.clear();
            drop(state);
            // A graph that changes its stream may well do so again.
            turn.wants_marker |= previous.as_ref().is_some_and(|previous| turn.follow(previous));
            turn.wants_marker |= !self.on_host.is_empty();

            let mut indices = indices.into_iter();
            for (group, pending) in by_allocation(&uses).zip(&mut locked) {
                for (used, index) in group.iter().zip(&mut indices) {
                    pending.follow(turn, used.access);
                    // Later replays must look at a range that is claimed, to find the claim.
                    if pending.reservations.iter().any(|it| it.conflicts_with(&[*used])) {
                        pending.insert(used.access, turn.point());
                        lock(&self.state).detached.push(index);
                    } else {
                        pending.attach(&self.state, used.access.mode, index);
                    }
                }
            }
            return true;
        }
    }
}

#[cold]
fn not_lent(needed: Use<'_>) -> Error {
    let kind = if needed.allocation.kind == Kind::Pinned { "pinned" } else { "managed" };
    let (verb, borrow) = if needed.access.mode == Mode::Write { ("writes", "&mut") } else { ("reads", "&") };
    Error::invalid(format!(
        "the graph {verb} {} bytes of {kind} memory at {:#x}: lend them to `replay_with` as `{borrow}`",
        needed.bytes(),
        needed.address()
    ))
}

impl Drop for GraphUses {
    /// Leaves the latest replay in each allocation as an ordinary entry.
    fn drop(&mut self) {
        for alike in self.uses.chunk_by(|one, other| Arc::ptr_eq(&one.0, &other.0)) {
            let allocation = &alike[0].0;
            let (mut pending, mut entries) = (lock(&allocation.pending), Vec::new());
            for mut own in pending.subscriptions.extract_if(.., |it| it.is_of(&self.state)) {
                own.detach(allocation.whole(Mode::Write), &mut entries);
            }
            entries.into_iter().for_each(|(range, replay)| pending.insert(range, replay));
        }
    }
}
