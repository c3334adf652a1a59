//! What the modules of the features share.
#![allow(dead_code, reason = "which helpers are used depends on the features")]

use std::{fmt, mem};

use crate::memory::Kind;
use crate::owner::Owner;
use crate::scope::Relaxed;
use crate::tracking::Use;
use crate::{Context, Error, ErrorKind, MemoryUsage, Result, Stream};

/// More than the memory that a library takes for its code and a handle.
pub(crate) const HANDLE_BYTES: usize = 256 << 20;

/// A library's object that works in one stream, and must outlive that work.
pub(crate) struct Handle<H: Copy> {
    pub raw: H,
    pub stream: Stream,
    owner: Owner,
    destroy: unsafe fn(&Context, H),
}

// SAFETY: these objects belong to no thread, and their users take `&mut self` for each call that changes one.
unsafe impl<H: Copy> Send for Handle<H> {}
// SAFETY: as above.
unsafe impl<H: Copy> Sync for Handle<H> {}

impl<H: Copy> Handle<H> {
    /// # Safety
    ///
    /// If `owner` is this crate, `destroy` may be called on `raw` once the stream is idle.
    pub unsafe fn new(raw: H, stream: &Stream, owner: Owner, destroy: unsafe fn(&Context, H)) -> Self {
        Self { raw, stream: stream.clone(), owner, destroy }
    }

    /// If the object is this crate's, ends it with `abort`, which need not wait, in place of `destroy`.
    pub unsafe fn abort(&mut self, abort: unsafe fn(H) -> cybind_cuda::Result<()>) {
        if self.owner.is_us() {
            self.owner = Owner::other(());
            // SAFETY: the caller does not use the object again.
            let _ = self.stream.context().clean_up(|| unsafe { abort(self.raw) });
        }
    }
}

impl<H: Copy> Drop for Handle<H> {
    fn drop(&mut self) {
        let context = self.stream.context();
        context.clean_up(|| {
            if self.stream.synchronize().is_err() {
                // What may still be in use is leaked, and so is an owner that would destroy it.
                mem::forget(mem::replace(&mut self.owner, Owner::Us));
            } else if self.owner.is_us() {
                // SAFETY: this is the last use, and the work is done.
                unsafe { (self.destroy)(context, self.raw) };
            }
        });
    }
}

impl<H: Copy + fmt::Debug> fmt::Debug for Handle<H> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?} in {:?}", self.raw, self.stream)
    }
}

impl Context {
    /// Gives the driver's error in place of a library's if a kernel has crashed, which libraries do not say.
    #[cold]
    pub(crate) fn explain(&self, error: impl Into<Error>) -> Error {
        let error: Error = error.into();
        self.memory().err().filter(|cause| cause.kind() == ErrorKind::Fault).unwrap_or(error)
    }

    /// Makes a library's object, which takes about `bytes` of the GPU's memory at most. Libraries report a lack
    /// of memory as an internal error or a missing GPU, so a failure with less than that free is called what it is.
    pub(crate) fn create<R>(
        &self,
        what: &str,
        bytes: usize,
        attempt: impl FnMut() -> Result<R>,
    ) -> Result<R> {
        let _relaxed = self.enter()?;
        self.reclaiming(attempt).map_err(|error| match self.memory() {
            Ok(MemoryUsage { free, .. }) if error.may_be_lack_of_memory() && free < bytes => {
                let message = format!("the GPU has too little memory for {what}: {free} bytes are free");
                error.reworded(ErrorKind::OutOfMemory, message)
            }
            _ => self.explain(error),
        })
    }
}

impl Stream {
    /// As [`Stream::enqueue`], for a library's call.
    pub(crate) fn call<R>(&self, uses: &[Use<'_>], work: impl FnOnce() -> Result<R>) -> Result<R> {
        // A library may allocate or load code in any call.
        let _relaxed = Relaxed::new();
        self.enqueue(uses, |_| work().map_err(|error| self.context().explain(error)))
    }
}

impl Use<'_> {
    /// Refuses memory that shares a byte with `other`. Borrows do not rule that out: two buffers can be the
    /// same global.
    pub(crate) fn check_apart(self, other: Use<'_>, both: &str) -> Result<()> {
        let end = |used: Use<'_>| used.address() + used.bytes() as u64;
        if self.address().max(other.address()) < end(self).min(end(other)) {
            return Err(Error::invalid(format!("{both} overlap")));
        }
        Ok(())
    }

    /// Refuses memory that the host can borrow, for a library that may go on using it after a failure.
    pub(crate) fn check_on_device(self, library: &str) -> Result<()> {
        if self.allocation.kind != Kind::Device {
            return Err(Error::invalid(format!("{library} takes a `Buffer`, not pinned or managed memory")));
        }
        Ok(())
    }
}
