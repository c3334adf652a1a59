//! The metrics of GPU performance monitoring, which NVML computes from two samples.

use super::fields::check_entry;
use super::{Device, GpmSample, library, sys};
use crate::{Error, Result, support};

impl GpmSample {
    /// Reads the counters of `device` now.
    #[doc(alias = "nvmlGpmSampleGet")]
    pub fn take(device: &Device) -> Result<Self> {
        let sample = Self::allocate(device)?;
        // SAFETY: both handles are live, and nothing else has the sample.
        unsafe { library::gpm_sample_get(device.as_raw(), sample.as_raw()) }?;
        Ok(sample)
    }

    /// Reads the counters of one MIG partition of `device` now.
    #[doc(alias = "nvmlGpmMigSampleGet")]
    pub fn take_of_gpu_instance(device: &Device, gpu_instance_id: u32) -> Result<Self> {
        let sample = Self::allocate(device)?;
        // SAFETY: both handles are live, and nothing else has the sample.
        unsafe { library::gpm_mig_sample_get(device.as_raw(), gpu_instance_id, sample.as_raw()) }?;
        Ok(sample)
    }

    fn allocate(device: &Device) -> Result<Self> {
        // SAFETY: the sample is new. The callers drop it unless they fill it from `device`.
        Ok(unsafe { Self::from_raw(library::gpm_sample_alloc()?, device) })
    }

    /// Computes metrics for the time from this sample to a `later` one. Each metric has a result of its own.
    ///
    /// The samples should be more than 100 ms apart, because the GPU refreshes its counters that often.
    #[doc(alias = "nvmlGpmMetricsGet")]
    pub fn metrics(&self, later: &Self, ids: &[sys::nvmlGpmMetricId_t]) -> Result<Vec<Result<f64>>> {
        const FUNCTION: &str = "nvmlGpmMetricsGet";
        if self.parent() != later.parent() {
            return Err(Error::rejected(FUNCTION, "the two samples are of different GPUs"));
        }
        let mut entries = Vec::with_capacity(ids.len());
        for id in ids {
            support::within(FUNCTION, "a metric's id", id.0, 1..=i64::from(sys::NVML_GPM_METRIC_MAX.0) - 1)?;
            entries.push(sys::nvmlGpmMetric_t { metricId: id.0 as u32, ..Default::default() });
        }
        let mut request = sys::nvmlGpmMetricsGet_t { sample1: self.as_raw(), sample2: later.as_raw(), ..Default::default() };
        request.set_metrics(&entries)?;
        // SAFETY: both samples have been taken, and `set_metrics` has checked the count.
        unsafe { library::gpm_metrics_get(&mut request) }?;
        Ok(request.metrics().iter().map(|metric| check_entry(FUNCTION, metric.nvmlReturn).map(|()| metric.value)).collect())
    }
}
