//! Streams that are registered with cuFile. Each transfer in any other stream leaks about 4 KiB of host memory.
//!
//! The caller's own stream is not registered, because its owner may have done that, and because deregistering
//! waits for the whole GPU. A private stream runs its transfers, and goes back to the context when it is dropped.

use std::sync::{Arc, Mutex};

use cybind_cuda::cufile;
use cybind_cuda::driver::{self, sys};

use crate::library::HANDLE_BYTES;
use crate::{Context, Event, Result, Stream, lock};

/// It is made and dropped with its context current.
struct Registered(sys::CUstream);

// SAFETY: the driver and cuFile let any thread use a stream.
unsafe impl Send for Registered {}
unsafe impl Sync for Registered {}

/// The registered streams of a context that no [`Stream`] has at present.
#[derive(Default)]
struct Idle(Mutex<Vec<Arc<Registered>>>);

/// The registered stream that one [`Stream`] has. Each transfer keeps that `Stream` until it has ended.
struct Lent {
    registered: Arc<Registered>,
    idle: Arc<Idle>,
}

impl Stream {
    /// Calls `work` with a registered stream, and orders what it puts there as if that were in this stream.
    /// The context must be current.
    pub(super) fn in_registered<R>(&self, work: impl FnOnce(sys::CUstream) -> Result<R>) -> Result<R> {
        let registered = self.locals().get_or_make(|| Lent::new(self.context()))?.registered.0;
        let event = Event::recorded(self.raw_stream(), sys::CU_EVENT_DISABLE_TIMING)?;
        // SAFETY: `self` keeps the registered stream alive.
        unsafe {
            driver::stream_wait_event(registered, event.as_raw(), 0)?;
            // Work that fails may have started in part, so this stream waits for it too.
            let result = work(registered);
            driver::event_record(event.as_raw(), registered)?;
            self.wait(&event).and(result)
        }
    }
}

impl Lent {
    fn new(context: &Context) -> Result<Self> {
        let idle = context.locals().get_or_make(|| Ok(Idle::default()))?;
        let reused = lock(&idle.0).pop();
        Ok(Self { registered: reused.map_or_else(|| Registered::new(context).map(Arc::new), Ok)?, idle })
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        lock(&self.idle.0).push(self.registered.clone());
    }
}

impl Registered {
    fn new(context: &Context) -> Result<Self> {
        // A transfer that finds no memory for staging fails only when the stream gets there.
        context.make_room(HANDLE_BYTES);
        context.make_current()?;
        let stream = Self(driver::stream_create(sys::CU_STREAM_NON_BLOCKING.into())?);
        // SAFETY: the stream is new.
        unsafe { cufile::stream_register(stream.0, 0)? };
        Ok(stream)
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        // SAFETY: this is the last use, and every transfer has ended.
        unsafe {
            let _ = cufile::stream_deregister(self.0);
            let _ = driver::stream_destroy(self.0);
        }
    }
}
