//! The system loader and the folder layouts of Windows.

use std::env;
use std::ffi::{OsStr, OsString, c_void};
use std::os::windows::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

use libloading::os::windows::{LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR, Library};

use super::object::{Defect, Object, Request};
use super::places::listed_in;
use super::{patterns, pe};

pub(super) const PATH_VARIABLE: &str = "PATH";
pub(super) const BELOW_HOME: &[&str] =
    &["bin/x64", "bin/arm64", "bin", "Library/bin/x64", "Library/bin/arm64", "Library/bin"];
pub(super) const SITE_PACKAGES: &[&str] = &["Lib/site-packages"];
/// A variable, and the folder below its value.
pub(super) const USER_BASE: (&str, &str) = ("APPDATA", "Python");
pub(super) const USER_SITE_PACKAGES: &[&str] = &["Python*/site-packages"];
/// The second is where the Microsoft Store's Python keeps what pip installs.
pub(super) const INSTALLED_SITE_PACKAGES: &[&str] =
    &["Lib/site-packages", "LocalCache/local-packages/Python*/site-packages"];
/// Those of python.org's installer and its install manager, of the Microsoft Store, of uv and of pyenv-win.
pub(super) const PYTHON_PREFIXES: &[&str] = &[
    "%LOCALAPPDATA%/Programs/Python/Python*",
    "%LOCALAPPDATA%/Python/pythoncore-*",
    "%ProgramFiles%/Python*",
    "%LOCALAPPDATA%/Packages/PythonSoftwareFoundation.Python.*",
    "%APPDATA%/uv/python/*",
    "%USERPROFILE%/.pyenv/pyenv-win/versions/*",
];

/// Finds a module by an address in it, and leaves its count of users alone.
const BY_ADDRESS: u32 = 0x4 | 0x2;
/// The longest path that Windows has, in UTF-16 units.
const LONGEST_PATH: u32 = 1 << 15;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetModuleFileNameW(module: isize, name: *mut u16, size: u32) -> u32;
    fn GetSystemDirectoryW(name: *mut u16, size: u32) -> u32;
    fn GetModuleHandleExW(flags: u32, address: *const c_void, module: &mut isize) -> i32;
}

pub(super) fn trusts_environment() -> bool {
    true
}

/// Windows has no `fork`.
pub(super) struct ForkDelay;

pub(super) fn delay_forks() -> ForkDelay {
    ForkDelay
}

/// What the system's own files need is left to the system.
pub(super) fn inspect(path: &Path) -> Result<Object, Defect> {
    let object = pe::inspect(path)?;
    let folders = path.parent().zip(system_folder());
    let is_systems = folders.is_some_and(|(own, system)| own.as_os_str().eq_ignore_ascii_case(system));
    Ok(if is_systems { Object::default() } else { object })
}

/// Any user may create folders in a drive's root.
pub(super) fn is_shared(folder: &Path) -> bool {
    folder.parent().is_none()
}

/// The installation of the Python in `folder`, if there is one. A virtual environment has its Python in `Scripts`.
pub(super) fn python_prefixes(folder: &Path) -> Vec<PathBuf> {
    if !folder.is_absolute() || !folder.join("python.exe").exists() {
        return Vec::new();
    }
    vec![folder.parent().filter(|parent| parent.join("pyvenv.cfg").is_file()).unwrap_or(folder).to_owned()]
}

/// The file that holds this code, which may be a Python module, and the program.
pub(super) fn program_files() -> Vec<PathBuf> {
    let mut module = 0;
    // SAFETY: the address is only looked up. A failure leaves 0, which stands for the program.
    unsafe { GetModuleHandleExW(BY_ADDRESS, program_files as *const c_void, &mut module) };
    module_path(module).into_iter().chain(env::current_exe()).collect()
}

/// The system loader has no cache: it tries only `System32` and the folders that the program chose.
pub(super) fn folders_before_cache() -> Option<Vec<PathBuf>> {
    None
}

/// `PATH` lists every toolkit that was ever installed, so it is no sign of a choice.
pub(super) fn explicit_folders(_: &Object) -> Vec<PathBuf> {
    Vec::new()
}

/// The folders that the system loader tries for a dependency of the file at `path`, besides those of [`candidates`].
pub(super) fn folders_for(path: &Path, _: &Object, request: Request) -> Vec<PathBuf> {
    match request {
        Request::Link => Vec::from_iter(path.parent().map(Path::to_owned)),
        Request::ByName => listed_in(PATH_VARIABLE),
    }
}

/// The files that the system loader may take for `name`, in its order. It does not tell the folders that were added.
pub(super) fn candidates(name: &str) -> Vec<PathBuf> {
    let program = env::current_exe().ok();
    let mut files = Vec::new();
    for folder in [program.as_deref().and_then(Path::parent), system_folder().as_deref()] {
        files.extend(folder.map(|folder| patterns::expand(folder, name.as_ref())).unwrap_or_default());
    }
    files
}

fn system_folder() -> Option<PathBuf> {
    let mut name = [0; 260];
    // SAFETY: the buffer has the stated size.
    let length = unsafe { GetSystemDirectoryW(name.as_mut_ptr(), name.len() as u32) };
    Some(OsString::from_wide(name.get(..length as usize).filter(|name| !name.is_empty())?).into())
}

fn module_path(module: isize) -> Option<PathBuf> {
    let mut name = vec![0; LONGEST_PATH as usize];
    // SAFETY: the buffer has the stated size.
    let length = unsafe { GetModuleFileNameW(module, name.as_mut_ptr(), LONGEST_PATH) };
    (length > 0).then(|| OsString::from_wide(&name[..length as usize]).into())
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
        // The system wants a full path, with no forward slashes.
        let path = std::path::absolute(path).map_err(|error| error.to_string())?;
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
        // SAFETY: the handle came from a `Library`.
        Self { library: unsafe { Library::from_raw(raw) }, path: module_path(raw) }
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn symbol(&self, name: &str) -> Option<NonNull<c_void>> {
        // SAFETY: the address is only taken, not used.
        NonNull::new(unsafe { self.library.get::<*mut c_void>(name.as_bytes()) }.ok()?.as_raw_ptr())
    }
}
