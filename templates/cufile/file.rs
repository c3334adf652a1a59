#[cfg(declared = "cuFileReadv")]
mod vectored;

use std::ffi::{CString, c_char, c_int};
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use super::{Driver, sys};
use crate::Result;
use crate::libraries::cufile::transfer::file_offset;

const F_GETFL: c_int = 3;
const O_ACCMODE: c_int = 3;
const O_RDONLY: c_int = 0;
const O_WRONLY: c_int = 1;
const R_OK: c_int = 4;
const W_OK: c_int = 2;

unsafe extern "C" {
    fn fcntl(descriptor: c_int, command: c_int, ...) -> c_int;
    fn euidaccess(path: *const c_char, access: c_int) -> c_int;
}

/// An open file that is registered with cuFile.
///
/// Clones share the registration, and so does each [`Request`](super::Request). The last to be dropped
/// deregisters the file and closes it. [`FileExt`] adds `read_exact_at` and `write_all_at`.
#[derive(Debug, Clone)]
pub struct RegisteredFile(Arc<Registration>);

#[derive(Debug)]
struct Registration {
    handle: sys::CUfileHandle_t,
    file: File,
}

// SAFETY: cuFile lets any threads use a handle at once, and only the last owner deregisters it.
unsafe impl Send for Registration {}
// SAFETY: as above.
unsafe impl Sync for Registration {}

impl RegisteredFile {
    /// Registers `file`. Open it with `O_DIRECT` for transfers that bypass the page cache.
    #[inline]
    pub fn new(_driver: &Driver, file: File) -> Result<Self> {
        let mut description =
            sys::CUfileDescr_t { type_: sys::CU_FILE_HANDLE_TYPE_OPAQUE_FD, ..Default::default() };
        description.handle.fd = file.as_raw_fd();
        // SAFETY: `Registration` keeps the file open until it has deregistered the handle.
        let handle = unsafe { super::handle_register(&description)? };
        Ok(Self(Arc::new(Registration { handle, file })))
    }

    /// The file itself, for its metadata or to sync it.
    #[inline]
    pub fn file(&self) -> &File {
        &self.0.file
    }

    /// The handle, for [`read`](super::read()) and [`write`](super::write()) on device memory.
    /// It is valid as long as `self`.
    #[inline]
    pub fn as_raw(&self) -> sys::CUfileHandle_t {
        self.0.handle
    }

    /// Reads from `offset` into `buffer` and returns the count, which is short at the end of the file.
    #[inline]
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        let offset = file_offset("cuFileRead", offset, buffer.len())?;
        // SAFETY: the handle and the slice are borrowed for the whole of this blocking call.
        unsafe { super::read(self.as_raw(), buffer.as_mut_ptr().cast(), buffer.len(), offset, 0) }
    }

    /// Writes `buffer` at `offset` and returns the count, which can be short.
    #[inline]
    pub fn write_at(&self, buffer: &[u8], offset: u64) -> Result<usize> {
        let offset = file_offset("cuFileWrite", offset, buffer.len())?;
        // SAFETY: the handle and the slice are borrowed for the whole of this blocking call.
        unsafe { super::write(self.as_raw(), buffer.as_ptr().cast(), buffer.len(), offset, 0) }
    }

    /// Whether the file was opened for a transfer in this direction.
    #[inline]
    pub(super) fn allows(&self, opcode: sys::CUfileOpcode_t) -> bool {
        // SAFETY: this command takes no argument and changes nothing.
        let mode = unsafe { fcntl(self.file().as_raw_fd(), F_GETFL) } & O_ACCMODE;
        mode != if opcode == sys::CUFILE_READ { O_WRONLY } else { O_RDONLY }
    }

    /// Whether its path still gives the same access. For a batch or a list of buffers, the library may
    /// open that path to get a descriptor with other flags.
    #[inline]
    pub(super) fn can_be_reopened(&self) -> bool {
        let access = [(sys::CUFILE_READ, R_OK), (sys::CUFILE_WRITE, W_OK)];
        let access = access.iter().filter(|(opcode, _)| self.allows(*opcode)).map(|(_, bit)| bit).sum();
        let path = fs::read_link(format!("/proc/self/fd/{}", self.file().as_raw_fd()));
        let path = path.ok().and_then(|path| CString::new(path.into_os_string().into_vec()).ok());
        // SAFETY: the string ends in a zero. Opening the file instead would drop the process's locks on it.
        path.is_some_and(|path| unsafe { euidaccess(path.as_ptr(), access) } == 0)
    }
}

impl FileExt for RegisteredFile {
    #[inline]
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        Ok(Self::read_at(self, buffer, offset)?)
    }

    #[inline]
    fn write_at(&self, buffer: &[u8], offset: u64) -> io::Result<usize> {
        Ok(Self::write_at(self, buffer, offset)?)
    }
}

impl Drop for Registration {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: every transfer borrows or shares the registration, so none is in flight.
        let _ = unsafe { super::handle_deregister(self.handle) };
    }
}
