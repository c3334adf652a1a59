use std::{mem, ptr};

use super::super::super::driver::sys::{CU_EVENT_DISABLE_TIMING, CUevent, CUstream};
use super::super::super::driver::{
    event_create, event_destroy, event_query, event_record, event_synchronize, stream_create, stream_destroy,
};
use super::super::{Completion, Request, read_async, stream_deregister, stream_register, sys, write_async};
use crate::Result;
use crate::libraries::cufile::transfer;

/// A read or write that runs in the order of a CUDA stream. Needs the feature `driver`.
///
/// The library reads the size and offsets, and writes the result, only when the stream gets there, so
/// this keeps them at fixed addresses however it is moved. Dropping it waits for the transfer. If the
/// stream fails first, the buffer and the file are leaked rather than freed.
#[derive(Debug)]
pub struct AsyncTransfer(State);

#[derive(Debug)]
enum State {
    /// The request never reached the library.
    Settled(Completion),
    Queued(Queued),
}

#[derive(Debug)]
struct Queued {
    function: &'static str,
    /// Follows the transfer in its stream.
    event: CUevent,
    /// A leaked box, which the library uses until the event.
    slots: *mut Slots,
    /// `None` once the transfer has been awaited.
    request: Option<Request>,
    /// The stream that [`AsyncTransfer::start`] made for this transfer.
    own_stream: Option<RegisteredStream>,
}

/// cuFile leaks memory on each transfer in a stream that is not registered.
#[derive(Debug)]
struct RegisteredStream(CUstream);

// SAFETY: any thread may query, await and destroy an event, whichever context is current there, and
// nothing else on the host points to `slots`.
unsafe impl Send for Queued {}

struct Slots {
    size: usize,
    file_offset: i64,
    buffer_offset: i64,
    returned: isize,
}

impl AsyncTransfer {
    /// Queues `request` on the legacy default stream of this thread's current CUDA context.
    #[inline]
    pub fn start(request: Request) -> Result<Self> {
        // The legacy stream belongs to the whole process, so it is not ours to register. The transfer runs in a
        // blocking stream of its own, which CUDA keeps in order with the legacy stream.
        let stream = RegisteredStream::new()?;
        // SAFETY: the stream is new, and the transfer keeps it.
        unsafe { Self::queue(request, stream.0, Some(stream)) }
    }

    /// Queues `request` on `stream`. Register the stream first with [`stream_register`], or cuFile leaks
    /// some host memory on each transfer.
    ///
    /// # Safety
    ///
    /// `stream` must belong to the current context, and must not be capturing. The stream and the context
    /// must live until the transfer is awaited or dropped.
    #[inline]
    pub unsafe fn start_on(request: Request, stream: CUstream) -> Result<Self> {
        // SAFETY: the caller vouches for the stream.
        unsafe { Self::queue(request, stream, None) }
    }

    #[inline]
    unsafe fn queue(
        request: Request,
        stream: CUstream,
        own_stream: Option<RegisteredStream>,
    ) -> Result<Self> {
        let reads = request.opcode == sys::CUFILE_READ;
        let function = if reads { "cuFileReadAsync" } else { "cuFileWriteAsync" };
        let file_offset = match request.checked_offset(function) {
            Ok(offset) => offset,
            Err(result) => return Ok(Self(State::Settled(request.complete(result)))),
        };
        let event = event_create(CU_EVENT_DISABLE_TIMING.0 as u32)?;
        let slots =
            Slots { size: request.size, file_offset, buffer_offset: request.buffer_offset, returned: 0 };
        let slots = Box::into_raw(Box::new(slots));
        let queue = if reads { read_async } else { write_async };
        // SAFETY: the caller vouches for the stream. The rest is kept until the event, or leaked.
        let (queued, recorded) = unsafe {
            // An event on each side of the transfer gives it a place in the legacy stream's order.
            let ordered_in = if own_stream.is_some() { ptr::null_mut() } else { stream };
            let ordered = if own_stream.is_some() { event_record(event, ordered_in) } else { Ok(()) };
            let queued = ordered.and_then(|()| {
                queue(
                    request.file.as_raw(),
                    request.base,
                    &raw mut (*slots).size,
                    &raw mut (*slots).file_offset,
                    &raw mut (*slots).buffer_offset,
                    &raw mut (*slots).returned,
                    stream,
                )
            });
            // Even a call that failed may have queued part of its work.
            (queued, event_record(event, ordered_in))
        };
        let mut transfer = Queued { function, event, slots, request: Some(request), own_stream };
        if recorded.is_err() {
            mem::forget((transfer.request.take(), transfer.own_stream.take()));
        }
        queued.and(recorded).map(|()| Self(State::Queued(transfer)))
    }

    /// Whether the transfer has ended, so that [`wait`](Self::wait) would return at once.
    #[inline]
    pub fn is_done(&self) -> Result<bool> {
        match &self.0 {
            State::Settled(_) => Ok(true),
            // SAFETY: the event lives as long as `self`.
            State::Queued(queued) => unsafe { event_query(queued.event) },
        }
    }

    /// Waits until the stream has run the transfer.
    ///
    /// # Errors
    ///
    /// Only if the stream failed. A failed transfer is in the [`Completion`].
    #[inline]
    pub fn wait(self) -> Result<Completion> {
        match self.0 {
            State::Settled(completion) => Ok(completion),
            State::Queued(mut queued) => queued.finish().expect("only `wait` and `drop` finish a transfer"),
        }
    }
}

impl Queued {
    /// Waits and takes the request back, the first time that it is called.
    #[inline]
    fn finish(&mut self) -> Option<Result<Completion>> {
        let request = self.request.take()?;
        // SAFETY: the event lives as long as `self`.
        if let Err(error) = unsafe { event_synchronize(self.event) } {
            mem::forget((request, self.own_stream.take()));
            return Some(Err(error));
        }
        // SAFETY: the stream is past the transfer, so the box is ours again.
        let slots = unsafe { Box::from_raw(self.slots) };
        let result = transfer::outcome(self.function, request.size, slots.returned);
        Some(Ok(request.complete(result)))
    }
}

impl Drop for Queued {
    #[inline]
    fn drop(&mut self) {
        self.finish();
        // SAFETY: nothing uses the event after this.
        let _ = unsafe { event_destroy(self.event) };
    }
}

impl RegisteredStream {
    #[inline]
    fn new() -> Result<Self> {
        let stream = Self(stream_create(0)?);
        // SAFETY: flags of 0 promise nothing, and dropping the stream deregisters it.
        unsafe { stream_register(stream.0, 0)? };
        Ok(stream)
    }
}

impl Drop for RegisteredStream {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the stream's one transfer has ended, and nothing else has its handle.
        let _ = unsafe { (stream_deregister(self.0), stream_destroy(self.0)) };
    }
}
