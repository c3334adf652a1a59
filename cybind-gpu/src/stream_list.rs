//! The streams of each context, so that the crate can wait for its own work.
//!
//! `cuCtxSynchronize` would be simpler, but it ends every capture in the context, and there is no way to tell
//! whether another library is capturing.

use std::sync::{Arc, Mutex, PoisonError, RwLock};

use cybind_cuda::driver::{self, sys};

use crate::scope::Cleanup;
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
    live: Vec<sys::CUstream>,
    /// The end of each stream that was dropped, until its work is known to be done.
    dropped: Vec<Arc<Marker>>,
}

impl Context {
    /// Waits for the work that this crate's streams on the GPU have been given, and disturbs no capture.
    pub(crate) fn wait_for_own_streams(&self) -> Result<()> {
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
        lock(&self.streams).dropped.clear();
        lock(&LISTS).retain(|list| !Arc::ptr_eq(list, self));
    }

    pub fn add(&self, stream: sys::CUstream) {
        lock(&self.streams).live.push(stream);
    }

    /// Keeps only the end of `stream`, which is about to be destroyed. The context must be current.
    pub fn remove(&self, stream: sys::CUstream) {
        let mut streams = lock(&self.streams);
        if let Some(index) = streams.live.iter().rposition(|&live| live == stream) {
            streams.live.swap_remove(index);
        }
        // The wait returns at once. It tells the memory pool that the stream's frees are done.
        streams.dropped.retain(|marker| !(marker.is_done() && marker.wait().is_ok()));
        // SAFETY: the stream is still alive. If recording fails, the context is lost and runs no more work.
        streams.dropped.extend(unsafe { Marker::at_end_of(stream) }.ok().flatten());
    }

    /// Waits for the work that the streams have been given so far. It gives the context and how the wait ended,
    /// or `None` if the list is closed.
    fn wait(&self) -> Option<(sys::CUcontext, Result<()>)> {
        let open = self.context.read().unwrap_or_else(PoisonError::into_inner);
        let context = (*open)?;
        // SAFETY: the lock keeps the context alive.
        let _cleanup = unsafe { Cleanup::new(context) };
        let waited = self.markers().and_then(|markers| markers.iter().try_for_each(|marker| marker.wait()));
        Some((context, waited))
    }

    fn markers(&self) -> Result<Vec<Arc<Marker>>> {
        let streams = lock(&self.streams);
        let mut markers = streams.dropped.clone();
        for &stream in &streams.live {
            // SAFETY: the lock keeps the stream alive.
            markers.extend(unsafe { Marker::at_end_of(stream)? });
        }
        Ok(markers)
    }
}

/// An event that, unlike an [`Event`](crate::Event), does not keep its context alive.
struct Marker(sys::CUevent);

// SAFETY: the driver lets any thread use an event.
unsafe impl Send for Marker {}
unsafe impl Sync for Marker {}

impl Marker {
    /// Gives `None` if other code is capturing the stream, because waiting would end that capture.
    ///
    /// # Safety
    ///
    /// `stream` must be a live stream of the current context.
    unsafe fn at_end_of(stream: sys::CUstream) -> Result<Option<Arc<Self>>> {
        // SAFETY: as the caller promises.
        unsafe {
            if driver::stream_is_capturing(stream)? != sys::CU_STREAM_CAPTURE_STATUS_NONE {
                return Ok(None);
            }
            let marker = Self(driver::event_create(sys::CU_EVENT_DISABLE_TIMING.into())?);
            driver::event_record(marker.0, stream)?;
            Ok(Some(Arc::new(marker)))
        }
    }

    fn is_done(&self) -> bool {
        // SAFETY: the event is alive.
        unsafe { driver::event_query(self.0) }.unwrap_or(false)
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        unsafe { Ok(driver::event_synchronize(self.0)?) }
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        // SAFETY: this is the last use, and a context empties its list before it is released.
        let _ = unsafe { driver::event_destroy(self.0) };
    }
}
