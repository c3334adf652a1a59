use std::ffi::c_int;
use std::sync::Once;

use super::{check, stop_stats_at_exit, symbols, sys};
use crate::Result;
use crate::loader::Symbol;

/// Starts counting, for the whole process. This wraps [`sys::cuFileStatsStart`].
///
/// Counting stops when the process exits, because cuFile 1.20 would crash otherwise.
#[inline]
pub fn stats_start() -> Result<()> {
    static STOPS: Once = Once::new();
    symbols::cuFileStatsStart.resolve()?;
    // SAFETY: it touches only the library's own counters.
    check("cuFileStatsStart", unsafe { sys::cuFileStatsStart() })?;
    STOPS.call_once(stop_stats_at_exit);
    Ok(())
}

/// Chooses what is counted: 0 for nothing, 1 for totals, 2 to add histograms of sizes, and 3 to add figures for
/// each GPU. This wraps [`sys::cuFileSetStatsLevel`].
///
/// A level above 0 starts counting, as [`stats_start`] does.
#[inline]
pub fn set_stats_level(level: c_int) -> Result<()> {
    static STOPS: Once = Once::new();
    symbols::cuFileSetStatsLevel.resolve()?;
    // SAFETY: it takes only a number, and refuses a level that it does not know.
    check("cuFileSetStatsLevel", unsafe { sys::cuFileSetStatsLevel(level) })?;
    STOPS.call_once(stop_stats_at_exit);
    Ok(())
}
