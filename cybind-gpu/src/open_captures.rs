//! Keeps calls that wait for the whole GPU out of captures, which such a wait on any thread would end.

use std::any::Any;
use std::mem;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::{Context, Error, ErrorKind, Result, lock};

/// Recording is quick. A capture that is still open after this is taken to wait for the caller.
const LONGEST_CAPTURE: Duration = Duration::from_secs(30);
/// How long new captures are held back so that the open ones can end. An open one may be waiting for a new one.
const LONGEST_HOLD: Duration = Duration::from_secs(2);

/// By the GPU's index, so that waiting for one does not hold up the thread of another, which it may wait for.
static GPUS: [Gpu; 64] = [const {
    let captures = Captures {
        open: Vec::new(),
        waiting: 0,
        deferred: Vec::new(),
        retired: Vec::new(),
        held_since: None,
    };
    Gpu { captures: Mutex::new(captures), changed: Condvar::new() }
}; 64];

struct Gpu {
    captures: Mutex<Captures>,
    changed: Condvar,
}

struct Captures {
    /// The thread of each open capture, oldest first.
    open: Vec<ThreadId>,
    /// How many threads wait for the open captures to end.
    waiting: usize,
    /// What is to be destroyed when they have ended.
    deferred: Vec<(Context, Destroy)>,
    /// What waits for [`Context::destroy_retired`], by the lasting id of its context.
    retired: Vec<(u64, Box<dyn Any + Send>)>,
    /// When a new capture was first held back for the oldest open one.
    held_since: Option<Instant>,
}

type Destroy = Box<dyn FnOnce() + Send>;

/// Lives from before a capture begins until after it has ended.
pub(crate) struct OpenCapture(&'static Gpu, ThreadId);

impl OpenCapture {
    /// Gives way to the calls that wait for a moment without captures. Overlapping captures would starve them.
    pub fn new(context: &Context) -> Self {
        let (gpu, thread) = (context.gpu(), thread::current().id());
        let mut captures = lock(&gpu.captures);
        while (captures.waiting > 0 || !captures.deferred.is_empty()) && !captures.open.contains(&thread) {
            let held = captures.held_since.get_or_insert_with(Instant::now).elapsed();
            let Some(left) = LONGEST_HOLD.checked_sub(held) else { break };
            captures = gpu.changed.wait_timeout(captures, left).unwrap_or_else(PoisonError::into_inner).0;
        }
        if captures.open.is_empty() {
            captures.held_since = None;
        }
        captures.open.push(thread);
        Self(gpu, thread)
    }
}

impl Drop for OpenCapture {
    fn drop(&mut self) {
        let mut captures = lock(&self.0.captures);
        if let Some(index) = captures.open.iter().rposition(|thread| *thread == self.1) {
            captures.open.remove(index);
            if index == 0 {
                captures.held_since = None;
            }
        }
        self.0.changed.notify_all();
        catch_up(captures);
    }
}

impl Gpu {
    /// Waits until no capture is open. It gives `None` if this thread has one, or if one does not end.
    fn without_captures(&self) -> Option<MutexGuard<'_, Captures>> {
        let mut captures = lock(&self.captures);
        if !captures.open.is_empty() && !captures.open.contains(&thread::current().id()) {
            captures.waiting += 1;
            let waited = self.changed.wait_timeout_while(captures, LONGEST_CAPTURE, |it| !it.open.is_empty());
            captures = waited.unwrap_or_else(PoisonError::into_inner).0;
            captures.waiting -= 1;
            self.changed.notify_all();
        }
        captures.open.is_empty().then_some(captures)
    }
}

impl Context {
    fn gpu(&self) -> &'static Gpu {
        &GPUS[self.device().index() % GPUS.len()]
    }

    /// Waits until no capture is open, and lets none begin during `work`, which must drop none of this crate's
    /// types. `action` is for the error: "making a plan".
    pub(crate) fn between_captures<R>(&self, action: &str, work: impl FnOnce() -> Result<R>) -> Result<R> {
        let Some(_captures) = self.gpu().without_captures() else {
            let message = format!("{action} waits for the whole GPU, so it cannot be done during a capture");
            return Err(Error::new(ErrorKind::Other, message));
        };
        let _relaxed = self.enter()?;
        work()
    }

    /// Calls `destroy` with this context current: now, or when the last open capture has ended. It runs under
    /// a lock, so it must hold raw handles only.
    pub(crate) fn outside_captures(&self, destroy: impl FnOnce() + Send + 'static) {
        let mut captures = lock(&self.gpu().captures);
        captures.deferred.push((self.clone(), Box::new(destroy)));
        catch_up(captures);
    }

    /// Keeps a value of raw handles whose drop calls `cuCtxSynchronize`. That would end another library's capture,
    /// which cannot be detected. So the value waits to be [used again](Context::take_retired), or for a lack of memory.
    #[allow(dead_code, reason = "only features use it")]
    pub(crate) fn retire(&self, value: impl Any + Send) {
        match self.lasting_id() {
            Some(id) => lock(&self.gpu().captures).retired.push((id, Box::new(value))),
            None => self.outside_captures(move || drop(value)),
        }
    }

    /// Takes back a value that [`Context::retire`] was given, and of which `is_ready` approves.
    #[allow(dead_code, reason = "only features use it")]
    pub(crate) fn take_retired<T: Any>(&self, is_ready: impl Fn(&T) -> bool) -> Option<T> {
        let (id, retired) = (self.lasting_id()?, &mut lock(&self.gpu().captures).retired);
        let index = retired
            .iter()
            .position(|(it, value)| *it == id && value.downcast_ref().is_some_and(&is_ready))?;
        retired.swap_remove(index).1.downcast().ok().map(|value| *value)
    }

    /// Destroys what [`Context::retire`] was given: now, or when the last open capture has ended.
    pub(crate) fn destroy_retired(&self) {
        let (id, mut guard) = (self.lasting_id(), lock(&self.gpu().captures));
        let Captures { retired, deferred, .. } = &mut *guard;
        let own = retired.extract_if(.., |(context, _)| Some(*context) == id);
        deferred.extend(own.map(|(_, value)| (self.clone(), Box::new(move || drop(value)) as Destroy)));
        catch_up(guard);
    }

    /// Waits until all that [`Context::outside_captures`] has deferred is destroyed, unless this thread captures.
    pub(crate) fn finish_deferred(&self) {
        let has_deferred = !lock(&self.gpu().captures).deferred.is_empty();
        if has_deferred {
            drop(self.gpu().without_captures());
        }
    }
}

fn catch_up(mut captures: MutexGuard<'_, Captures>) {
    let mut contexts = Vec::new();
    if captures.open.is_empty() {
        for (context, destroy) in mem::take(&mut captures.deferred) {
            context.clean_up(destroy);
            contexts.push(context);
        }
    }
    // Dropping a borrowed context runs its owner's code.
    drop(captures);
}
