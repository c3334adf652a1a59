//! Queues of work on a GPU.

use std::fmt;
use std::sync::{Arc, Mutex};

use cybind_cuda::driver::{self, sys};

use crate::locals::Locals;
use crate::owner::Owner;
use crate::raw_stream::RawStream;
use crate::tracking::Recording;
use crate::{Context, Error, Event, Result};

/// A queue of work that runs in order, beside that of other streams. Clones are the same stream.
///
/// A call that takes a buffer first makes the stream wait for any other stream that still writes it, and
/// before a write for any that still reads it. So one buffer can go to several streams and threads.
#[derive(Clone)]
pub struct Stream(Arc<Inner>);

struct Inner {
    /// What the private stream of a capture has been given. `None` for any other stream.
    recording: Option<Mutex<Recording>>,
    /// Dropped before `stream`, which the libraries' handles may refer to.
    locals: Locals,
    stream: Arc<RawStream>,
}

/// How much a stream's kernels are preferred when several are ready. Greater values go first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Priority(u8);

impl Priority {
    /// The priority of [`Context::stream`]. There is none lower.
    pub const NORMAL: Self = Self(0);
    /// The highest that the GPU has.
    pub const HIGHEST: Self = Self(u8::MAX);

    /// So many levels above [`Priority::NORMAL`], or the highest if the GPU has fewer.
    pub const fn above_normal(levels: u8) -> Self {
        Self(levels)
    }
}

impl Context {
    /// A new stream. It does not wait for CUDA's default stream, nor that for it.
    pub fn stream(&self) -> Result<Stream> {
        self.stream_with_priority(Priority::NORMAL)
    }

    /// A new stream with this priority.
    pub fn stream_with_priority(&self, priority: Priority) -> Result<Stream> {
        Stream::create(self, priority, None)
    }

    /// A stream whose work goes into CUDA's per-thread default stream of whichever thread makes the call, as candle's does.
    ///
    /// Its work still runs in order, so a call from another thread than the last first makes that thread's stream wait.
    /// Threads whose work should overlap each call this for themselves. Each call on the stream records an event.
    ///
    /// The stream counts as borrowed. So dropping a [borrowed buffer](crate::Buffer::borrow_raw) whose owner is `()` does
    /// not wait for the buffer's work here, and the caller must free that memory only after the work.
    pub fn per_thread_stream(&self) -> Result<Stream> {
        // SAFETY: the driver makes each thread's stream on its first use.
        unsafe { Stream::borrow_raw(self, sys::CU_STREAM_PER_THREAD, ()) }
    }
}

impl Stream {
    pub(crate) fn create(
        context: &Context,
        priority: Priority,
        recording: Option<Recording>,
    ) -> Result<Self> {
        let _relaxed = context.enter()?;
        // The driver counts downwards, and clamps.
        let (flags, level) = (sys::CU_STREAM_NON_BLOCKING.into(), -i32::from(priority.0));
        let raw = context.reclaiming(|| Ok(driver::stream_create_with_priority(flags, level)?))?;
        Self::wrap(context, raw, Owner::Us, recording)
    }

    fn wrap(
        context: &Context,
        raw: sys::CUstream,
        owner: Owner,
        recording: Option<Recording>,
    ) -> Result<Self> {
        Ok(Self(Arc::new(Inner {
            stream: RawStream::new(context, raw, owner, recording.is_some())?,
            recording: recording.map(Mutex::new),
            locals: Locals::default(),
        })))
    }

    /// The context that the stream belongs to.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.0.stream.context
    }

    /// The priority that the stream got, which may be lower than was asked for.
    pub fn priority(&self) -> Result<Priority> {
        let _relaxed = self.context().enter()?;
        // SAFETY: the stream is alive.
        let level = unsafe { driver::stream_get_priority(self.as_raw())? };
        Ok(Priority(u8::try_from(-level).unwrap_or_default()))
    }

    /// Waits until the stream's work is done. A kernel's crash shows here.
    pub fn synchronize(&self) -> Result<()> {
        self.0.stream.synchronize()
    }

    /// Whether the stream's work is done, without waiting.
    pub fn is_done(&self) -> Result<bool> {
        self.0.stream.is_done()
    }

    /// Makes the stream's later work wait for `event`, which may be of another GPU. The host does not wait.
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.0.stream.wait(event)
    }

    /// The driver's handle, which stays this value's. To give buffers to raw calls, see [`Stream::with_raw`].
    #[inline]
    pub fn as_raw(&self) -> sys::CUstream {
        self.0.stream.raw
    }

    /// Adopts a stream, and destroys it when nothing uses it any more. After an error it is still the caller's.
    ///
    /// # Safety
    ///
    /// `raw` came from `cuStreamCreate`, and nothing else destroys it or begins a capture on it.
    pub unsafe fn from_raw(context: &Context, raw: sys::CUstream) -> Result<Self> {
        // SAFETY: as the caller promises.
        unsafe { Self::checked(context, raw, Owner::Us) }
    }

    /// Borrows a stream. Null is the legacy default stream, and `CU_STREAM_PER_THREAD` gives a
    /// [per-thread stream](Context::per_thread_stream). It keeps `owner`, which may be `()`, until the stream's clones
    /// and all buffers, graphs and modules that were used on it are gone.
    ///
    /// # Safety
    ///
    /// Until `owner` is dropped, `raw` is a live stream on which no capture is under way.
    pub unsafe fn borrow_raw(
        context: &Context,
        raw: sys::CUstream,
        owner: impl Send + 'static,
    ) -> Result<Self> {
        // SAFETY: as the caller promises.
        unsafe { Self::checked(context, raw, Owner::other(owner)) }
    }

    unsafe fn checked(context: &Context, raw: sys::CUstream, owner: Owner) -> Result<Self> {
        if raw == sys::CU_STREAM_PER_THREAD && owner.is_us() {
            return Err(Error::invalid("CU_STREAM_PER_THREAD is the driver's own on each thread: borrow it"));
        }
        context.make_current()?;
        // SAFETY: the caller gives a live stream.
        if unsafe { driver::stream_get_ctx(raw)? } != context.as_raw() {
            return Err(Error::invalid("the stream belongs to another context"));
        }
        Self::wrap(context, raw, owner, None)
    }

    #[inline]
    pub(crate) fn raw_stream(&self) -> &Arc<RawStream> {
        &self.0.stream
    }

    #[inline]
    pub(crate) fn recording(&self) -> Option<&Mutex<Recording>> {
        self.0.recording.as_ref()
    }

    /// What the features keep for the stream. It is dropped with the stream's last clone.
    #[allow(dead_code, reason = "only features use it")]
    pub(crate) fn locals(&self) -> &Locals {
        &self.0.locals
    }
}

impl Drop for Inner {
    /// The marker lets buffers that outlive the stream find out when its work is done, and let go of it.
    fn drop(&mut self) {
        if Arc::strong_count(&self.stream) > 1 {
            self.stream.context.clean_up(|| self.stream.mark());
        }
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Stream")
            .field("raw", &self.as_raw())
            .field("context", self.context())
            .finish()
    }
}
