#[cfg(declared = "cuFileGetParameterString")]
mod parameters;
#[cfg(declared = "cuFileStatsStart")]
mod stats;

#[cfg(declared = "cuFileGetParameterString")]
pub use self::parameters::Parameter;
#[cfg(declared = "cuFileStatsStart")]
pub use self::stats::Stats;
#[cfg(declared = "cuFileStatsStart")]
#[allow(unused_imports, reason = "the templates that use it are optional")]
pub(crate) use self::stats::stop_stats_at_exit;
use super::sys;
use crate::Result;
use crate::libraries::cufile::opening;

/// Proof that cuFile's driver is open.
///
/// It stays open until the process ends. Dropping a `Driver` does not close it, because that could
/// happen in an exit handler, where closing crashes, or under another thread's call.
#[derive(Debug, Clone)]
pub struct Driver(());

impl Driver {
    /// Opens the driver, unless a `Driver` of any release has already.
    ///
    /// # Errors
    ///
    /// Besides cuFile's own errors, [`Error::Rejected`](crate::Error::Rejected) where the library would
    /// hang because `/proc/modules` cannot be opened.
    #[inline]
    pub fn open() -> Result<Self> {
        opening::hold(|| matches!(super::use_count(), Ok(0)), super::driver_open)?;
        Ok(Self(()))
    }

    /// The limits and features in force.
    #[inline]
    pub fn properties(&self) -> Result<sys::CUfileDrvProps_t> {
        super::driver_get_properties()
    }

    /// Writes the PCIe topology that cuFile found to a JSON file.
    #[cfg(declared = "cuFileExportPCIeTopology")]
    #[inline]
    pub fn export_pcie_topology(&self, path: &std::ffi::CStr) -> Result<()> {
        // SAFETY: the driver is open.
        unsafe { super::export_pcie_topology(path) }
    }
}
