//! The driver's stream behind a [`Stream`](crate::Stream).

use std::sync::Arc;

use cybind_cuda::driver::{self, sys};

use crate::owner::Owner;
use crate::{Context, Event, Result};

/// The part of a [`Stream`](crate::Stream) that buffers keep alive to order their uses. It has no library
/// handles and no workspace, so a small buffer cannot hold on to much memory.
pub(crate) struct RawStream {
    pub raw: sys::CUstream,
    is_listed: bool,
    owner: Owner,
    pub context: Context,
}

// SAFETY: the driver lets any thread use a stream.
unsafe impl Send for RawStream {}
unsafe impl Sync for RawStream {}

impl RawStream {
    /// The private stream of a capture runs no work, so the context does not list it.
    pub fn new(context: &Context, raw: sys::CUstream, owner: Owner, is_capture: bool) -> Arc<Self> {
        if !is_capture {
            context.streams().add(raw);
        }
        Arc::new(Self { raw, is_listed: !is_capture, owner, context: context.clone() })
    }

    pub fn wait(&self, event: &Event) -> Result<()> {
        self.context.make_current()?;
        // SAFETY: both are alive, and the driver keeps what it needs of the event.
        unsafe { Ok(driver::stream_wait_event(self.raw, event.as_raw(), 0)?) }
    }
}

impl Drop for RawStream {
    fn drop(&mut self) {
        self.context.clean_up(|| {
            if self.is_listed {
                self.context.streams().remove(self.raw);
            }
            if self.owner.is_us() {
                // SAFETY: this is the last use. The driver lets pending work finish.
                let _ = unsafe { driver::stream_destroy(self.raw) };
            }
        });
    }
}
