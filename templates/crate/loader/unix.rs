//! The system loader and the folder layouts of Linux.

use std::ffi::{CStr, OsStr, c_char, c_int, c_uint, c_ulong, c_void};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::ptr::{self, NonNull};
use std::{env, fs};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

pub(super) use super::elf::inspect;
pub(super) use super::fork::delay_forks;
use super::object::{Object, Request};
use super::places::listed_in;

pub(super) const PATH_VARIABLE: &str = "LD_LIBRARY_PATH";
pub(super) const BELOW_HOME: &[&str] = &["lib64", "lib", "targets/*/lib"];
pub(super) const SITE_PACKAGES: &[&str] =
    &["lib/python*/site-packages", "lib64/python*/site-packages", "lib/python*/dist-packages"];
/// A variable, and the folder below its value.
pub(super) const USER_BASE: (&str, &str) = ("HOME", ".local");
pub(super) const USER_SITE_PACKAGES: &[&str] = SITE_PACKAGES;
pub(super) const INSTALLED_SITE_PACKAGES: &[&str] = SITE_PACKAGES;
pub(super) const PYTHON_PREFIXES: &[&str] = &["/usr/local", "/usr"];

const LOADER_CACHE: &str = "/etc/ld.so.cache";
const RTLD_NOLOAD: c_int = 4;
const RTLD_DI_LINKMAP: c_int = 2;
const RTLD_DI_SERINFO: c_int = 4;
const RTLD_DI_SERINFOSIZE: c_int = 5;
const AT_SECURE: c_ulong = 23;
const AT_EXECFN: c_ulong = 31;
const WRITABLE_BY_ALL: u32 = 0o002;

/// The C library's `Dl_serpath`. The head of its `Dl_serinfo`, a size and a count, has the same layout.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct SearchEntry {
    name_or_size: usize,
    flags_or_count: c_uint,
}

/// The start of the C library's `struct link_map`.
#[repr(C)]
struct LinkMap {
    address: usize,
    name: *const c_char,
}

unsafe extern "C" {
    fn dlinfo(handle: *mut c_void, request: c_int, result: *mut c_void) -> c_int;
    fn dladdr(address: *const c_void, result: &mut [*const c_char; 4]) -> c_int;
    safe fn getauxval(kind: c_ulong) -> c_ulong;
}

/// False in a set-user-ID program, where the system loader ignores its own variables too.
pub(super) fn trusts_environment() -> bool {
    getauxval(AT_SECURE) == 0
}

pub(super) fn is_shared(folder: &Path) -> bool {
    folder.metadata().is_ok_and(|metadata| metadata.mode() & WRITABLE_BY_ALL != 0)
}

/// If `folder` has a Python, the folder above it. That Python may be a link, so its own installation follows.
pub(super) fn python_prefixes(folder: &Path) -> Vec<PathBuf> {
    let python = folder.join("python3");
    let Some(real) = fs::canonicalize(&python).ok().filter(|_| folder.is_absolute()) else {
        return Vec::new();
    };
    [python, real].iter().filter_map(|file| file.ancestors().nth(2).map(Path::to_owned)).collect()
}

/// The file that holds this code, which may be a Python module, and the program. The program is given both as
/// it was started and with links followed, because a virtual environment's `python` is a link that leads out of it.
pub(super) fn program_files() -> Vec<PathBuf> {
    let mut object = [ptr::null(); 4];
    // SAFETY: a `Dl_info` is four pointers, of which the first is the file's name. That and the kernel's
    // record of the program's name are C strings or null.
    let files = unsafe {
        dladdr(program_files as *const c_void, &mut object);
        [path_at(object[0]), path_at(getauxval(AT_EXECFN) as *const c_char), env::current_exe().ok()]
    };
    files.iter().filter_map(|file| file.clone().filter(|file| file.is_absolute())).collect()
}

/// The folders that the user or the program's author told the system loader to try.
pub(super) fn folders_before_cache() -> Option<Vec<PathBuf>> {
    let mut files: Vec<PathBuf> =
        program_files().iter().filter_map(|file| fs::canonicalize(file).ok()).collect();
    files.dedup();
    let (mut rpaths, mut runpaths) = (Vec::new(), Vec::new());
    for file in &files {
        if trusts_environment()
            && file.is_file()
            && let Ok(object) = inspect(file)
        {
            rpaths.extend(object.rpath);
            runpaths.extend(object.runpath);
        }
    }
    Some([rpaths, listed_in(PATH_VARIABLE), runpaths].concat())
}

/// The folders that the user or the author of `object` chose for its dependencies. They go before all others.
pub(super) fn explicit_folders(object: &Object) -> Vec<PathBuf> {
    [object.rpath.clone(), listed_in(PATH_VARIABLE), object.runpath.clone()].concat()
}

/// The folders that the system loader tries for a dependency of `object`, besides those of [`candidates`].
pub(super) fn folders_for(_: &Path, object: &Object, _: Request) -> Vec<PathBuf> {
    explicit_folders(object)
}

/// The files that the system loader may take for `name`, in about its order.
pub(super) fn candidates(name: &str) -> Vec<PathBuf> {
    let folders = [folders_before_cache().unwrap_or_default(), search_path()].concat();
    let mut files: Vec<PathBuf> = folders.iter().map(|folder| folder.join(name)).collect();
    // The cache ends in a table of C strings, which holds the path of each library.
    let cache = fs::read(LOADER_CACHE).unwrap_or_default();
    let ending = format!("/{name}");
    for text in cache.split(|byte| *byte == 0) {
        if text.starts_with(b"/") && text.ends_with(ending.as_bytes()) {
            files.push(OsStr::from_bytes(text).into());
        }
    }
    files.retain(|file| file.is_file());
    files
}

/// The system loader's own list, with `LD_LIBRARY_PATH` as it was when the program started.
fn search_path() -> Vec<PathBuf> {
    let mut head = SearchEntry::default();
    // SAFETY: the first request stores the size that the second needs: the head, the entries that it
    // counts, and the strings that they point to. The program's handle needs no closing.
    unsafe {
        let program = Library::this().into_raw();
        if dlinfo(program, RTLD_DI_SERINFOSIZE, (&raw mut head).cast()) != 0 {
            return Vec::new();
        }
        let mut buffer = vec![head; head.name_or_size / size_of::<SearchEntry>() + 1];
        if dlinfo(program, RTLD_DI_SERINFO, buffer.as_mut_ptr().cast()) != 0 {
            return Vec::new();
        }
        let entries = buffer.iter().skip(1).take(head.flags_or_count as usize);
        entries.filter_map(|entry| path_at(entry.name_or_size as *const c_char)).collect()
    }
}

/// # Safety
///
/// `text` is null or a C string.
unsafe fn path_at(text: *const c_char) -> Option<PathBuf> {
    // SAFETY: the caller vouches for it.
    (!text.is_null()).then(|| OsStr::from_bytes(unsafe { CStr::from_ptr(text) }.to_bytes()).into())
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
            let mut map: *const LinkMap = ptr::null();
            dlinfo(raw, RTLD_DI_LINKMAP, (&raw mut map).cast());
            let path = map.as_ref().and_then(|map| path_at(map.name));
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
