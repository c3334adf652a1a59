//! The methods whose C functions take text or arrays inside a struct.

use std::ffi::{CStr, c_char};

use super::{Device, GpuInstance, Unit, VgpuType, library, start, sys};
use crate::{Error, Result, support};

/// `text` with its final zero, as a C array.
pub(super) fn text_array<const N: usize>(function: &'static str, text: &CStr) -> Result<[c_char; N]> {
    let (bytes, mut array) = (text.to_bytes(), [0; N]);
    if bytes.len() >= N {
        return Err(Error::rejected(function, format_args!("{text:?} is longer than {} bytes", N - 1)));
    }
    array.iter_mut().zip(bytes).for_each(|(slot, byte)| *slot = *byte as c_char);
    Ok(array)
}

impl Device {
    /// The number of GPUs, including those that this process may not query. Starts NVML.
    pub fn count() -> Result<u32> {
        start()?;
        library::device_get_count()
    }

    /// Every GPU that this process may query, in NVML's order. Starts NVML.
    pub fn all() -> Result<Vec<Self>> {
        let is_hidden = |error: &Error| error.code() == Some(sys::NVML_ERROR_NO_PERMISSION.0);
        (0..Self::count()?).map(Self::by_index).filter(|device| !device.as_ref().is_err_and(is_hidden)).collect()
    }

    /// Keeps the driver loaded while no process uses the GPU.
    ///
    /// Switching the mode off can invalidate the GPU's handles, so that takes the unsafe
    /// [`device_set_persistence_mode`](library::device_set_persistence_mode).
    pub fn enable_persistence_mode(&self) -> Result<()> {
        // SAFETY: only switching the mode off invalidates a handle.
        unsafe { library::device_set_persistence_mode(self.as_raw(), sys::NVML_FEATURE_ENABLED) }
    }

    /// Whether the GPU refuses new requests.
    #[doc(alias = "nvmlDeviceQueryDrainState")]
    pub fn drain_state(&self) -> Result<sys::nvmlEnableState_t> {
        // SAFETY: NVML ends the bus ids with a zero.
        unsafe { library::device_query_drain_state(&self.pci_info()?) }
    }

    /// Makes the GPU refuse or accept new requests. A process that starts later does not see a draining GPU.
    #[doc(alias = "nvmlDeviceModifyDrainState")]
    pub fn set_drain_state(&self, state: sys::nvmlEnableState_t) -> Result<()> {
        // SAFETY: NVML ends the bus ids with a zero.
        unsafe { library::device_modify_drain_state(&self.pci_info()?, state) }
    }

    /// Stores a host name in the GPU, until the GPU is reset.
    #[doc(alias = "nvmlDeviceSetHostname_v1")]
    pub fn set_hostname_v1(&self, hostname: &CStr) -> Result<()> {
        let hostname = sys::nvmlHostname_v1_t { value: text_array("nvmlDeviceSetHostname_v1", hostname)? };
        // SAFETY: the name ends with a zero.
        unsafe { library::device_set_hostname_v1(self.as_raw(), &hostname) }
    }

    /// The soft limit, the hard limit and the current use of the cgroup at the path `cgroup`, in bytes.
    #[doc(alias = "nvmlDeviceGetMemoryLimits_v1")]
    pub fn memory_limits_v1(&self, cgroup: &CStr) -> Result<(u64, u64, u64)> {
        let mut limits = sys::nvmlGetMemoryLimits_v1_t { nameSpace: cgroup.as_ptr(), ..Default::default() };
        // SAFETY: the path is a C string that outlives the call.
        unsafe { library::device_get_memory_limits_v1(self.as_raw(), &mut limits) }?;
        Ok((limits.softLimit, limits.hardLimit, limits.currentUsed))
    }

    /// Limits the bytes of the GPU's memory that the cgroup at the path `cgroup` may use.
    #[doc(alias = "nvmlDeviceSetMemoryLimits_v1")]
    pub fn set_memory_limits_v1(&self, cgroup: &CStr, soft: u64, hard: u64) -> Result<()> {
        let limits = sys::nvmlSetMemoryLimits_v1_t { nameSpace: cgroup.as_ptr(), softLimit: soft, hardLimit: hard };
        // SAFETY: the path is a C string that outlives the call.
        unsafe { library::device_set_memory_limits_v1(self.as_raw(), &limits) }
    }

    /// The places in the GPU's memory that a virtual GPU of this type can have.
    ///
    /// `mode` is `NVML_VGPU_PGPU_HETEROGENEOUS_MODE` or `NVML_VGPU_PGPU_HOMOGENEOUS_MODE`. Returns the places' ids,
    /// and the number of slots that each takes.
    #[doc(alias = "nvmlDeviceGetVgpuTypeSupportedPlacements")]
    pub fn vgpu_type_supported_placements(&self, vgpu_type: &VgpuType, mode: u32) -> Result<(Vec<u32>, u32)> {
        self.placements(vgpu_type, mode, library::device_get_vgpu_type_supported_placements)
    }

    /// Those of [`Self::vgpu_type_supported_placements`] that are free now.
    #[doc(alias = "nvmlDeviceGetVgpuTypeCreatablePlacements")]
    pub fn vgpu_type_creatable_placements(&self, vgpu_type: &VgpuType, mode: u32) -> Result<(Vec<u32>, u32)> {
        self.placements(vgpu_type, mode, library::device_get_vgpu_type_creatable_placements)
    }

    fn placements(
        &self,
        vgpu_type: &VgpuType,
        mode: u32,
        list: unsafe fn(sys::nvmlDevice_t, sys::nvmlVgpuTypeId_t, &mut sys::nvmlVgpuPlacementList_t) -> Result<()>,
    ) -> Result<(Vec<u32>, u32)> {
        // The number of instances can depend on the GPU's mode, which another process may change before the next call.
        const LEAST_ROOM: u32 = 1024;
        let count = vgpu_type.max_instances(self)?.max(LEAST_ROOM);
        let mut ids = support::filled("nvmlVgpuTypeGetMaxInstances", count, 0)?;
        let mut request = sys::nvmlVgpuPlacementList_t { count, mode, placementIds: ids.as_mut_ptr(), ..Default::default() };
        // SAFETY: `ids` has `count` elements, which is at least the largest number of instances.
        unsafe { list(self.as_raw(), vgpu_type.as_raw(), &mut request) }?;
        Ok((support::truncated(ids, request.count), request.placementSize))
    }
}

impl GpuInstance {
    /// The ids of the free places for a virtual GPU of this type, and the number of slots that each takes.
    #[doc(alias = "nvmlGpuInstanceGetVgpuTypeCreatablePlacements")]
    pub fn vgpu_type_creatable_placements(&self, vgpu_type: &VgpuType) -> Result<(Vec<u32>, u32)> {
        // SAFETY: NVML gave out the handle and the id.
        unsafe { library::gpu_instance_get_vgpu_type_creatable_placements(self.as_raw(), vgpu_type.as_raw()) }
    }
}

impl Unit {
    /// The number of units. Starts NVML.
    pub fn count() -> Result<u32> {
        start()?;
        library::unit_get_count()
    }
}

impl VgpuType {
    /// How many virtual GPUs of this type fit one GPU instance.
    #[doc(alias = "nvmlVgpuTypeGetMaxInstancesPerGpuInstance")]
    pub fn max_instances_per_gpu_instance(&self) -> Result<u32> {
        let mut request = sys::nvmlVgpuTypeMaxInstance_t { vgpuTypeId: self.as_raw(), ..Default::default() };
        // SAFETY: NVML gave out the id.
        unsafe { library::vgpu_type_get_max_instances_per_gpu_instance(&mut request) }?;
        Ok(request.maxInstancePerGI)
    }
}
