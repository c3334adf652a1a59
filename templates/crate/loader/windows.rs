//! The system loader and the folder layouts of Windows.

use std::ffi::{OsStr, OsString, c_void};
use std::os::windows::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

use libloading::os::windows::{LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR, Library};

pub(super) const PATH_VARIABLE: &str = "PATH";
pub(super) const BELOW_HOME: &[&str] = &["bin/x64", "bin", "Library/bin/x64", "Library/bin"];
pub(super) const SITE_PACKAGES: &[&str] = &["Lib/site-packages"];

/// The longest path that Windows has, in UTF-16 units.
const LONGEST_PATH: u32 = 1 << 15;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetModuleFileNameW(module: isize, name: *mut u16, size: u32) -> u32;
}

pub(super) fn trusts_environment() -> bool {
    true
}

/// A DLL has no soname, so its major version is asked for once it is loaded.
pub(super) fn recorded_name(_: &Path) -> Result<Option<String>, String> {
    Ok(None)
}

pub(super) struct Handle {
    library: Library,
    path: Option<PathBuf>,
}

impl Handle {
    pub fn already_loaded(name: &str) -> Option<Self> {
        Library::open_already_loaded(name).ok().map(Self::new)
    }

    /// Leaves out the working folder, where anyone may have put a file.
    pub fn open_by_name(name: &str) -> Result<Self, String> {
        Self::open(name.as_ref(), 0)
    }

    pub fn open_path(path: &Path) -> Result<Self, String> {
        Self::open(path.as_os_str(), LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR)
    }

    fn open(file: &OsStr, flags: u32) -> Result<Self, String> {
        // SAFETY: running the library's entry point is part of using it.
        let library = unsafe { Library::load_with_flags(file, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | flags) };
        library.map(Self::new).map_err(|error| match std::error::Error::source(&error) {
            Some(cause) => cause.to_string(),
            None => error.to_string(),
        })
    }

    fn new(library: Library) -> Self {
        let raw = library.into_raw();
        let mut name = vec![0; LONGEST_PATH as usize];
        // SAFETY: the handle is live, and the buffer has the stated size.
        unsafe {
            let length = GetModuleFileNameW(raw, name.as_mut_ptr(), LONGEST_PATH);
            name.truncate(length as usize);
            Self {
                library: Library::from_raw(raw),
                path: (length > 0).then(|| OsString::from_wide(&name).into()),
            }
        }
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn symbol(&self, name: &str) -> Option<NonNull<c_void>> {
        // SAFETY: the address is only taken, not used.
        NonNull::new(unsafe { self.library.get::<*mut c_void>(name.as_bytes()) }.ok()?.as_raw_ptr())
    }
}
