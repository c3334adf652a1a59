use std::ffi::{CStr, c_char, c_uint};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io, ptr};

use super::{check, symbols, sys};
use crate::loader::Symbol;
use crate::{Error, Result, support};

/// NVRTC creates this file before it first installs into a folder.
const LOCK_FILE: &str = ".nvrtc_install.lock";
/// NVRTC writes this file when it has finished installing.
const VERSION_FILE: &str = ".nvrtc_headers_version";

/// Tells whether this NVRTC has bundled headers, and their size and version.
/// This wraps [`sys::nvrtcGetBundledHeadersInfo`].
#[inline]
pub fn get_bundled_headers_info() -> Result<sys::nvrtcBundledHeadersInfo> {
    let mut info = sys::nvrtcBundledHeadersInfo::default();
    // SAFETY: both pointers are to local variables.
    call(symbols::nvrtcGetBundledHeadersInfo, |log| unsafe {
        sys::nvrtcGetBundledHeadersInfo(&mut info, log)
    })?;
    Ok(info)
}

/// Writes NVRTC's bundled headers into the folder `install_path`, and creates the folder if necessary.
/// This wraps [`sys::nvrtcInstallBundledHeaders`].
///
/// # Errors
///
/// Besides NVRTC's own errors, [`Error::Rejected`] if NVRTC would write to a folder that holds a file which it
/// did not install. NVRTC could overwrite or delete that file.
#[inline]
pub fn install_bundled_headers(install_path: &CStr, flags: c_uint) -> Result<()> {
    let symbol = symbols::nvrtcInstallBundledHeaders;
    let folder = to_path(symbol.function(), install_path)?;
    let overwrites = flags & sys::NVRTC_INSTALL_HEADERS_FORCE_OVERWRITE as c_uint != 0;
    // Without that flag, NVRTC changes nothing in a finished installation.
    if overwrites || !folder.join(VERSION_FILE).exists() {
        refuse_other_files(symbol.function(), folder)?;
    }
    // SAFETY: the path is a C string, and `log` points to a local variable.
    call(symbol, |log| unsafe { sys::nvrtcInstallBundledHeaders(install_path.as_ptr(), flags, log) })
}

/// Deletes the headers that [`install_bundled_headers`] wrote into the folder `install_path`.
/// This wraps [`sys::nvrtcRemoveBundledHeaders`].
///
/// # Errors
///
/// Besides NVRTC's own errors, [`Error::Rejected`] if the folder holds a file that NVRTC did not install.
/// NVRTC would delete that file too.
#[inline]
pub fn remove_bundled_headers(install_path: &CStr) -> Result<()> {
    let symbol = symbols::nvrtcRemoveBundledHeaders;
    refuse_other_files(symbol.function(), to_path(symbol.function(), install_path)?)?;
    // SAFETY: the path is a C string, and `log` points to a local variable.
    call(symbol, |log| unsafe { sys::nvrtcRemoveBundledHeaders(install_path.as_ptr(), log) })
}

/// Makes a call that explains its failure through an `errorLog` parameter, and puts that text in the error.
#[inline]
fn call(symbol: impl Symbol, function: impl FnOnce(*mut *const c_char) -> sys::nvrtcResult) -> Result<()> {
    symbol.resolve()?;
    let mut log = ptr::null();
    // SAFETY: `log` is null, or a C string that lasts until this thread's next call of NVRTC.
    check(symbol.function(), function(&mut log))
        .map_err(|error| error.with_log(unsafe { support::owned_string(log) }.to_string_lossy()))
}

#[inline]
fn to_path<'a>(function: &'static str, path: &'a CStr) -> Result<&'a Path> {
    path.to_str().map(Path::new).map_err(|_| Error::rejected(function, "the path is not UTF-8"))
}

/// Fails if `folder` holds a file that NVRTC did not install.
///
/// NVRTC keeps no list of its files. It writes all of them between its lock file and its version file, so a file
/// with an earlier or a later modification time is someone else's.
#[inline]
fn refuse_other_files(function: &'static str, folder: &Path) -> Result<()> {
    let modified = |name: &str| fs::metadata(folder.join(name)).and_then(|file| file.modified()).ok();
    let (started, finished) = (modified(LOCK_FILE), modified(VERSION_FILE));
    let is_installed = |time: SystemTime| {
        started.is_some_and(|started| started <= time) && finished.is_none_or(|finished| time <= finished)
    };
    // NVRTC creates the missing parts of a path. After that, `missing/..` names a folder that exists.
    let has_parent_step = folder.components().any(|part| part == Component::ParentDir);
    let reason = match find_file(folder, &|time| !is_installed(time)) {
        Ok(None) => return Ok(()),
        Err(error) if error.kind() == io::ErrorKind::NotFound && !has_parent_step => return Ok(()),
        Err(error) => format!("cannot tell whether NVRTC filled {}: {error}", folder.display()),
        Ok(Some(file)) => format!(
            "NVRTC did not install {}, and could delete or overwrite it. Use a folder that holds nothing else",
            file.display()
        ),
    };
    Err(Error::rejected(function, reason))
}

/// Finds a file below `folder` whose modification time `is_wanted`. Follows no link.
#[inline]
fn find_file(folder: &Path, is_wanted: &dyn Fn(SystemTime) -> bool) -> io::Result<Option<PathBuf>> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let found = entry.metadata().and_then(|metadata| match metadata.is_dir() {
            true => find_file(&entry.path(), is_wanted),
            false => Ok(is_wanted(metadata.modified()?).then(|| entry.path())),
        });
        match found {
            Ok(None) => {}
            // Another process is removing the same installation.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            found => return found,
        }
    }
    Ok(None)
}
