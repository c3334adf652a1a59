//! The conventions by which cuFile's transfers report a byte count or a failure.

use std::io;

use super::{STATUS, opening};
use crate::loader::Symbol;
use crate::{Error, Result};

/// cuFile's own codes lie above this, and the system's below.
const CODE_BASE: i32 = 5000;

/// After one call with more buffers, cuFile 1.20 hangs when the process exits.
const MOST_BUFFERS: usize = 32;

/// Makes a blocking call that transfers at most `size` bytes.
#[inline]
pub(crate) fn run(symbol: impl Symbol, size: usize, call: impl FnOnce() -> isize) -> Result<usize> {
    symbol.resolve()?;
    opening::ensure_possible(symbol)?;
    let returned = call();
    if let Some(count) = usize::try_from(returned).ok().filter(|count| *count <= size) {
        return Ok(count);
    }
    let errno = io::Error::last_os_error().raw_os_error().unwrap_or(0);
    if returned == -1 {
        Err(failure(symbol.function(), errno))
    } else {
        outcome(symbol.function(), size, returned)
    }
}

/// The same for a list of buffers from `file_offset` on. `call` gets those that are not empty, in parts
/// that the library can take, each with its offset. `batch_size` asks for the library's setting.
#[inline]
pub(crate) fn run_vectored<T: Copy>(
    symbol: impl Symbol,
    buffers: &[T],
    length: impl Fn(&T) -> usize,
    file_offset: i64,
    batch_size: impl FnOnce() -> Result<usize>,
    call: impl Fn(&[T], i64) -> isize,
) -> Result<usize> {
    let filled: Vec<T> = buffers.iter().copied().filter(|buffer| length(buffer) > 0).collect();
    if filled.is_empty() {
        return run(symbol, 0, || 0);
    }
    let mut total = 0;
    for part in filled.chunks(batch_size().unwrap_or(MOST_BUFFERS).clamp(1, MOST_BUFFERS)) {
        let size = part.iter().map(&length).fold(0, usize::saturating_add);
        let count = run(symbol, size, || call(part, file_offset.saturating_add_unsigned(total as u64)))?;
        total += count;
        if count < size {
            break;
        }
    }
    Ok(total)
}

/// Explains `error`, which the library gave for a file that it could not open by its path.
#[inline]
pub(crate) fn cannot_reopen(function: &'static str, error: &Error) -> Error {
    let reason = format!(
        "the file is unlinked (deleted), has no path or has lost its permissions, and cuFile must open it \
         again by its path. Keep the path, or use `read_at` and `write_at`. The library said: {error}"
    );
    Error::rejected(function, reason)
}

/// Decodes a result with no `errno` beside it: a count, or a negated code of either kind.
#[inline]
pub(crate) fn outcome(function: &'static str, size: usize, returned: isize) -> Result<usize> {
    match usize::try_from(returned) {
        Ok(count) if count <= size => Ok(count),
        Ok(count) => Err(Error::rejected(function, format!("it reported {count} bytes of {size}"))),
        // This is not EPERM: the cause was in the `errno` of one of the library's threads.
        Err(_) if returned == -1 => Err(failure(function, 0)),
        Err(_) => Err(failure(function, i32::try_from(returned).unwrap_or(i32::MIN))),
    }
}

#[cold]
#[inline]
fn failure(function: &'static str, code: i32) -> Error {
    match code.saturating_abs() {
        0 => Error::Os { function, source: io::Error::other("an I/O error; cufile.log may have the cause") },
        code if code > CODE_BASE => STATUS.error(function, code, None),
        code => Error::Os { function, source: io::Error::from_raw_os_error(code) },
    }
}

/// `offset` as an `off_t`, if the `size` bytes from there all have one.
#[inline]
pub(crate) fn file_offset(function: &'static str, offset: u64, size: usize) -> Result<i64> {
    match offset.checked_add(size as u64).map(i64::try_from) {
        Some(Ok(_)) => Ok(offset as i64),
        _ => Err(Error::rejected(function, format!("{size} bytes at offset {offset} lie beyond any file"))),
    }
}
