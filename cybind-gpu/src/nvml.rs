//! What `nvidia-smi` shows, from NVML. Needs the feature `nvml`, and no context.
//!
//! ```no_run
//! use cybind_gpu::nvml::Device;
//!
//! for device in Device::all()? {
//!     println!("{}: {} °C, {} bytes used", device.name()?, device.temperature()?, device.memory()?.used);
//! }
//! # Ok::<(), cybind_gpu::Error>(())
//! ```
//!
//! A reading that a GPU does not have is an error of the kind [`Unavailable`](crate::ErrorKind::Unavailable).

use std::ffi::CString;

use cybind_cuda::nvml::{self, sys};

use crate::{Error, Result};

/// A GPU, as NVML sees it. It is `Copy`, `Send` and `Sync`.
///
/// NVML ignores `CUDA_VISIBLE_DEVICES` and has its own order, so its indices are not CUDA's.
/// [`Device::from_cuda`] finds the same GPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Device(nvml::Device);

/// A GPU's memory in bytes, counting all processes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Memory {
    /// What processes have allocated.
    pub used: u64,
    /// What is left for them.
    pub free: u64,
    /// What the driver and the firmware keep.
    pub reserved: u64,
    /// All that is installed.
    pub total: u64,
}

/// How busy a GPU was in NVML's last sample, which is at most a second long.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Load {
    /// The share of the time in which a kernel ran.
    pub gpu_percent: u32,
    /// The share of the time in which memory was read or written.
    pub memory_percent: u32,
}

/// The parts of a GPU that have a clock of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Clock {
    /// The graphics engine.
    Graphics,
    /// The multiprocessors, which run kernels.
    Sm,
    /// The memory.
    Memory,
    /// The video encoder and decoder.
    Video,
}

/// A process that uses a GPU.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Process {
    /// Its id. In a container, this may be the id that the host has for it.
    pub pid: u32,
    /// Its program, if the caller may see that.
    pub name: Option<String>,
    /// What it uses the GPU for.
    pub kind: ProcessKind,
    /// The bytes of the GPU's memory that it holds. Windows does not tell in WDDM mode.
    pub memory: Option<u64>,
}

/// What a [`Process`] uses a GPU for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ProcessKind {
    /// CUDA or OpenCL.
    Compute,
    /// Drawing.
    Graphics,
    /// Both.
    ComputeAndGraphics,
}

/// The display driver's version, such as "580.82.07".
pub fn driver_version() -> Result<String> {
    start()?;
    Ok(text(nvml::system_get_driver_version()?))
}

/// `nvml::Device` starts NVML and keeps it started, so that no handle can go stale.
fn start() -> Result<()> {
    Ok(nvml::Device::count().map(drop)?)
}

fn text(string: CString) -> String {
    string.to_string_lossy().into_owned()
}

impl Clock {
    fn as_raw(self) -> sys::nvmlClockType_t {
        match self {
            Self::Graphics => sys::NVML_CLOCK_GRAPHICS,
            Self::Sm => sys::NVML_CLOCK_SM,
            Self::Memory => sys::NVML_CLOCK_MEM,
            Self::Video => sys::NVML_CLOCK_VIDEO,
        }
    }
}

impl Device {
    /// Every GPU that this process may query, in NVML's order.
    pub fn all() -> Result<Vec<Self>> {
        Ok(nvml::Device::all()?.into_iter().map(Self).collect())
    }

    /// The GPU with this index in NVML's order, which is that of `nvidia-smi`.
    pub fn new(index: usize) -> Result<Self> {
        let count = nvml::Device::count()?;
        match u32::try_from(index) {
            Ok(index) if index < count => Ok(Self(nvml::Device::by_index(index)?)),
            _ => Err(Error::invalid(format!("there is no GPU {index}: NVML has {count}"))),
        }
    }

    /// The GPU that CUDA knows as `device`. For a MIG instance, it is the whole GPU.
    pub fn from_cuda(device: crate::Device) -> Result<Self> {
        let bus_id: CString = CString::new(device.pci_bus_id()?).unwrap_or_default();
        Ok(Self(nvml::Device::by_pci_bus_id(&bus_id)?))
    }

    /// Its index in NVML's order.
    pub fn index(self) -> Result<usize> {
        Ok(self.0.index()? as usize)
    }

    /// The product's name, such as "NVIDIA H100 80GB HBM3".
    pub fn name(self) -> Result<String> {
        Ok(text(self.0.name()?))
    }

    /// Its unique id, in the form that `CUDA_VISIBLE_DEVICES` takes: "GPU-" and a UUID.
    pub fn uuid(self) -> Result<String> {
        Ok(text(self.0.uuid()?))
    }

    /// Its place on the bus, such as "00000000:1B:00.0".
    pub fn pci_bus_id(self) -> Result<String> {
        Ok(text(self.0.pci_info()?.bus_id()))
    }

    /// How much of its memory is in use.
    pub fn memory(self) -> Result<Memory> {
        let sys::nvmlMemory_v2_t { used, free, reserved, total, .. } = self.0.memory_info_v2()?;
        Ok(Memory { used, free, reserved, total })
    }

    /// How busy it is.
    pub fn load(self) -> Result<Load> {
        let rates: sys::nvmlUtilization_t = self.0.utilization_rates()?;
        Ok(Load { gpu_percent: rates.gpu, memory_percent: rates.memory })
    }

    /// The chip's temperature, in degrees Celsius.
    pub fn temperature(self) -> Result<i32> {
        #[allow(deprecated, reason = "its successor needs CUDA 12.8")]
        Ok(self.0.temperature(sys::NVML_TEMPERATURE_GPU)?.cast_signed())
    }

    /// What the board draws, in watts.
    pub fn power(self) -> Result<f64> {
        Ok(f64::from(self.0.power_usage()?) / 1e3)
    }

    /// The most that the board is allowed to draw, in watts.
    pub fn power_limit(self) -> Result<f64> {
        Ok(f64::from(self.0.enforced_power_limit()?) / 1e3)
    }

    /// How fast a clock runs now, in megahertz.
    pub fn clock(self, clock: Clock) -> Result<u32> {
        Ok(self.0.clock_info(clock.as_raw())?)
    }

    /// How fast a clock can run, in megahertz.
    pub fn max_clock(self, clock: Clock) -> Result<u32> {
        Ok(self.0.max_clock_info(clock.as_raw())?)
    }

    /// The processes that use it, by rising id.
    pub fn processes(self) -> Result<Vec<Process>> {
        let (compute, graphics) = (self.0.compute_running_processes()?, self.0.graphics_running_processes()?);
        let mut processes: Vec<Process> = Vec::new();
        processes.extend(compute.iter().map(|entry| Process::new(entry, ProcessKind::Compute)));
        for entry in &graphics {
            match processes
                .iter_mut()
                .find(|known| known.pid == entry.pid && known.kind == ProcessKind::Compute)
            {
                Some(known) => known.kind = ProcessKind::ComputeAndGraphics,
                None => processes.push(Process::new(entry, ProcessKind::Graphics)),
            }
        }
        processes.sort_by_key(|process| process.pid);
        Ok(processes)
    }

    /// NVML's handle, which is valid until the process ends.
    pub fn as_raw(self) -> sys::nvmlDevice_t {
        self.0.as_raw()
    }

    /// Takes a handle from elsewhere. Nobody owns one, and from now on NVML stays initialised.
    ///
    /// # Safety
    ///
    /// `raw` is a device that NVML gave since it was last shut down. If it is a MIG instance, that outlives
    /// the result and its copies.
    pub unsafe fn from_raw(raw: sys::nvmlDevice_t) -> Result<Self> {
        start()?;
        // SAFETY: the caller's promise.
        Ok(Self(unsafe { nvml::Device::from_raw(raw) }))
    }
}

/// Gives the type that has every query and setting of NVML.
impl From<Device> for nvml::Device {
    fn from(device: Device) -> Self {
        device.0
    }
}

impl Process {
    fn new(entry: &sys::nvmlProcessInfo_t, kind: ProcessKind) -> Self {
        Self {
            pid: entry.pid,
            name: nvml::system_get_process_name(entry.pid).ok().map(text),
            kind,
            memory: Some(entry.usedGpuMemory).filter(|bytes| *bytes != sys::NVML_VALUE_NOT_AVAILABLE as u64),
        }
    }
}
