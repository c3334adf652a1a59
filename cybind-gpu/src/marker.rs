//! The events that the crate records for itself.

use cybind_cuda::driver::{self, sys};

use crate::Result;

/// An event that, unlike an [`Event`](crate::Event), does not keep its context alive. Whatever holds a marker must
/// drop it before the context is released.
pub(crate) struct Marker(sys::CUevent);

// SAFETY: the driver lets any thread use an event.
unsafe impl Send for Marker {}
unsafe impl Sync for Marker {}

impl Marker {
    /// A marker of the current context. It counts as done until it is recorded.
    pub fn new() -> Result<Self> {
        Ok(Self(driver::event_create(sys::CU_EVENT_DISABLE_TIMING.into())?))
    }

    /// Moves the marker to the end of `stream`. Streams that already wait for it keep waiting for the earlier point.
    ///
    /// # Safety
    ///
    /// `stream` must be a live stream of the marker's context.
    pub unsafe fn record(&self, stream: sys::CUstream) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { Ok(driver::event_record(self.0, stream)?) }
    }

    pub fn is_done(&self) -> bool {
        // SAFETY: the event is alive.
        unsafe { driver::event_query(self.0) }.unwrap_or(false)
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        unsafe { Ok(driver::event_synchronize(self.0)?) }
    }

    pub fn as_raw(&self) -> sys::CUevent {
        self.0
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        // SAFETY: this is the last use. The driver keeps a pending event until it is done.
        let _ = unsafe { driver::event_destroy(self.0) };
    }
}
