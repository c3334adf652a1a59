// Every public module of a library includes this file. `LIBRARY` is the provider of that module's functions.

/// The version that the loaded library reports. Loads it if need be.
#[inline]
pub fn loaded_version() -> Result<crate::Version> {
    LIBRARY.version()
}

/// The file that the library was loaded from. Loads it if need be.
#[inline]
pub fn loaded_path() -> Result<std::path::PathBuf> {
    LIBRARY.path()
}

/// Loads the library from the file at `path`, in place of any search or environment variable.
/// All releases that have the same file name then use it, and so do libraries that load it by name.
///
/// # Errors
///
/// If the file is unusable, or another copy of the library is in the process already.
///
/// # Safety
///
/// The file is a build of this library. Loading it runs its code.
#[inline]
pub unsafe fn load_from(path: impl AsRef<std::path::Path>) -> Result<()> {
    unsafe { LIBRARY.load_from(path.as_ref()) }
}
