//! Many transfers at once.

use std::fmt;
use std::mem::{self, ManuallyDrop};

use bytemuck::Pod;
use cybind_cuda::cufile::{self, Driver};

use super::{File, check_read};
use crate::library::HANDLE_BYTES;
use crate::tracking::{Claim, Use};
use crate::{Context, Error, Result, Slice, SliceMut};

/// One read or write of a [`Batch`]. It borrows its memory, so two reads cannot land in the same place:
///
/// ```compile_fail,E0499
/// # use cybind_gpu::{Buffer, cufile::{Batch, File, Request}};
/// fn twice(batch: &mut Batch, file: &File, mut to: Buffer<u8>) {
///     let _ = batch.run([Request::read(file, &mut to, 0), Request::read(file, &mut to, 4096)]);
/// }
/// ```
#[must_use = "nothing is transferred until a batch runs it"]
pub struct Request<'a> {
    pub(super) file: &'a File,
    pub(super) memory: Use<'a>,
    pub(super) offset: u64,
}

impl<'a> Request<'a> {
    /// A read from `offset` in the file into `to`.
    pub fn read<'m: 'a, T: Pod>(file: &'a File, to: impl Into<SliceMut<'m, T>>, offset: u64) -> Self {
        Self { file, memory: to.into().write(), offset }
    }

    /// A write of `from` at `offset` in the file.
    pub fn write<'m: 'a, T: Pod>(file: &'a File, from: impl Into<Slice<'m, T>>, offset: u64) -> Self {
        Self { file, memory: from.into().read(), offset }
    }
}

impl fmt::Debug for Request<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if self.is_read() { "Read" } else { "Write" };
        formatter
            .debug_struct(name)
            .field("bytes", &self.memory.bytes())
            .field("offset", &self.offset)
            .finish()
    }
}

/// Runs many reads and writes at once, on the buffers of one GPU. Keep it: it is slow to set up.
#[derive(Debug)]
pub struct Batch {
    /// Never has work in flight between calls.
    batch: ManuallyDrop<cufile::Batch>,
    depth: usize,
    context: Context,
}

impl Batch {
    /// A batch that has up to `depth` requests in flight. cuFile allows 128, unless its settings say otherwise.
    pub fn new(context: &Context, depth: usize) -> Result<Self> {
        let Ok(capacity @ 1..) = u32::try_from(depth) else {
            return Err(Error::invalid(format!("a batch cannot have a depth of {depth}")));
        };
        let batch = context
            .create("a batch", HANDLE_BYTES, || Ok(cufile::Batch::new(&Driver::open()?, capacity)?))
            .map_err(|error| error.during(format_args!("setting up a batch of depth {depth}")))?;
        Ok(Self { batch: ManuallyDrop::new(batch), depth, context: context.clone() })
    }

    /// Runs any number of requests, in any order, and waits for them all. It gives each one's count of bytes
    /// or its error, in the order of `requests`. A read is short at the end of its file.
    pub fn run<'a>(&mut self, requests: impl IntoIterator<Item = Request<'a>>) -> Result<Vec<Result<usize>>> {
        let requests: Vec<Request<'a>> = requests.into_iter().collect();
        for request in &requests {
            request.memory.check_on_device("cuFile")?;
            request.memory.check_writable()?;
            if request.memory.allocation.context != self.context {
                return Err(Error::invalid("a buffer belongs to another GPU or context than the batch"));
            }
        }
        let uses = Vec::from_iter(requests.iter().map(|request| request.memory));
        let _claim = Claim::new(&uses);
        uses.iter().try_for_each(|used| used.allocation.wait_on_host(used.access))?;
        let _relaxed = self.context.enter()?;
        let mut results = Vec::with_capacity(requests.len());
        for part in requests.chunks(self.depth) {
            // SAFETY: the memory is claimed, and its earlier work is done.
            results.extend(unsafe { self.run_at_once(part)? });
        }

        // cuFile allocates staging memory as it goes.
        let lacked_memory = |result: &Result<usize>| result.as_ref().is_err_and(Error::may_be_lack_of_memory);
        if results.iter().any(lacked_memory) {
            self.context.reclaim()?;
            for (request, result) in requests.iter().zip(&mut results).filter(|(_, it)| lacked_memory(it)) {
                // SAFETY: as above.
                *result = unsafe { request.transfer() };
            }
        }
        Ok(results.into_iter().map(|result| result.map_err(|error| self.context.explain(error))).collect())
    }

    /// # Safety
    ///
    /// No work that conflicts with the requests may be pending or start.
    unsafe fn run_at_once(&mut self, requests: &[Request<'_>]) -> Result<Vec<Result<usize>>> {
        let sizes: Vec<usize> = requests.iter().map(Request::bytes_to_ask_for).collect::<Result<_>>()?;
        // SAFETY: the memory is borrowed until the wait has ended. If that fails, it is leaked.
        let raw = requests.iter().zip(sizes).map(|(request, bytes)| unsafe { request.to_raw(bytes) });
        let ended = self.batch.submit(raw).and_then(|()| self.batch.wait()).map_err(|error| {
            requests.iter().for_each(|request| mem::forget(request.memory.allocation.clone()));
            self.context.explain(error)
        })?;
        let results = requests.iter().zip(ended).map(|(request, ended)| {
            let count = ended.result?;
            if request.is_read() { check_read(count, ended.requested) } else { Ok(count) }
        });
        Ok(results.collect())
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        // SAFETY: this is the last use. cuFile frees the batch's device memory.
        self.context.clean_up(|| unsafe { ManuallyDrop::drop(&mut self.batch) });
    }
}
