//! The system loader and the folder layouts of Linux.

use std::ffi::{CStr, OsStr, c_char, c_int, c_ulong, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::{self, NonNull};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

pub(super) use super::elf::soname as recorded_name;

pub(super) const PATH_VARIABLE: &str = "LD_LIBRARY_PATH";
pub(super) const BELOW_HOME: &[&str] = &["lib64", "lib", "targets/*/lib"];
pub(super) const SITE_PACKAGES: &[&str] = &["lib/python*/site-packages"];

const RTLD_NOLOAD: c_int = 4;
const RTLD_DI_LINKMAP: c_int = 2;
const AT_SECURE: c_ulong = 23;

/// The start of the C library's `struct link_map`.
#[repr(C)]
struct LinkMap {
    address: usize,
    name: *const c_char,
}

unsafe extern "C" {
    fn dlinfo(handle: *mut c_void, request: c_int, result: *mut c_void) -> c_int;
    safe fn getauxval(kind: c_ulong) -> c_ulong;
}

/// False in a set-user-ID program, where the system loader ignores its own variables too.
pub(super) fn trusts_environment() -> bool {
    getauxval(AT_SECURE) == 0
}

pub(super) struct Handle {
    library: Library,
    path: Option<PathBuf>,
}

impl Handle {
    pub fn already_loaded(name: &str) -> Option<Self> {
        Self::open(name.as_ref(), RTLD_NOLOAD).ok()
    }

    pub fn open_by_name(name: &str) -> Result<Self, String> {
        Self::open(name.as_ref(), 0)
    }

    pub fn open_path(path: &Path) -> Result<Self, String> {
        Self::open(path.as_os_str(), 0)
    }

    /// Binds at once, so that a missing dependency is an error here and not an abort in a later call.
    fn open(file: &OsStr, flags: c_int) -> Result<Self, String> {
        // SAFETY: running the library's constructors is part of using it. `dlinfo` gets a live
        // handle, and its answer lasts as long as that does.
        unsafe {
            let library = Library::open(Some(file), RTLD_NOW | RTLD_LOCAL | flags);
            let raw = library.map_err(|error| error.to_string())?.into_raw();
            let (mut map, mut path): (*const LinkMap, _) = (ptr::null(), None);
            if dlinfo(raw, RTLD_DI_LINKMAP, (&raw mut map).cast()) == 0
                && !map.is_null()
                && !(*map).name.is_null()
            {
                path =
                    Some(Path::new(OsStr::from_bytes(CStr::from_ptr((*map).name).to_bytes())).to_path_buf());
            }
            Ok(Self { library: Library::from_raw(raw), path })
        }
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn symbol(&self, name: &str) -> Option<NonNull<c_void>> {
        // SAFETY: the address is only taken, not used.
        NonNull::new(unsafe { self.library.get::<*mut c_void>(name.as_bytes()) }.ok()?.into_raw())
    }
}
