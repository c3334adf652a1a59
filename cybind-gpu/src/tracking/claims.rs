//! Reserves memory for a use that takes more than one operation, or that blocks the host.
//!
//! A download and a file read are such uses, and so is the closure of `with_raw`. Borrows do not keep other threads
//! away meanwhile, because a graph's replay borrows nothing and two buffers can be the same global.
//! A thread whose use conflicts with a claim waits on the host, and claims are granted in the order of the calls.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::PoisonError;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, ThreadId};

use super::{Access, Locked, Use, by_allocation, lock_all, sort_for_locking};
use crate::lock;

thread_local! {
    /// How many claims this thread holds.
    static HELD: Cell<usize> = const { Cell::new(0) };
}

/// Keeps the conflicting uses of other threads from starting until it is dropped.
pub(crate) struct Claim<'a> {
    number: u64,
    uses: Vec<Use<'a>>,
    one_thread: PhantomData<*const ()>,
}

/// The part of a claim that concerns one allocation, which keeps it.
pub(super) struct Reservation {
    number: u64,
    thread: ThreadId,
    accesses: Vec<Access>,
    is_granted: bool,
}

impl Reservation {
    /// `uses` are of the allocation that keeps this.
    pub fn conflicts_with(&self, uses: &[Use<'_>]) -> bool {
        self.accesses.iter().any(|access| uses.iter().any(|used| access.conflicts_with(used.access)))
    }

    pub fn blocks(&self, uses: &[Use<'_>], thread: ThreadId) -> bool {
        self.thread != thread && self.conflicts_with(uses)
    }
}

impl<'a> Claim<'a> {
    /// Waits until no other thread has a conflicting claim. All of `uses` are granted at once, and no lock is
    /// held while waiting, so two claims cannot wait for each other.
    pub fn new(uses: &[Use<'a>]) -> Self {
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(0);
        let (number, thread) = (NEXT_NUMBER.fetch_add(1, Ordering::Relaxed), thread::current().id());
        // A claim that is waiting may wait for one that this thread holds, so a nested claim goes ahead of it.
        let is_nested = HELD.replace(HELD.get() + 1) > 0;
        let mut uses = uses.to_vec();
        sort_for_locking(&mut uses);

        let mut locked = Locked::new();
        lock_all(&uses, &mut locked);
        for (group, pending) in by_allocation(&uses).zip(&mut locked) {
            // A replay does not look at the ranges that are attached to its graph.
            group.iter().for_each(|used| pending.detach_graphs(used.access, None));
            let accesses = group.iter().map(|used| used.access).collect();
            pending.reservations.push(Reservation { number, thread, accesses, is_granted: false });
        }
        let blocks = |other: &Reservation, group: &[Use<'_>]| {
            (other.is_granted || other.number < number && !is_nested) && other.blocks(group, thread)
        };
        loop {
            let blocked =
                by_allocation(&uses).zip(&locked).enumerate().find_map(|(index, (group, pending))| {
                    pending.reservations.iter().any(|other| blocks(other, group)).then_some((index, group[0]))
                });
            let Some((index, used)) = blocked else { break };
            let pending = locked.swap_remove(index);
            locked.clear();
            drop(used.allocation.claim_ended.wait(pending).unwrap_or_else(PoisonError::into_inner));
            lock_all(&uses, &mut locked);
        }
        let all = locked.iter_mut().flat_map(|pending| &mut pending.reservations);
        all.filter(|reservation| reservation.number == number).for_each(|own| own.is_granted = true);
        drop(locked);
        Self { number, uses, one_thread: PhantomData }
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        HELD.set(HELD.get() - 1);
        for group in by_allocation(&self.uses) {
            let allocation = group[0].allocation;
            let reservations = &mut lock(&allocation.pending).reservations;
            reservations.retain(|reservation| reservation.number != self.number);
            if !reservations.is_empty() {
                allocation.claim_ended.notify_all();
            }
        }
    }
}
