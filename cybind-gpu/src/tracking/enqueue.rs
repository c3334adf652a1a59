//! Notes one operation in its allocations, and starts it.

use std::panic::{self, AssertUnwindSafe};

use cybind_cuda::driver::sys;
use smallvec::SmallVec;

use super::timeline::Turn;
use super::{Claim, Locked, Use, by_allocation, lock_all, sort_for_locking};
use crate::memory::Kind;
use crate::{Result, Stream, lock};

impl Stream {
    /// Calls `work`, which puts into this stream something that uses memory as `uses` say.
    ///
    /// The context is current in `work`. Other threads' work for this stream waits until `work` has returned, and
    /// `work` must not come back here.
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
        if let Some(recording) = self.recording() {
            // Threads take turns here too, because a library's call may record several kernels that share a workspace.
            let mut recording = lock(recording);
            recording.add(uses)?;
            return self.raw_stream().submit(work);
        }
        self.check_takes_work()?;
        if uses.is_empty() {
            return self.raw_stream().submit(work);
        }
        uses.iter().try_for_each(|used| used.check_writable())?;
        let _claim;
        let mut turn = Turn::take(self.raw_stream());
        if !note(&mut turn, uses, false) {
            // The other claim's thread may need this stream before it can finish.
            drop(turn);
            _claim = Claim::new(uses);
            turn = Turn::take(self.raw_stream());
            note(&mut turn, uses, true);
        }
        turn.run(work)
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
}

/// Notes all of `uses` at once. If the caller has no claim and another thread has a conflicting one, it notes
/// nothing and gives `false`.
#[inline]
fn note(turn: &mut Turn<'_>, uses: &[Use<'_>], has_claim: bool) -> bool {
    // Most calls use a few different allocations. Arrays of a fixed length are quicker for those.
    let noted = match *uses {
        [a] => note_distinct(turn, [a]),
        [a, b] => note_distinct(turn, [a, b]),
        [a, b, c] => note_distinct(turn, [a, b, c]),
        _ => false,
    };
    noted || note_any(turn, uses, has_claim)
}

/// Gives `false`, and notes nothing, if an allocation comes twice or has any claim.
fn note_distinct<const COUNT: usize>(turn: &mut Turn<'_>, mut uses: [Use<'_>; COUNT]) -> bool {
    sort_for_locking(&mut uses);
    if by_allocation(&uses).count() < COUNT {
        return false;
    }
    let mut locked = uses.map(|used| lock(&used.allocation.pending));
    if locked.iter().any(|pending| !pending.reservations.is_empty()) {
        return false;
    }
    uses.iter().zip(&mut locked).for_each(|(used, pending)| pending.note(turn, used.access));
    true
}

fn note_any(turn: &mut Turn<'_>, uses: &[Use<'_>], has_claim: bool) -> bool {
    let mut sorted = SmallVec::<[Use<'_>; 8]>::from_slice(uses);
    sort_for_locking(&mut sorted);
    let mut locked = Locked::new();
    lock_all(&sorted, &mut locked);
    if !has_claim && by_allocation(&sorted).zip(&locked).any(|(group, it)| it.is_claimed_by_others(group)) {
        return false;
    }
    for (group, pending) in by_allocation(&sorted).zip(&mut locked) {
        group.iter().for_each(|used| pending.note(turn, used.access));
    }
    true
}
