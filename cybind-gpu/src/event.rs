//! Points in a stream's work.

use std::fmt;
use std::time::Duration;

use cybind_cuda::driver::{self, sys};

use crate::owner::Owner;
use crate::raw_stream::RawStream;
use crate::{Context, Error, Result, Stream};

/// A point in a stream's work, to wait for or to time. [`Stream::record`] makes one.
pub struct Event {
    raw: sys::CUevent,
    owner: Owner,
    context: Context,
}

// SAFETY: the driver lets any thread use an event.
unsafe impl Send for Event {}
unsafe impl Sync for Event {}

impl Stream {
    /// An event that is done when the stream's work so far is.
    pub fn record(&self) -> Result<Event> {
        Event::recorded(self.raw_stream(), sys::CU_EVENT_DEFAULT)
    }
}

impl Event {
    pub(crate) fn recorded(stream: &RawStream, flags: sys::CUevent_flags) -> Result<Self> {
        stream.context.make_current()?;
        let raw: sys::CUevent = driver::event_create(flags.into())?;
        let event = Self { raw, owner: Owner::Us, context: stream.context.clone() };
        // SAFETY: both are alive.
        stream.submit(|stream| unsafe { Ok(driver::event_record(raw, stream)?) })?;
        Ok(event)
    }

    /// Waits until the event is done.
    pub fn synchronize(&self) -> Result<()> {
        let _relaxed = self.context.enter()?;
        // SAFETY: the event is alive.
        unsafe { Ok(driver::event_synchronize(self.raw)?) }
    }

    /// Whether the event is done, without waiting.
    pub fn is_done(&self) -> Result<bool> {
        let _relaxed = self.context.enter()?;
        // SAFETY: the event is alive.
        Ok(unsafe { driver::event_query(self.raw)? })
    }

    /// Waits for both events, and gives the GPU's time from `start` to this one: zero if `start` was later.
    pub fn duration_since(&self, start: &Self) -> Result<Duration> {
        if self.context != start.context {
            return Err(Error::invalid("events of two contexts have no clock in common"));
        }
        start.synchronize()?;
        self.synchronize()?;
        let _relaxed = self.context.enter()?;
        // SAFETY: both are alive.
        let milliseconds = unsafe { driver::event_elapsed_time(start.raw, self.raw)? };
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }

    /// The driver's handle, which stays this value's.
    pub fn as_raw(&self) -> sys::CUevent {
        self.raw
    }

    /// Adopts an event, and destroys it on drop.
    ///
    /// # Safety
    ///
    /// `raw` is an event of `context` that nothing else destroys. It was not recorded in a capture.
    pub unsafe fn from_raw(context: &Context, raw: sys::CUevent) -> Self {
        Self { raw, owner: Owner::Us, context: context.clone() }
    }

    /// Borrows an event, and keeps `owner`, which may be `()`, until it is dropped.
    ///
    /// # Safety
    ///
    /// `raw` is an event of `context` that lives until `owner` is dropped. It was not recorded in a capture.
    pub unsafe fn borrow_raw(context: &Context, raw: sys::CUevent, owner: impl Send + 'static) -> Self {
        Self { raw, owner: Owner::other(owner), context: context.clone() }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if self.owner.is_us() {
            // SAFETY: this is the last use. The driver keeps a pending event until it is done.
            let _ = self.context.clean_up(|| unsafe { driver::event_destroy(self.raw) });
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Event").field("raw", &self.raw).field("context", &self.context).finish()
    }
}
