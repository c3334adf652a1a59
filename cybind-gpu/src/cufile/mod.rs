//! Reads and writes between files and buffers, with cuFile. Needs the feature `cufile`, and Linux.
//!
//! ```no_run
//! use cybind_gpu::cufile::{Batch, File, Request};
//!
//! let gpu = cybind_gpu::Context::new(0)?;
//! let stream = gpu.stream()?;
//! let file = File::open("weights.bin")?;
//! let mut weights = stream.zeros::<f32>(2048)?;
//!
//! // Blocking.
//! file.read_exact_at(&mut weights, 0)?;
//!
//! // Many at once.
//! let (left, right) = weights.split_at_mut(1024)?;
//! let requests = [Request::read(&file, left, 0), Request::read(&file, right, 1 << 20)];
//! for bytes in Batch::new(&gpu, 16)?.run(requests)? {
//!     assert_eq!(bytes?, 4096);
//! }
//!
//! // In a stream's order.
//! let transfer = file.read_async(&stream, &mut weights, 0)?;
//! assert_eq!(transfer.wait()?, 8192);
//! # Ok::<(), cybind_gpu::Error>(())
//! ```
//!
//! Offsets and counts are in bytes. Every transfer comes after the work that was already started on its
//! memory, which must be a [`Buffer`](crate::Buffer) or a slice of one. A read that is short because
//! the file ends leaves the rest of the memory as it was. Where the system has no GPUDirect Storage, cuFile
//! goes through the host's memory; only that has been run.

mod batch;
mod registered;
mod transfer;

use std::ffi::c_void;
use std::fs;
use std::io::{self, Seek, SeekFrom};
use std::path::Path;

use bytemuck::Pod;

pub use self::batch::{Batch, Request};
pub use self::transfer::Transfer;
use crate::scope::Relaxed;
use crate::tracking::{Claim, Mode};
use crate::{Error, ErrorKind, Result, Slice, SliceMut};
use cybind_cuda::cufile::{self, Driver, RegisteredFile, sys};

/// An open file that is registered with cuFile. Clones are the same file, and threads can use it at once.
///
/// It converts from the bindings' [`RegisteredFile`], which is how it shares a handle from elsewhere.
#[derive(Debug, Clone)]
pub struct File(RegisteredFile);

impl File {
    /// Opens a file for reading.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path.as_ref(), |path| Self::new(fs::File::open(path)?))
    }

    /// Makes a file, or empties one, for writing and reading. If cuFile refuses the file, nothing is changed.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path.as_ref(), |path| match fs::File::create_new(path) {
            Ok(new) => Self::new(new).inspect_err(|_| drop(fs::remove_file(path))),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                let existing =
                    fs::File::options().read(true).write(true).create(true).truncate(false).open(path)?;
                let registered = Self::new(existing)?;
                // A block device cannot be emptied.
                if registered.file().metadata()?.is_file() {
                    registered.file().set_len(0)?;
                }
                Ok(registered)
            }
            Err(error) => Err(error.into()),
        })
    }

    fn open_with(path: &Path, open: impl FnOnce(&Path) -> Result<Self>) -> Result<Self> {
        open(path).map_err(|error| error.during(format_args!("opening {}", path.display())))
    }

    /// Registers a file that is open already. Before CUDA 12.2, cuFile takes only one with `O_DIRECT`.
    pub fn new(file: fs::File) -> Result<Self> {
        let _relaxed = Relaxed::new();
        Ok(Self(RegisteredFile::new(&Driver::open()?, file)?))
    }

    /// The file itself, for its length or to sync it.
    pub fn file(&self) -> &fs::File {
        self.0.file()
    }

    /// Reads from `offset` into `to`, and waits. It gives the number of bytes, which is short at the end of
    /// the file. The rest of `to` then stays as it was.
    pub fn read_at<'a, T: Pod>(&self, to: impl Into<SliceMut<'a, T>>, offset: u64) -> Result<usize> {
        Request::read(self, to, offset).run()
    }

    /// Fills all of `to` from `offset`, and waits. It is an error if the file ends first.
    pub fn read_exact_at<'a, T: Pod>(&self, to: impl Into<SliceMut<'a, T>>, offset: u64) -> Result<()> {
        Request::read(self, to, offset).run_whole()
    }

    /// Writes `from` at `offset`, and waits. It gives the number of bytes, which is short if the disk fills up.
    pub fn write_at<'a, T: Pod>(&self, from: impl Into<Slice<'a, T>>, offset: u64) -> Result<usize> {
        Request::write(self, from, offset).run()
    }

    /// Writes all of `from` at `offset`, and waits. It is an error if only a part is written.
    pub fn write_all_at<'a, T: Pod>(&self, from: impl Into<Slice<'a, T>>, offset: u64) -> Result<()> {
        Request::write(self, from, offset).run_whole()
    }

    /// cuFile's handle, which stays this value's.
    pub fn as_raw(&self) -> sys::CUfileHandle_t {
        self.0.as_raw()
    }

    fn len(&self) -> io::Result<u64> {
        let mut file = self.file();
        let metadata = file.metadata()?;
        if metadata.is_file() {
            return Ok(metadata.len());
        }
        // The metadata of a block device has no length.
        let position = file.stream_position()?;
        let len = file.seek(SeekFrom::End(0))?;
        file.seek(SeekFrom::Start(position))?;
        Ok(len)
    }
}

impl From<RegisteredFile> for File {
    fn from(file: RegisteredFile) -> Self {
        Self(file)
    }
}

impl Request<'_> {
    fn run(&self) -> Result<usize> {
        self.memory.check_on_device("cuFile")?;
        self.memory.check_writable()?;
        let _claim = Claim::new(&[self.memory]);
        self.memory.allocation.wait_on_host(self.memory.access)?;
        let context = &self.memory.allocation.context;
        let _relaxed = context.enter()?;
        // SAFETY: the memory is claimed, and its earlier work is done.
        context.reclaiming(|| unsafe { self.transfer() }).map_err(|error| context.explain(error))
    }

    /// # Safety
    ///
    /// No work that conflicts with the transfer may be pending or start. The memory's context must be current.
    unsafe fn transfer(&self) -> Result<usize> {
        if !self.is_within_any_file() {
            let (bytes, offset) = (self.memory.bytes(), self.offset);
            return Err(Error::invalid(format!("{bytes} bytes at offset {offset} lie beyond any file")));
        }
        let (raw, pointer, bytes) = (self.file.as_raw(), self.pointer(), self.bytes_to_ask_for()?);
        // SAFETY: the file and the memory are borrowed for the whole of the call.
        unsafe {
            match bytes {
                0 => Ok(0),
                _ if self.is_read() => {
                    check_read(cufile::read(raw, pointer, bytes, self.offset as i64, 0)?, bytes)
                }
                _ => Ok(cufile::write(raw, pointer, bytes, self.offset as i64, 0)?),
            }
        }
    }

    fn run_whole(&self) -> Result<()> {
        let (done, bytes, offset) = (self.run()?, self.memory.bytes(), self.offset);
        if done == bytes {
            return Ok(());
        }
        let what = if self.is_read() { "the file has only" } else { "there was room for only" };
        Err(Error::new(ErrorKind::Io, format!("{what} {done} of the {bytes} bytes at offset {offset}")))
    }

    /// How many bytes to ask for now. After a short read, cuFile would fill the rest of the memory with
    /// whatever its staging buffer held.
    fn bytes_to_ask_for(&self) -> Result<usize> {
        let bytes = self.memory.bytes();
        // A request beyond any file keeps its size, so that it is refused.
        if !self.is_read() || !self.is_within_any_file() {
            return Ok(bytes);
        }
        Ok(bytes.min(self.file.len()?.saturating_sub(self.offset) as usize))
    }

    fn is_within_any_file(&self) -> bool {
        self.offset.checked_add(self.memory.bytes() as u64).is_some_and(|end| i64::try_from(end).is_ok())
    }

    fn is_read(&self) -> bool {
        self.memory.access.mode == Mode::Write
    }

    fn pointer(&self) -> *mut c_void {
        self.memory.address() as *mut c_void
    }

    /// # Safety
    ///
    /// The memory has `bytes` or more. It is kept, and no other work conflicts with it, until the transfer ends.
    unsafe fn to_raw(&self, bytes: usize) -> cufile::Request {
        let (file, pointer) = (&self.file.0, self.pointer());
        // SAFETY: as the caller promises.
        unsafe {
            match self.is_read() {
                true => cufile::Request::read_raw(file, pointer, bytes, self.offset, 0),
                false => cufile::Request::write_raw(file, pointer, bytes, self.offset, 0),
            }
        }
    }
}

/// Refuses a read that gave less than the bytes that the file had, because cuFile may have overwritten the rest.
fn check_read(count: usize, in_file: usize) -> Result<usize> {
    if count == in_file {
        return Ok(count);
    }
    let message = format!(
        "cuFile read only {count} of the {in_file} bytes that the file had, and may have overwritten the rest \
         of those in the buffer. Was the file truncated meanwhile?"
    );
    Err(Error::new(ErrorKind::Io, message))
}
