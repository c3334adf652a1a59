//! Large copies, on several threads.
//!
//! The driver moves pageable memory through a pinned area of its own on one thread, and that thread's `memcpy` is several
//! times slower than the bus. Here several threads each take pieces in turn through a *lane* of two slots. The GPU copies
//! one slot while the thread copies the other.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::HostCopy;
use super::slot::Slot;
use crate::raw_stream::RawStream;
use crate::{Result, lock, workers};

/// Each piece costs the GPU about 10 µs beyond its bytes, so pieces have this size if the slots allow.
const GOOD_PIECE: usize = 1 << 20;
/// A larger slot is no faster, however much memory the limits allow.
const LARGEST_SLOT: usize = 8 << 20;
/// Slots and pieces have a multiple of this size.
const GRAIN: usize = 256 << 10;

/// Each lane has a lock only so that its own thread can make it, while the others already copy.
#[derive(Default)]
pub(super) struct Lanes(Vec<Mutex<Option<[Slot; 2]>>>);

impl Lanes {
    pub fn pinned_bytes(&self) -> usize {
        self.0.iter().filter_map(|lane| Some(2 * lock(lane).as_ref()?[0].bytes)).sum()
    }

    /// Makes `copy` on up to `threads` threads, through `memory` pinned bytes at most. It gives what is left to do, which
    /// is all of it if the limits allow only one lane, or if no memory can be pinned.
    ///
    /// # Safety
    ///
    /// Both sides of `copy` must be free of conflicting uses until this returns.
    pub unsafe fn copy(
        &mut self,
        stream: &RawStream,
        copy: HostCopy,
        threads: usize,
        memory: usize,
    ) -> Result<HostCopy> {
        let most_lanes = threads.min(memory / (2 * GRAIN));
        // One thread is no faster than the driver.
        if most_lanes < 2 {
            return Ok(copy);
        }
        let slot_bytes = memory / (2 * most_lanes) / GRAIN * GRAIN;
        let slot_bytes = slot_bytes.min(LARGEST_SLOT);
        let piece = (copy.bytes / (2 * most_lanes)).max(GOOD_PIECE).next_multiple_of(GRAIN).min(slot_bytes);
        let count = most_lanes.min(copy.bytes.div_ceil(piece));
        self.0.resize_with(count.max(self.0.len()), Mutex::default);

        let (taken, failure) = (AtomicUsize::new(0), Mutex::new(None));
        let next_piece = || {
            let start = taken.fetch_add(piece, Ordering::Relaxed);
            (start < copy.bytes).then(|| copy.part(start..copy.bytes.min(start + piece)))
        };
        workers::run_side_by_side(count, &|index| {
            stream.context.clean_up(|| {
                let mut lane = lock(&self.0[index]);
                // The limits may have changed since the lane was made.
                if lane.as_ref().is_none_or(|[slot, _]| slot.bytes != slot_bytes) {
                    *lane = Slot::new(slot_bytes).and_then(|first| Ok([first, Slot::new(slot_bytes)?])).ok();
                }
                // SAFETY: as the caller promises.
                if let Some(Err(error)) = lane.as_ref().map(|slots| unsafe { run(slots, stream, next_piece) })
                {
                    *lane = None;
                    lock(&failure).get_or_insert(error);
                }
            })
        });
        let rest = copy.part(taken.into_inner().min(copy.bytes)..copy.bytes);
        lock(&failure).take().map_or(Ok(rest), Err)
    }
}

/// Copies pieces until there are no more, and leaves both slots idle.
///
/// # Safety
///
/// Each piece must fit a slot, and be free of conflicting uses until this returns.
unsafe fn run(
    slots: &[Slot; 2],
    stream: &RawStream,
    next_piece: impl Fn() -> Option<HostCopy>,
) -> Result<()> {
    let mut in_flight: [Option<HostCopy>; 2] = [None; 2];
    for (index, slot) in slots.iter().enumerate().cycle() {
        // SAFETY: as the caller promises. A slot takes its next piece only when it has finished the last.
        unsafe {
            in_flight[index].map_or(Ok(()), |piece| slot.finish(piece))?;
            in_flight[index] = next_piece();
            match in_flight[index] {
                Some(piece) => {
                    slot.load(piece);
                    stream.submit(|raw| slot.start(piece, raw))?;
                }
                None if in_flight[1 - index].is_none() => break,
                None => {}
            }
        }
    }
    Ok(())
}
