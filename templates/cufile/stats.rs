use std::ffi::c_int;
use std::sync::Once;

use super::super::{
    Driver, get_stats_l1, get_stats_l2, get_stats_l3, get_stats_level, set_stats_level, stats_reset,
    stats_start, stats_stop, sys,
};
use crate::Result;

impl Driver {
    /// Starts counting, for the whole process. `level` is 1 for totals, 2 to add histograms of sizes,
    /// and 3 to add figures for each GPU.
    #[inline]
    pub fn start_stats(&self, level: i32) -> Result<Stats> {
        static STOPS: Once = Once::new();
        set_stats_level(level)?;
        stats_start()?;
        // A project's own spec may give those two functions generated wrappers, which do not do this.
        STOPS.call_once(stop_stats_at_exit);
        Ok(Stats(()))
    }
}

/// cuFile 1.20 crashes in its own exit handlers if it is still counting for a GPU.
///
/// Exit handlers run in the reverse order of their registration, and cuFile registers its own as they are first
/// needed. So each function that can start counting calls this once, after the library's call.
#[inline]
pub(crate) fn stop_stats_at_exit() {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> c_int;
    }
    extern "C" fn stop() {
        // Stopping when nothing is counted would only add a line to cuFile's log.
        if get_stats_level().is_ok_and(|level| level > 0) {
            let _ = stats_stop();
        }
    }
    atexit(stop);
}

/// cuFile's counters, from [`Driver::start_stats`]. A process has one set, which runs until it is stopped.
#[derive(Debug)]
pub struct Stats(());

impl Stats {
    /// Counts of operations and bytes, with latencies.
    #[inline]
    pub fn level1(&self) -> Result<sys::CUfileStatsLevel1_t> {
        get_stats_l1()
    }

    /// Level 1 and histograms of sizes. Needs level 2 or 3.
    #[inline]
    pub fn level2(&self) -> Result<sys::CUfileStatsLevel2_t> {
        get_stats_l2()
    }

    /// Level 2 and figures for each GPU. Needs level 3.
    #[inline]
    pub fn level3(&self) -> Result<sys::CUfileStatsLevel3_t> {
        get_stats_l3()
    }

    /// Sets the counters to zero.
    #[inline]
    pub fn reset(&self) -> Result<()> {
        stats_reset()
    }

    /// Stops counting.
    #[inline]
    pub fn stop(self) -> Result<()> {
        stats_stop()
    }
}
