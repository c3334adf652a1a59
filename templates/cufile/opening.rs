//! Opening cuFile's driver, of which a process has one whichever releases it uses.

use std::ffi::{c_char, c_int, c_void};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use super::loading::LIBCUFILE_SO_0;
use crate::loader::Symbol;
use crate::{Error, Result, Version};

/// From this version on, opening loops for ever if it cannot read the list of kernel modules.
const FIRST_THAT_SPINS: Version = Version::new(1, 16, 0);

static CAN_OPEN: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    fn fopen64(path: *const c_char, mode: *const c_char) -> *mut c_void;
    fn fclose(stream: *mut c_void) -> c_int;
}

/// Fails where `symbol`, which opens the driver if it is not open, would never return.
#[inline]
pub(crate) fn ensure_possible(symbol: impl Symbol) -> Result<()> {
    if CAN_OPEN.load(Ordering::Relaxed) { Ok(()) } else { examine(symbol) }
}

#[cold]
#[inline]
fn examine(symbol: impl Symbol) -> Result<()> {
    symbol.resolve()?;
    if let Err(cause) = open_module_list()
        && !LIBCUFILE_SO_0.version().is_ok_and(|version| version < FIRST_THAT_SPINS)
    {
        let reason = format!(
            "this libcufile would hang while opening its driver, because /proc/modules cannot be opened: \
             {cause}. Use a kernel or sandbox that has the file, or preload an `fopen64` that opens \
             /dev/null in its place"
        );
        return Err(Error::rejected(symbol.function(), reason));
    }
    CAN_OPEN.store(true, Ordering::Relaxed);
    Ok(())
}

/// Uses the same C function as the library, so that a preloaded stand-in counts for both.
#[inline]
fn open_module_list() -> io::Result<()> {
    // SAFETY: both strings end in a zero.
    let stream = unsafe { fopen64(c"/proc/modules".as_ptr(), c"r".as_ptr()) };
    if stream.is_null() {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the stream is open, and ours.
    unsafe { fclose(stream) };
    Ok(())
}

/// Opens the driver once for all the `Driver`s of all releases. It opens the driver again if `is_closed` finds
/// that `unsafe` code has closed it.
#[inline]
pub(crate) fn hold(is_closed: impl FnOnce() -> bool, open: impl FnOnce() -> Result<()>) -> Result<()> {
    static HELD: Mutex<bool> = Mutex::new(false);
    let mut held = HELD.lock().unwrap_or_else(PoisonError::into_inner);
    if !*held || is_closed() {
        open()?;
        *held = true;
    }
    Ok(())
}
