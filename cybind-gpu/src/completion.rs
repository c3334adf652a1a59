//! Awaiting a stream.
//!
//! A worker thread waits for the stream's events in turn. A host function in the stream would be cheaper, but the
//! driver skips those after a fault, holds up the stream for them, and lets no waker call CUDA in one.

use std::collections::VecDeque;
use std::mem::{self, ManuallyDrop};
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{self, Poll, Waker};
use std::time::Duration;

use cybind_cuda::driver::sys;

use crate::raw_stream::RawStream;
use crate::workers::{self, ExitGuard};
use crate::{Error, ErrorKind, Event, Result, Stream, lock};

/// Polling notices the end of short work about 100 µs sooner than the driver's interrupt does.
const LONGEST_POLL: Duration = Duration::from_millis(2);

/// A future of the work that a stream had when [`Stream::completion`] was called. Any executor can run it.
///
/// After a kernel's crash it resolves to the error. Dropping it cancels nothing. A thread polls the work for
/// up to 2 ms, and then sleeps until it is done.
#[derive(Debug)]
#[must_use = "the stream's work is only waited for if this is awaited"]
pub struct Completion(Arc<Mutex<Progress>>);

#[derive(Debug, Default)]
struct Progress {
    result: Option<Result<()>>,
    waker: Option<Waker>,
}

/// What is to be done as one stream gets on. It has a thread only while there is something.
#[derive(Default)]
pub(crate) struct Waiter(Mutex<Queue>);

#[derive(Default)]
struct Queue {
    waiting: VecDeque<(Event, Action)>,
    has_thread: bool,
}

type Action = Box<dyn FnOnce(Result<()>) + Send>;

impl Stream {
    /// A future that resolves when the stream's work so far is done.
    pub fn completion(&self) -> Result<Completion> {
        let progress: Arc<Mutex<Progress>> = Arc::default();
        let completion = Completion(Arc::clone(&progress));
        self.raw_stream().when_done(move |result| {
            lock(&progress).result = Some(result);
            let waker = lock(&progress).waker.take();
            waker.into_iter().for_each(Waker::wake);
        })?;
        Ok(completion)
    }
}

impl RawStream {
    /// Calls `action` on another thread when the work so far has ended or crashed. After an error `action`
    /// is leaked, as it may own memory that the work uses.
    pub(crate) fn when_done(&self, action: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        let action = ManuallyDrop::new(action);
        // Recording under the lock keeps the queue in the stream's order.
        let mut queue = lock(&self.waiter.0);
        let event = Event::recorded(self, sys::CU_EVENT_BLOCKING_SYNC | sys::CU_EVENT_DISABLE_TIMING)?;
        if !queue.has_thread {
            let waiter = Arc::clone(&self.waiter);
            workers::spawn(move || waiter.run())?;
            queue.has_thread = true;
        }
        queue.waiting.push_back((event, Box::new(ManuallyDrop::into_inner(action))));
        Ok(())
    }
}

impl Waiter {
    fn run(&self) {
        while let Some((event, action)) = self.next() {
            let (result, _guard) = wait_and_drop(event);
            // One waker's panic must not leave the later futures pending.
            let _ = panic::catch_unwind(AssertUnwindSafe(|| action(result)));
        }
    }

    fn next(&self) -> Option<(Event, Action)> {
        let mut queue = lock(&self.0);
        queue.has_thread = !queue.waiting.is_empty();
        queue.waiting.pop_front()
    }
}

/// The guard also covers what the caller does next, which may release a borrowed buffer's owner.
fn wait_and_drop(event: Event) -> (Result<()>, Option<ExitGuard>) {
    let is_done = ExitGuard::new()
        .is_some_and(|_guard| workers::spin_until(LONGEST_POLL, || event.is_done().unwrap_or(true)));
    // A wait that may be long must not hold up the exit.
    let waited = (!is_done && ExitGuard::new().is_some()).then(|| event.synchronize());
    let Some(guard) = ExitGuard::new() else {
        mem::forget(event);
        return (Err(Error::new(ErrorKind::Other, "the process is exiting")), None);
    };
    (waited.unwrap_or_else(|| event.synchronize()), Some(guard))
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Result<()>> {
        let mut progress = lock(&self.0);
        let Some(result) = progress.result.take() else {
            progress.waker = Some(context.waker().clone());
            return Poll::Pending;
        };
        Poll::Ready(result)
    }
}
