use super::{check, symbols, sys};
use crate::Result;
use crate::libraries::cufile::opening;
use crate::loader::Symbol;

/// Opens cuFile's driver, or adds one to its count of users. This wraps [`sys::cuFileDriverOpen`].
///
/// # Errors
///
/// The same as [`Driver::open`](super::Driver::open).
#[inline]
pub fn driver_open() -> Result<()> {
    symbols::cuFileDriverOpen.resolve()?;
    opening::ensure_possible(symbols::cuFileDriverOpen)?;
    // SAFETY: it takes no argument, and the driver may be open already.
    check("cuFileDriverOpen", unsafe { sys::cuFileDriverOpen() })?;
    // Opening starts the statistics if a parameter or cufile.json asks for them.
    #[cfg(declared = "cuFileStatsStart")]
    {
        static STOPS: std::sync::Once = std::sync::Once::new();
        STOPS.call_once(super::stop_stats_at_exit);
    }
    Ok(())
}
