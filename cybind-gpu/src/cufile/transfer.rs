//! Transfers in the order of a stream.

use bytemuck::Pod;
use cybind_cuda::cufile::AsyncTransfer;

use super::{File, Request, check_read};
use crate::{Result, Slice, SliceMut, Stream};

/// A read or a write that a stream runs in its turn. Dropping it waits for that.
///
/// It borrows nothing. Later work on the buffer comes after it, whether or not it is waited for.
#[derive(Debug)]
#[must_use = "only `wait` tells whether the transfer failed or was short"]
pub struct Transfer {
    /// `None` only while `self` is consumed.
    transfer: Option<AsyncTransfer>,
    is_read: bool,
    /// Keeps the registered stream lent until the transfer has ended.
    stream: Stream,
}

impl File {
    /// Makes `stream` read from `offset` into `to`. Needs CUDA 12.2. If the file ends first, the rest
    /// of `to` stays as it was.
    ///
    /// A read that reaches past the file's present end waits for the stream, whose earlier writes may extend the
    /// file. Without GPUDirect Storage, cuFile may make any transfer wait for the stream.
    pub fn read_async<'a, T: Pod>(
        &self,
        stream: &Stream,
        to: impl Into<SliceMut<'a, T>>,
        offset: u64,
    ) -> Result<Transfer> {
        Transfer::start(stream, &Request::read(self, to, offset))
    }

    /// Makes `stream` write `from` at `offset`. See [`File::read_async`].
    pub fn write_async<'a, T: Pod>(
        &self,
        stream: &Stream,
        from: impl Into<Slice<'a, T>>,
        offset: u64,
    ) -> Result<Transfer> {
        Transfer::start(stream, &Request::write(self, from, offset))
    }
}

impl Transfer {
    fn start(stream: &Stream, request: &Request<'_>) -> Result<Self> {
        request.memory.check_on_device("cuFile")?;
        let context = stream.context();
        let _relaxed = context.enter()?;
        let start = || {
            if request.bytes_to_ask_for()? < request.memory.bytes() {
                stream.synchronize()?;
            }
            let bytes = request.bytes_to_ask_for()?;
            // SAFETY: the memory outlives the work that it is noted for, and the result keeps the stream.
            let transfer = stream
                .in_registered(|raw| unsafe { Ok(AsyncTransfer::start_on(request.to_raw(bytes), raw)?) })?;
            Ok(Self { transfer: Some(transfer), is_read: request.is_read(), stream: stream.clone() })
        };
        let started: Result<Self> = stream.enqueue_unlocked(&[request.memory], start)?;
        started.map_err(|error| context.explain(error))
    }

    /// Whether it has ended, without waiting.
    pub fn is_done(&self) -> Result<bool> {
        let _relaxed = self.stream.context().enter()?;
        Ok(self.transfer.as_ref().map_or(Ok(true), AsyncTransfer::is_done)?)
    }

    /// Waits, and gives the number of bytes transferred. A read is short at the end of the file.
    pub fn wait(mut self) -> Result<usize> {
        let _relaxed = self.stream.context().enter()?;
        let ended = self.transfer.take().expect("only `wait` and `drop` take the transfer").wait()?;
        let count = ended.result?;
        if self.is_read { check_read(count, ended.requested) } else { Ok(count) }
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        self.stream.context().clean_up(|| drop(self.transfer.take()));
    }
}
