use std::time::Duration;
use std::{mem, ptr};

use super::{Completion, Driver, Request, sys};
use crate::libraries::cufile::transfer;
use crate::{Error, Result};

const SUBMIT: &str = "cuFileBatchIOSubmit";

/// Many reads and writes, submitted at once and awaited together. It can be used again and again.
///
/// Dropping it waits for what is in flight. If the library fails a whole submission or wait, it does not
/// say which requests it still works on, so their buffers and files are leaked rather than freed.
#[derive(Debug)]
pub struct Batch {
    capacity: u32,
    /// `None` after the library failed it; the next submission sets up another.
    handle: Option<sys::CUfileBatchHandle_t>,
    /// In the order submitted. An entry's cookie is its position, counted from 1.
    entries: Vec<Entry>,
    /// What the library was given, which it may read until the entries end.
    submitted: Vec<sys::CUfileIOParams_t>,
}

// SAFETY: a batch's handle belongs to no thread, and every use of it borrows the batch exclusively.
// `submitted` points only to what `entries` owns.
unsafe impl Send for Batch {}

#[derive(Debug)]
struct Entry {
    request: Request,
    result: Option<Result<usize>>,
}

impl Batch {
    /// Sets up a batch for up to `capacity` requests at a time. `max_batch_io_size` in
    /// [`Driver::properties`] is the limit.
    #[inline]
    pub fn new(_driver: &Driver, capacity: u32) -> Result<Self> {
        let handle = Some(super::batch_io_setup(capacity)?);
        Ok(Self { capacity, handle, entries: Vec::new(), submitted: Vec::new() })
    }

    /// Starts `requests`, which may run in any order.
    ///
    /// # Errors
    ///
    /// [`Error::Rejected`] if there are too many, or the last submission has not been awaited.
    /// A request that is wrong in itself fails only its own [`Completion`].
    ///
    /// So does one whose file the library needs to open again and cannot, as after it was unlinked. To
    /// find out, such a request runs by itself before this returns.
    #[inline]
    pub fn submit(&mut self, requests: impl IntoIterator<Item = Request>) -> Result<()> {
        if !self.entries.is_empty() {
            return Err(Error::rejected(SUBMIT, "the batch has requests already; call `wait` first"));
        }
        let requests: Vec<Request> = requests.into_iter().collect();
        if requests.len() > self.capacity as usize {
            let reason = format!("{} requests do not fit a batch of {}", requests.len(), self.capacity);
            return Err(Error::rejected(SUBMIT, reason));
        }
        let handle = match self.handle {
            Some(handle) => handle,
            None => *self.handle.insert(super::batch_io_setup(self.capacity)?),
        };
        let (mut entries, mut submitted) = (Vec::new(), Vec::new());
        for request in requests {
            entries.push(match request.checked_offset(SUBMIT) {
                Err(result) => Entry { request, result: Some(result) },
                Ok(offset) if !request.file.can_be_reopened() => self.run_alone(handle, request, offset)?,
                Ok(offset) => {
                    submitted.push(parameters(&request, offset, entries.len() + 1));
                    Entry { request, result: None }
                }
            });
        }
        (self.entries, self.submitted) = (entries, submitted);
        if self.submitted.is_empty() {
            return Ok(());
        }
        // SAFETY: `self` keeps the files, buffers and parameters until each entry has its event, or leaks them.
        unsafe { super::batch_io_submit(handle, &mut self.submitted, 0) }.inspect_err(|_| self.abandon())
    }

    /// Whether every request has ended, so that [`wait`](Self::wait) would return at once.
    #[inline]
    pub fn is_done(&mut self) -> Result<bool> {
        self.collect(0, Duration::ZERO)?;
        Ok(self.in_flight() == 0)
    }

    /// Waits for every request, and returns their completions in the order submitted.
    #[inline]
    pub fn wait(&mut self) -> Result<Vec<Completion>> {
        self.collect_all()?;
        let ended = self.entries.drain(..).filter_map(|entry| Some(entry.request.complete(entry.result?)));
        Ok(ended.collect())
    }

    /// Runs a request that the library may refuse, which would fail all those submitted with it.
    #[inline]
    fn run_alone(
        &mut self,
        handle: sys::CUfileBatchHandle_t,
        request: Request,
        offset: i64,
    ) -> Result<Entry> {
        self.submitted = vec![parameters(&request, offset, 1)];
        // SAFETY: as in `submit`. If its only entry is refused, the library is working on nothing.
        if let Err(error) = unsafe { super::batch_io_submit(handle, &mut self.submitted, 0) } {
            return Ok(Entry { request, result: Some(Err(transfer::cannot_reopen(SUBMIT, &error))) });
        }
        self.entries.push(Entry { request, result: None });
        self.collect_all()?;
        Ok(self.entries.remove(0))
    }

    #[inline]
    fn collect_all(&mut self) -> Result<()> {
        while self.in_flight() > 0 {
            self.collect(self.in_flight() as u32, Duration::from_secs(1))?;
        }
        Ok(())
    }

    #[inline]
    fn in_flight(&self) -> usize {
        self.entries.iter().filter(|entry| entry.result.is_none()).count()
    }

    #[inline]
    fn collect(&mut self, at_least: u32, timeout: Duration) -> Result<()> {
        let mut events = vec![sys::CUfileIOEvents_t::default(); self.in_flight()];
        let Some(handle) = self.handle.filter(|_| !events.is_empty()) else { return Ok(()) };
        // SAFETY: the handle is live, and `self` is borrowed exclusively.
        unsafe { super::batch_io_get_status(handle, at_least, &mut events, Some(timeout)) }
            .and_then(|events| events.iter().try_for_each(|event| self.record(event)))
            .inspect_err(|_| self.abandon())
    }

    #[inline]
    fn record(&mut self, event: &sys::CUfileIOEvents_t) -> Result<()> {
        let Some(entry) = self.entries.get_mut(event.cookie.addr().wrapping_sub(1)) else {
            return Err(Error::rejected(SUBMIT, "the library reported an entry that was not submitted"));
        };
        let returned = event.ret as isize;
        let ended_as = || Error::rejected(SUBMIT, format!("a request ended as {:?}", event.status));
        let result = match event.status {
            sys::CUFILE_WAITING | sys::CUFILE_PENDING => return Ok(()),
            sys::CUFILE_COMPLETE => transfer::outcome(SUBMIT, entry.request.size, returned),
            sys::CUFILE_FAILED if returned < 0 => transfer::outcome(SUBMIT, entry.request.size, returned),
            sys::CUFILE_FAILED | sys::CUFILE_INVALID | sys::CUFILE_CANCELED => Err(ended_as()),
            // After a timeout, the transfer may still be running.
            _ => return Err(ended_as()),
        };
        entry.result.get_or_insert(result);
        Ok(())
    }

    /// Leaks all that the library may still use.
    #[inline]
    fn abandon(&mut self) {
        self.handle = None;
        mem::forget(mem::take(&mut self.submitted));
        self.entries.drain(..).filter(|entry| entry.result.is_none()).for_each(mem::forget);
    }
}

#[inline]
fn parameters(request: &Request, file_offset: i64, cookie: usize) -> sys::CUfileIOParams_t {
    let mut parameters = sys::CUfileIOParams_t {
        mode: sys::CUFILE_BATCH,
        fh: request.file.as_raw(),
        opcode: request.opcode,
        cookie: ptr::without_provenance_mut(cookie),
        ..Default::default()
    };
    parameters.u.batch.devPtr_base = request.base;
    parameters.u.batch.devPtr_offset = request.buffer_offset;
    parameters.u.batch.file_offset = file_offset;
    parameters.u.batch.size = request.size;
    parameters
}

impl Drop for Batch {
    #[inline]
    fn drop(&mut self) {
        // A failed wait abandons the handle.
        let _ = self.wait();
        if let Some(handle) = self.handle {
            // SAFETY: nothing is in flight.
            let _ = unsafe { super::batch_io_destroy(handle) };
        }
    }
}
