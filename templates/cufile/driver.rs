{% if "cuFileGetParameterString" in declared %}
use std::ffi::{CStr, CString};

{% endif %}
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
{% if "cuFileGetParameterString" in declared %}

    /// The value in force of one of the `CUFILE_PARAM_…` constants.
    pub fn parameter<P: Parameter>(&self, parameter: P) -> Result<P::Value> {
        parameter.get()
    }

    /// Sets one of the `CUFILE_PARAM_…` constants, over the environment and `cufile.json`.
    /// This must come before [`Driver::open`]; afterwards it fails.
    pub fn set_parameter<P: Parameter>(parameter: P, value: P::Setting<'_>) -> Result<()> {
        parameter.set(value)
    }
{% endif %}
{% if "cuFileExportPCIeTopology" in declared %}

    /// Writes the PCIe topology that cuFile found to a JSON file.
    #[inline]
    pub fn export_pcie_topology(&self, path: &CStr) -> Result<()> {
        // SAFETY: the driver is open.
        unsafe { super::export_pcie_topology(path) }
    }
{% endif %}
{% if "cuFileStatsStart" in declared %}

    /// Starts counting, for the whole process. `level` is 1 for totals, 2 to add histograms of sizes,
    /// and 3 to add figures for each GPU.
    #[inline]
    pub fn start_stats(&self, level: i32) -> Result<Stats> {
        super::set_stats_level(level)?;
        super::stats_start()?;
        stop_stats_at_exit();
        Ok(Stats(()))
    }
{% endif %}
}
{% if "cuFileStatsStart" in declared %}

/// cuFile 1.20 crashes in its own exit handler if it is still counting for a GPU. This handler is
/// registered later, so it runs first.
#[inline]
fn stop_stats_at_exit() {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    #[inline]
    extern "C" fn stop() {
        drop(super::stats_stop());
    }
    static REGISTERED: std::sync::Once = std::sync::Once::new();
    REGISTERED.call_once(|| _ = atexit(stop));
}

/// cuFile's counters, from [`Driver::start_stats`]. A process has one set, which runs until it is stopped.
#[derive(Debug)]
pub struct Stats(());

impl Stats {
    /// Counts of operations and bytes, with latencies.
    #[inline]
    pub fn level1(&self) -> Result<sys::CUfileStatsLevel1_t> {
        super::get_stats_l1()
    }

    /// Level 1 and histograms of sizes. Needs level 2 or 3.
    #[inline]
    pub fn level2(&self) -> Result<sys::CUfileStatsLevel2_t> {
        super::get_stats_l2()
    }

    /// Level 2 and figures for each GPU. Needs level 3.
    #[inline]
    pub fn level3(&self) -> Result<sys::CUfileStatsLevel3_t> {
        super::get_stats_l3()
    }

    /// Sets the counters to zero.
    #[inline]
    pub fn reset(&self) -> Result<()> {
        super::stats_reset()
    }

    /// Stops counting.
    #[inline]
    pub fn stop(self) -> Result<()> {
        super::stats_stop()
    }
}
{% endif %}
{% if "cuFileGetParameterString" in declared %}

/// The type of a `CUFILE_PARAM_…` constant, which decides the type of its value.
pub trait Parameter: sealed::Sealed {
    /// What reading gives: `usize`, `bool` or `CString`.
    type Value;
    /// What setting takes: `usize`, `bool` or `&CStr`.
    type Setting<'a>;

    /// The value in force, or the staged one if the driver is not open yet.
    fn get(self) -> Result<Self::Value>;

    /// Stages a value for when the driver opens.
    fn set(self, value: Self::Setting<'_>) -> Result<()>;
}

mod sealed {
    pub trait Sealed {}
}
{% for kind, suffix, value, setting in [
    ("SizeT", "size_t", "usize", "usize"),
    ("Bool", "bool", "bool", "bool"),
    ("String", "string", "CString", "&'a CStr"),
] %}

impl sealed::Sealed for sys::CUFile{{ kind }}ConfigParameter_t {}

impl Parameter for sys::CUFile{{ kind }}ConfigParameter_t {
    type Value = {{ value }};
    type Setting<'a> = {{ setting }};

    #[inline]
    fn get(self) -> Result<Self::Value> {
        super::get_parameter_{{ suffix }}(self)
    }

    #[inline]
    fn set(self, value: Self::Setting<'_>) -> Result<()> {
        super::set_parameter_{{ suffix }}(self, value)
    }
}
{% endfor %}
{% endif %}
