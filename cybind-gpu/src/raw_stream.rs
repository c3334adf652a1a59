//! The driver's stream behind a [`Stream`](crate::Stream).

use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use cybind_cuda::driver::{self, sys};

use crate::completion::Waiter;
use crate::marker::Marker;
use crate::owner::Owner;
use crate::tracking::Timeline;
use crate::{Context, Event, Result, lock};

/// The part of a [`Stream`](crate::Stream) that buffers keep alive to order their uses. It has no library
/// handles and no workspace, so a small buffer cannot hold on to much memory.
pub(crate) struct RawStream {
    pub raw: sys::CUstream,
    pub timeline: Arc<Timeline>,
    pub waiter: Arc<Waiter>,
    role: Role,
    owner: Owner,
    pub context: Context,
}

// SAFETY: the driver lets any thread use a stream.
unsafe impl Send for RawStream {}
unsafe impl Sync for RawStream {}

enum Role {
    Ordinary,
    /// The private stream of a capture runs no work, so the context does not list it.
    Capture,
    PerThread(Relay),
}

/// Makes one queue of the default streams of several threads. `CU_STREAM_PER_THREAD` is another stream on each thread,
/// so no thread can record an event in that of another. Each call therefore leaves a marker for the next to wait for.
struct Relay {
    end: Arc<Marker>,
    last_thread: Mutex<Option<ThreadId>>,
}

impl RawStream {
    /// The context must be current.
    pub fn new(context: &Context, raw: sys::CUstream, owner: Owner, is_capture: bool) -> Result<Arc<Self>> {
        let timeline = Arc::new(Timeline::new());
        let role = if is_capture {
            Role::Capture
        } else if raw == sys::CU_STREAM_PER_THREAD {
            let end = Arc::new(Marker::new()?);
            context.streams().add_marker(end.clone(), timeline.clone());
            Role::PerThread(Relay { end, last_thread: Mutex::default() })
        } else {
            context.streams().add(raw, timeline.clone());
            Role::Ordinary
        };
        let context = context.clone();
        Ok(Arc::new(Self { raw, timeline, waiter: Arc::default(), role, owner, context }))
    }

    pub fn is_borrowed(&self) -> bool {
        !self.owner.is_us()
    }

    /// Calls `work`, which adds something to the stream, with the context current. `work` must not come back here.
    #[inline]
    pub fn submit<R>(&self, work: impl FnOnce(sys::CUstream) -> Result<R>) -> Result<R> {
        self.context.make_current()?;
        match &self.role {
            Role::PerThread(relay) => relay.pass(work),
            Role::Ordinary | Role::Capture => work(self.raw),
        }
    }

    pub fn wait(&self, event: &Event) -> Result<()> {
        // SAFETY: both are alive, and the driver keeps what it needs of the event.
        self.submit(|raw| unsafe { Ok(driver::stream_wait_event(raw, event.as_raw(), 0)?) })
    }

    pub fn synchronize(&self) -> Result<()> {
        let (_relaxed, number) = (self.context.enter()?, self.timeline.submitted());
        match &self.role {
            // The calling thread's stream may also have other libraries' work.
            // SAFETY: the stream is alive.
            Role::PerThread(relay) => unsafe {
                relay.end.wait().and(Ok(driver::stream_synchronize(self.raw)?))?
            },
            // SAFETY: the stream is alive.
            Role::Ordinary | Role::Capture => unsafe { driver::stream_synchronize(self.raw)? },
        }
        self.timeline.complete(number);
        Ok(())
    }

    pub fn is_done(&self) -> Result<bool> {
        let (_relaxed, number) = (self.context.enter()?, self.timeline.submitted());
        // SAFETY: the stream and the event are alive.
        let is_done = unsafe {
            driver::stream_query(self.raw)?
                && match &self.role {
                    Role::PerThread(relay) => driver::event_query(relay.end.as_raw())?,
                    Role::Ordinary | Role::Capture => true,
                }
        };
        if is_done {
            self.timeline.complete(number);
        }
        Ok(is_done)
    }
}

impl Relay {
    #[cold]
    fn pass<R>(&self, work: impl FnOnce(sys::CUstream) -> Result<R>) -> Result<R> {
        let (raw, this_thread) = (sys::CU_STREAM_PER_THREAD, thread::current().id());
        let mut last_thread = lock(&self.last_thread);
        // SAFETY: the thread's stream and the marker are alive.
        unsafe {
            if last_thread.is_some_and(|last| last != this_thread) {
                driver::stream_wait_event(raw, self.end.as_raw(), 0)?;
            }
            *last_thread = Some(this_thread);
            let result = work(raw);
            self.end.record(raw).and(result)
        }
    }
}

impl Drop for RawStream {
    fn drop(&mut self) {
        let role = std::mem::replace(&mut self.role, Role::Capture);
        self.context.clean_up(|| {
            self.timeline.clear();
            match role {
                Role::Ordinary => self.context.streams().remove(self.raw),
                Role::PerThread(relay) => self.context.streams().remove_marker(relay.end),
                Role::Capture => {}
            }
            if self.owner.is_us() {
                // SAFETY: this is the last use. The driver lets pending work finish.
                let _ = unsafe { driver::stream_destroy(self.raw) };
            }
        });
    }
}
