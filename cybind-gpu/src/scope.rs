//! Guards that keep this crate's driver calls from disturbing other CUDA code in the process.

use std::marker::PhantomData;

use cybind_cuda::driver::{self, sys};

use crate::{Context, Result};

/// Puts the calling thread into the relaxed capture mode while it lives.
///
/// PyTorch and others capture graphs in the global mode. A call that allocates, frees, waits or polls then
/// fails and ends their capture, whichever thread makes it, unless that thread is in the relaxed mode.
pub(crate) struct Relaxed {
    /// `None` if the driver did not change the mode.
    previous: Option<sys::CUstreamCaptureMode>,
    one_thread: PhantomData<*const ()>,
}

impl Relaxed {
    pub fn new() -> Self {
        let mut mode = sys::CU_STREAM_CAPTURE_MODE_RELAXED;
        let previous = driver::thread_exchange_stream_capture_mode(&mut mode).ok().map(|()| mode);
        Self { previous, one_thread: PhantomData }
    }
}

impl Drop for Relaxed {
    fn drop(&mut self) {
        if let Some(mode) = &mut self.previous {
            let _ = driver::thread_exchange_stream_capture_mode(mode);
        }
    }
}

/// Makes a context current in the [`Relaxed`] mode, and gives the thread its own context back afterwards.
///
/// Every destructor uses this, because a value can be dropped in the middle of another library's work.
pub(crate) struct Cleanup {
    is_pushed: bool,
    _relaxed: Relaxed,
}

impl Cleanup {
    /// # Safety
    ///
    /// `context` must stay alive as long as the result.
    pub unsafe fn new(context: sys::CUcontext) -> Self {
        // SAFETY: as the caller promises.
        Self { is_pushed: unsafe { driver::ctx_push_current(context) }.is_ok(), _relaxed: Relaxed::new() }
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        if self.is_pushed {
            // SAFETY: this removes only the entry that `new` pushed.
            let _ = unsafe { driver::ctx_pop_current() };
        }
    }
}

impl Context {
    /// Makes the context current, for calls that allocate, wait or poll. Calls that only add work to a stream
    /// need no more than [`Context::make_current`].
    pub(crate) fn enter(&self) -> Result<Relaxed> {
        self.make_current()?;
        Ok(Relaxed::new())
    }

    /// Calls `work` under a [`Cleanup`] of this context.
    pub(crate) fn clean_up<R>(&self, work: impl FnOnce() -> R) -> R {
        // SAFETY: `self` keeps the context alive.
        let _cleanup = unsafe { Cleanup::new(self.as_raw()) };
        work()
    }
}
