//! Numbers the operations of a stream.
//!
//! An allocation remembers only the number of the operation that used it, which costs no call of the driver. An event
//! is recorded when somebody must wait for that number, and then serves every earlier number too.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use cybind_cuda::driver::{self, sys};
use smallvec::SmallVec;

use crate::marker::Marker;
use crate::raw_stream::RawStream;
use crate::scope::Relaxed;
use crate::{Result, lock};

/// With this many markers, the driver is asked whether the oldest is done and can be used again.
const MANY_MARKERS: usize = 16;
/// How many other streams a stream remembers having waited for. Forgetting one only repeats a wait.
const MOST_AWAITED: usize = 16;

pub(crate) struct Timeline {
    /// Unlike an address, this is never used for a second stream.
    id: u64,
    /// The driver has been given all operations up to this number. The first operation has number 1.
    submitted: AtomicU64,
    /// The host has seen all operations up to this number end.
    completed: AtomicU64,
    /// Each marker with the number of the last operation before it, oldest first.
    markers: Mutex<VecDeque<(u64, Arc<Marker>)>>,
    /// The id of each stream that this one has waited for, and up to which number. The lock is the stream's [`Turn`].
    awaited: Mutex<VecDeque<(u64, u64)>>,
}

/// One operation of one stream.
#[derive(Clone)]
pub(crate) struct Point {
    pub stream: Arc<RawStream>,
    pub(super) number: u64,
}

/// The right to add the next operation to a stream, which one thread has at a time.
pub(super) struct Turn<'a> {
    pub stream: &'a Arc<RawStream>,
    pub number: u64,
    /// Whether to record a marker straight after the operation. One that is recorded only when it is needed costs
    /// nothing until then, but also comes after all that the stream was given in between.
    pub wants_marker: bool,
    /// What the operation must come after, with one point of each stream at most.
    needs: SmallVec<[Point; 2]>,
    awaited: MutexGuard<'a, VecDeque<(u64, u64)>>,
}

impl Timeline {
    pub fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            submitted: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            markers: Mutex::default(),
            awaited: Mutex::default(),
        }
    }

    #[inline]
    pub fn submitted(&self) -> u64 {
        self.submitted.load(Ordering::Acquire)
    }

    /// Notes that the host has seen the operations up to `number` end.
    pub fn complete(&self, number: u64) {
        self.completed.fetch_max(number, Ordering::AcqRel);
    }

    #[inline]
    fn has_completed(&self, number: u64) -> bool {
        number <= self.completed.load(Ordering::Acquire)
    }

    /// Destroys the markers, which must go before their context.
    pub fn clear(&self) {
        lock(&self.markers).clear();
    }

    /// Asks the driver whether the marker after operation `number` is done.
    fn poll(&self, number: u64, marker: &Marker) -> bool {
        let _relaxed = Relaxed::new();
        let is_done = marker.is_done();
        if is_done {
            self.complete(number);
        }
        is_done
    }

    /// Another thread may have noted an operation that it has yet to give to the driver. Only a replay or a global
    /// can meet that operation, because borrows keep all else away.
    fn wait_until_submitted(&self, number: u64) {
        for attempt in (0u64..).take_while(|_| self.submitted() < number) {
            if attempt < 200 { thread::yield_now() } else { thread::sleep(Duration::from_micros(100)) }
        }
    }
}

fn first_after(markers: &VecDeque<(u64, Arc<Marker>)>, number: u64) -> Option<(u64, Arc<Marker>)> {
    markers.get(markers.partition_point(|(covered, _)| *covered < number)).cloned()
}

impl RawStream {
    /// The earliest marker after operation `number`, and the last operation before that marker.
    fn marker_after(&self, number: u64) -> Result<(u64, Arc<Marker>)> {
        let timeline = &self.timeline;
        timeline.wait_until_submitted(number);
        let mut markers = lock(&timeline.markers);
        if let Some(found) = first_after(&markers, number) {
            return Ok(found);
        }
        self.context.make_current()?;
        let has_many = markers.len() >= MANY_MARKERS;
        let has_spare = markers.front_mut().is_some_and(|(covered, marker)| {
            Arc::get_mut(marker).is_some()
                && (timeline.has_completed(*covered) || has_many && timeline.poll(*covered, marker))
        });
        let spare = has_spare.then(|| markers.pop_front()).flatten();
        let marker = spare.map_or_else(|| Marker::new().map(Arc::new), |(_, marker)| Ok(marker))?;
        let covered = timeline.submitted();
        // SAFETY: the stream is alive.
        self.submit(|raw| unsafe { marker.record(raw) })?;
        markers.push_back((covered, marker.clone()));
        Ok((covered, marker))
    }

    /// Records a marker after the operations so far, so that waiting for those does not mean waiting for later ones.
    pub fn mark(&self) {
        let number = self.timeline.submitted();
        if !self.timeline.has_completed(number) {
            // After a failure, whoever needs the marker records it and gets the error.
            let _ = self.marker_after(number);
        }
    }
}

impl Point {
    #[inline]
    pub fn is_in(&self, stream: &Arc<RawStream>) -> bool {
        Arc::ptr_eq(&self.stream, stream)
    }

    /// Whether the host has already seen the operation end.
    #[inline]
    pub fn is_known_done(&self) -> bool {
        self.stream.timeline.has_completed(self.number)
    }

    /// As [`Point::is_known_done`], but also asks the driver if the operation has a marker.
    pub fn is_done(&self) -> bool {
        let timeline = &self.stream.timeline;
        self.is_known_done() || {
            let found = first_after(&lock(&timeline.markers), self.number);
            found.is_some_and(|(covered, marker)| timeline.poll(covered, &marker))
        }
    }

    /// A marker after the operation. It may make the operation's context current.
    pub fn marker(&self) -> Result<Arc<Marker>> {
        Ok(self.stream.marker_after(self.number)?.1)
    }

    pub fn wait_on_host(&self) -> Result<()> {
        if !self.is_known_done() {
            let (covered, marker) = self.stream.marker_after(self.number)?;
            let _relaxed = self.stream.context.enter()?;
            marker.wait()?;
            self.stream.timeline.complete(covered);
        }
        Ok(())
    }
}

impl<'a> Turn<'a> {
    #[inline]
    pub fn take(stream: &'a Arc<RawStream>) -> Self {
        let awaited = lock(&stream.timeline.awaited);
        let number = stream.timeline.submitted() + 1;
        Self { stream, number, wants_marker: false, needs: SmallVec::new(), awaited }
    }

    #[inline]
    pub fn point(&self) -> Point {
        Point { stream: self.stream.clone(), number: self.number }
    }

    /// Makes the operation come after `earlier`, and tells whether that takes a wait.
    pub fn follow(&mut self, earlier: &Point) -> bool {
        if earlier.is_in(self.stream) || earlier.is_known_done() {
            return false;
        }
        let id = earlier.stream.timeline.id;
        if self.awaited.iter().any(|&(other, number)| other == id && number >= earlier.number) {
            return false;
        }
        match self.needs.iter_mut().find(|need| need.is_in(&earlier.stream)) {
            Some(need) => need.number = need.number.max(earlier.number),
            None => self.needs.push(earlier.clone()),
        }
        true
    }

    /// Makes the stream wait for what the operation follows, and then calls `work` with the context current.
    #[inline]
    pub fn run<R>(&mut self, work: impl FnOnce(sys::CUstream) -> Result<R>) -> Result<R> {
        if !self.needs.is_empty() {
            self.wait_for_needs()?;
        }
        self.stream.submit(work)
    }

    fn wait_for_needs(&mut self) -> Result<()> {
        let mut result = Ok(());
        while let Some(need) = self.needs.pop() {
            if let Err(error) = self.wait_for(&need) {
                // The allocations count on this operation coming after `need`, even if it does nothing.
                let _ = need.stream.synchronize();
                result = Err(error);
            }
        }
        result
    }

    fn wait_for(&mut self, need: &Point) -> Result<()> {
        let (covered, marker) = need.stream.marker_after(need.number)?;
        // SAFETY: both are alive, and the driver keeps what it needs of the event.
        self.stream.submit(|raw| unsafe { Ok(driver::stream_wait_event(raw, marker.as_raw(), 0)?) })?;
        let id = need.stream.timeline.id;
        self.awaited.retain(|&(other, _)| other != id);
        self.awaited.truncate(MOST_AWAITED - 1);
        self.awaited.push_front((id, covered));
        Ok(())
    }
}

impl Drop for Turn<'_> {
    /// Work that fails or panics may have started in part, so it counts too.
    #[inline]
    fn drop(&mut self) {
        self.stream.timeline.submitted.store(self.number, Ordering::Release);
        if self.wants_marker {
            self.stream.mark();
        }
    }
}
