//! The streams of each context, so that the crate can wait for its own work.
//!
//! `cuCtxSynchronize` would be simpler, but it ends every capture in the context, and there is no way to tell
//! whether another library is capturing.

use std::sync::{Arc, Mutex, PoisonError, RwLock};

use cybind_cuda::driver::{self, sys};

use crate::marker::Marker;
use crate::scope::Cleanup;
use crate::tracking::Timeline;
use crate::{Context, Device, Result, lock};

/// The list of every context that is alive.
static LISTS: Mutex<Vec<Arc<StreamList>>> = Mutex::new(Vec::new());

/// The streams of one [`Context`]. It does not keep the context alive, whose owner may want it back.
pub(crate) struct StreamList {
    device: Device,
    /// `None` once the list is closed. A thread that waits for the streams holds the lock, and so the context.
    context: RwLock<Option<sys::CUcontext>>,
    streams: Mutex<Streams>,
}

// SAFETY: the driver lets any thread use a context or a stream, and each leaves the list before it is destroyed.
unsafe impl Send for StreamList {}
unsafe impl Sync for StreamList {}

#[derive(Default)]
struct Streams {
    live: Vec<(sys::CUstream, Arc<Timeline>)>,
    /// The end of each per-thread stream, which only the thread that adds work to it can move.
    per_thread: Vec<(Arc<Marker>, Arc<Timeline>)>,
    /// The one of `live` that belongs to the list. See [`StreamList::for_freeing`].
    freeing: Option<sys::CUstream>,
    /// The end of each stream that was dropped, until its work is known to be done.
    dropped: Vec<Arc<Marker>>,
}

/// The number of the last operation that each of some streams had been given before a wait.
#[derive(Default)]
pub(crate) struct Progress(Vec<(Arc<Timeline>, u64)>);

impl Progress {
    fn add(&mut self, timeline: &Arc<Timeline>) {
        self.0.push((timeline.clone(), timeline.submitted()));
    }

    /// Notes that the wait has ended, so that no later use of a buffer waits for those operations.
    pub fn complete(self) {
        self.0.iter().for_each(|(timeline, number)| timeline.complete(*number));
    }
}

impl Context {
    /// Waits for the work that this crate's streams on the GPU have been given, borrowed and dropped ones among them.
    /// Unlike [`Context::synchronize`], it disturbs no library's graph capture.
    pub fn synchronize_own_streams(&self) -> Result<()> {
        let lists = lock(&LISTS).clone();
        for list in lists.iter().filter(|list| list.device == self.device()) {
            // A crash in another context is no concern of the caller's.
            if let Some((context, Err(error))) = list.wait()
                && context == self.as_raw()
            {
                return Err(error);
            }
        }
        Ok(())
    }
}

impl StreamList {
    /// The caller must [close](Self::close) the list before `context` is released.
    pub fn open(context: sys::CUcontext, device: Device) -> Arc<Self> {
        let list = Arc::new(Self { device, context: RwLock::new(Some(context)), streams: Mutex::default() });
        lock(&LISTS).push(list.clone());
        list
    }

    /// Waits for the streams that were dropped, as nothing could do so later. The context must be current.
    pub fn close(self: &Arc<Self>) {
        let _ = self.wait();
        *self.context.write().unwrap_or_else(PoisonError::into_inner) = None;
        if let Some(freeing) = std::mem::take(&mut *lock(&self.streams)).freeing {
            // SAFETY: this is the last use.
            let _ = unsafe { driver::stream_destroy(freeing) };
        }
        lock(&LISTS).retain(|list| !Arc::ptr_eq(list, self));
    }

    pub fn add(&self, stream: sys::CUstream, timeline: Arc<Timeline>) {
        lock(&self.streams).live.push((stream, timeline));
    }

    pub fn add_marker(&self, end: Arc<Marker>, timeline: Arc<Timeline>) {
        lock(&self.streams).per_thread.push((end, timeline));
    }

    /// How far all the streams have got, for a wait for the whole context.
    pub fn progress(&self) -> Progress {
        let (streams, mut progress) = (lock(&self.streams), Progress::default());
        streams.live.iter().for_each(|(_, timeline)| progress.add(timeline));
        streams.per_thread.iter().for_each(|(_, timeline)| progress.add(timeline));
        progress
    }

    /// Keeps only the end of `stream`, which is about to be destroyed. The context must be current.
    pub fn remove(&self, stream: sys::CUstream) {
        let mut streams = lock(&self.streams);
        if let Some(index) = streams.live.iter().rposition(|(live, _)| *live == stream) {
            streams.live.swap_remove(index);
        }
        // SAFETY: the stream is still alive. If recording fails, the context is lost and runs no more work.
        streams.keep_until_done(unsafe { end_of(stream) }.ok().flatten());
    }

    pub fn remove_marker(&self, end: Arc<Marker>) {
        let mut streams = lock(&self.streams);
        streams.per_thread.retain(|(other, _)| !Arc::ptr_eq(other, &end));
        streams.keep_until_done(Some(end));
    }

    /// A stream that does nothing but wait for others and free memory. The context must be current.
    pub fn for_freeing(&self) -> Result<sys::CUstream> {
        let mut streams = lock(&self.streams);
        if let Some(freeing) = streams.freeing {
            return Ok(freeing);
        }
        let freeing = driver::stream_create(sys::CU_STREAM_NON_BLOCKING.into())?;
        streams.live.push((freeing, Arc::new(Timeline::new())));
        Ok(*streams.freeing.insert(freeing))
    }

    /// Waits for the work that the streams have been given so far. It gives the context and how the wait ended,
    /// or `None` if the list is closed.
    fn wait(&self) -> Option<(sys::CUcontext, Result<()>)> {
        let open = self.context.read().unwrap_or_else(PoisonError::into_inner);
        let context = (*open)?;
        // SAFETY: the lock keeps the context alive.
        let _cleanup = unsafe { Cleanup::new(context) };
        let waited = self.markers().and_then(|(markers, progress)| {
            markers.iter().try_for_each(|marker| marker.wait()).map(|()| progress.complete())
        });
        Some((context, waited))
    }

    /// The end of each stream, and the operations that come before those ends.
    fn markers(&self) -> Result<(Vec<Arc<Marker>>, Progress)> {
        let streams = lock(&self.streams);
        let (mut markers, mut progress) = (streams.dropped.clone(), Progress::default());
        for (end, timeline) in &streams.per_thread {
            progress.add(timeline);
            markers.push(end.clone());
        }
        for (stream, timeline) in &streams.live {
            // Another thread may add an operation after the marker, so the number is read first.
            let number = timeline.submitted();
            // SAFETY: the lock keeps the stream alive.
            if let Some(end) = unsafe { end_of(*stream)? } {
                progress.0.push((timeline.clone(), number));
                markers.push(end);
            }
        }
        Ok((markers, progress))
    }
}

impl Streams {
    fn keep_until_done(&mut self, end: Option<Arc<Marker>>) {
        // The wait returns at once. It tells the memory pool that the stream's frees are done.
        self.dropped.retain(|marker| !(marker.is_done() && marker.wait().is_ok()));
        self.dropped.extend(end);
    }
}

/// Gives `None` if other code is capturing the stream, because waiting would end that capture.
///
/// # Safety
///
/// `stream` must be a live stream of the current context.
unsafe fn end_of(stream: sys::CUstream) -> Result<Option<Arc<Marker>>> {
    // SAFETY: as the caller promises.
    unsafe {
        if driver::stream_is_capturing(stream)? != sys::CU_STREAM_CAPTURE_STATUS_NONE {
            return Ok(None);
        }
        let marker = Marker::new()?;
        marker.record(stream)?;
        Ok(Some(Arc::new(marker)))
    }
}
