use std::ptr;
use std::time::Duration;

use super::{check, symbols, sys};
use crate::Result;
use crate::loader::Symbol;

/// Waits until `at_least` entries of a batch have ended or `timeout` has passed, and returns the events
/// that it stored at the front of `events`.
///
/// Events come in any order, each once. `ret` holds a negative number if the entry failed.
/// This wraps [`sys::cuFileBatchIOGetStatus`]. [`Batch`](super::Batch) needs no `unsafe`.
///
/// # Safety
///
/// `batch` is set up and not destroyed, and no other thread uses it during the call.
#[inline]
pub unsafe fn batch_io_get_status(
    batch: sys::CUfileBatchHandle_t,
    at_least: u32,
    events: &mut [sys::CUfileIOEvents_t],
    timeout: Option<Duration>,
) -> Result<&[sys::CUfileIOEvents_t]> {
    symbols::cuFileBatchIOGetStatus.resolve()?;
    let mut count = u32::try_from(events.len()).unwrap_or(u32::MAX);
    // A `struct timespec`. The library adds it to the clock, so it must leave room for that.
    let mut timespec =
        timeout.map(|timeout| [timeout.as_secs().min(i32::MAX as u64) as i64, timeout.subsec_nanos().into()]);
    let timeout = timespec.as_mut().map_or(ptr::null_mut(), |timespec| timespec.as_mut_ptr().cast());
    // SAFETY: the caller vouches for the batch, and `events` has room for `count`.
    let status =
        unsafe { sys::cuFileBatchIOGetStatus(batch, at_least, &mut count, events.as_mut_ptr(), timeout) };
    check("cuFileBatchIOGetStatus", status)?;
    Ok(&events[..events.len().min(count as usize)])
}
