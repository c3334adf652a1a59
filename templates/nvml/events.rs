//! Waiting for the events of GPUs and of the system.

use std::ffi::CStr;
use std::time::Duration;

use super::devices::text_array;
use super::{Device, EventSet, library, start, sys};
use crate::{Result, support};

/// Something that happened on a GPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The GPU, if NVML names one.
    pub device: Option<Device>,
    /// One of the `nvmlEventType…` bits.
    pub event_type: u64,
    /// The number of the Xid error, for an event of that type.
    pub data: u64,
    /// The MIG partition to which the event belongs, if any.
    pub gpu_instance_id: Option<u32>,
    /// The compute instance to which the event belongs, if any.
    pub compute_instance_id: Option<u32>,
}

/// Rounds up, so that a short wait still waits.
fn milliseconds(timeout: Duration) -> u32 {
    timeout.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(u32::MAX)
}

/// Whether a wait ended with an event, and not with its timeout.
fn arrived<T>(waited: Result<T>) -> Result<Option<T>> {
    match waited {
        Err(error) if error.code() == Some(sys::NVML_ERROR_TIMEOUT.0) => Ok(None),
        waited => waited.map(Some),
    }
}

impl EventSet {
    /// Waits for the next event. Returns `None` if none came in time, or if a signal ended the wait early.
    #[doc(alias = "nvmlEventSetWait")]
    pub fn wait(&mut self, timeout: Duration) -> Result<Option<Event>> {
        // SAFETY: the set is live, and no other thread uses it.
        let event = arrived(unsafe { library::event_set_wait(self.as_raw(), milliseconds(timeout)) })?;
        let id = |id: u32| (id != u32::MAX).then_some(id);
        Ok(event.map(|event| Event {
            // SAFETY: NVML gave out the handle, and stays started.
            device: (!event.device.is_null()).then(|| unsafe { Device::from_raw(event.device) }),
            event_type: event.eventType,
            data: event.eventData,
            gpu_instance_id: id(event.gpuInstanceId),
            compute_instance_id: id(event.computeInstanceId),
        }))
    }

    /// Adds the operational events of the GPU with this UUID, which [`Self::wait_v3`] delivers.
    #[doc(alias = "nvmlEventSetRegisterGpuOperationalEvents_v1")]
    pub fn register_gpu_operational_events_v1(&mut self, uuid: &CStr, min_log_level: u32, min_severity: u32) -> Result<()> {
        let uuid = text_array("nvmlEventSetRegisterGpuOperationalEvents_v1", uuid)?;
        let config = sys::nvmlGpuOperationalEventConfig_v1_t { uuid, minLogLevel: min_log_level, minSeverity: min_severity };
        // SAFETY: the set is live, and the UUID ends with a zero.
        unsafe { library::event_set_register_gpu_operational_events_v1(self.as_raw(), &config) }
    }
}

/// The events of the whole system, such as a GPU being bound to the driver, for which a thread can wait.
///
/// It owns a `nvmlSystemEventSet_t`. Dropping it calls `nvmlSystemEventSetFree`, and ignores any error.
// NVML passes this handle inside structs, so the type cannot be generated.
#[derive(Debug)]
pub struct SystemEventSet(sys::nvmlSystemEventSet_t);

// SAFETY: NVML is thread-safe.
unsafe impl Send for SystemEventSet {}

impl SystemEventSet {
    /// Makes a set with no events. Starts NVML.
    #[doc(alias = "nvmlSystemEventSetCreate")]
    pub fn new() -> Result<Self> {
        start()?;
        Ok(Self(library::system_event_set_create()?.set))
    }

    /// Adds the events whose `nvmlSystemEventType…` bits are in `event_types`.
    #[doc(alias = "nvmlSystemRegisterEvents")]
    pub fn register_events(&mut self, event_types: u64) -> Result<()> {
        let request = sys::nvmlSystemRegisterEventRequest_t { eventTypes: event_types, set: self.0, ..Default::default() };
        // SAFETY: the set is live.
        unsafe { library::system_register_events(&request) }
    }

    /// Waits for events, and returns up to 64 of them. The list is empty if none came in time.
    #[doc(alias = "nvmlSystemEventSetWait")]
    pub fn wait(&mut self, timeout: Duration) -> Result<Vec<sys::nvmlSystemEventData_v1_t>> {
        let mut events = vec![sys::nvmlSystemEventData_v1_t::default(); 64];
        let mut request = sys::nvmlSystemEventSetWaitRequest_t { timeoutms: milliseconds(timeout), set: self.0, ..Default::default() };
        request.set_data(&mut events)?;
        // SAFETY: the set is live, and the request has the address and the length of `events`.
        let waited = arrived(unsafe { library::system_event_set_wait(&mut request) })?;
        Ok(support::truncated(events, waited.map_or(0, |()| request.numEvent)))
    }

    /// The handle, for the functions that are no methods. It is valid until this value is dropped.
    pub fn as_raw(&self) -> sys::nvmlSystemEventSet_t {
        self.0
    }

    /// Gives up the handle without destroying it.
    pub fn into_raw(self) -> sys::nvmlSystemEventSet_t {
        std::mem::ManuallyDrop::new(self).0
    }

    /// Takes over a handle, which is destroyed when the result is dropped.
    ///
    /// # Safety
    ///
    /// `raw` is a live handle, nothing else uses or destroys it from now on, and NVML stays started.
    pub unsafe fn from_raw(raw: sys::nvmlSystemEventSet_t) -> Self {
        Self(raw)
    }
}

impl Drop for SystemEventSet {
    fn drop(&mut self) {
        let request = sys::nvmlSystemEventSetFreeRequest_t { set: self.0, ..Default::default() };
        // SAFETY: this is the last use of the set.
        let _ = unsafe { library::system_event_set_free(&request) };
    }
}
