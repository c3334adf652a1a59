//! The crate's one error type.

use std::{env, fmt, io};

use cybind_cuda::LoadErrorKind;
use cybind_cuda::driver::{self, sys};

use crate::driver_log;

/// What every fallible call returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. `Debug` prints the same sentence as `Display`, so it reads well from `main`.
pub struct Error(Box<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
    code: Option<i32>,
    log: Option<String>,
    io_kind: Option<io::ErrorKind>,
}

/// The kinds of [`Error`] that a program may want to treat differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// There is no driver, GPU or library, or the one that is there cannot do this.
    Unavailable,
    /// Device or host memory ran out. The context is still usable.
    OutOfMemory,
    /// This crate or the driver refused an argument.
    InvalidArgument,
    /// The compiler or the linker refused the code. [`Error::log`] has its messages.
    Compile,
    /// A kernel crashed, perhaps an earlier one. All further work in the context fails.
    Fault,
    /// A call to the operating system failed.
    Io,
    /// Any other failure of a library. [`Error::code`] has its status.
    Other,
}

impl Error {
    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The status that a CUDA library returned, if one did.
    pub fn code(&self) -> Option<i32> {
        self.0.code
    }

    /// Which failure of the operating system an [`ErrorKind::Io`] is, if it told.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        self.0.io_kind
    }

    /// What the compiler, the linker or the driver logged. The driver has a log from CUDA 12.9.
    pub fn log(&self) -> Option<&str> {
        self.0.log.as_deref()
    }

    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), code: None, log: None, io_kind: None }))
    }

    #[cold]
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    /// Says what was being done: "allocating 8 bytes".
    #[cold]
    pub(crate) fn during(mut self, action: impl fmt::Display) -> Self {
        self.0.message = format!("{action}: {}", self.0.message);
        self
    }

    /// Keeps the status, and replaces what the library made of it.
    #[allow(dead_code, reason = "only features use it")]
    pub(crate) fn reworded(mut self, kind: ErrorKind, message: String) -> Self {
        (self.0.kind, self.0.message) = (kind, message);
        self
    }

    /// Makes a failed call the refusal of some code, if the tool has logged why. Running out of memory
    /// is no fault of the code.
    #[cold]
    pub(crate) fn with_compiler_log(mut self, message: &str, log: &str) -> Self {
        if !log.trim().is_empty() && self.kind() != ErrorKind::OutOfMemory {
            (self.0.kind, self.0.message) = (ErrorKind::Compile, message.to_owned());
            self.0.log = Some(log.trim_end().to_owned());
        }
        self
    }
}

impl From<cybind_cuda::Error> for Error {
    #[cold]
    fn from(error: cybind_cuda::Error) -> Self {
        let mut result = Self::new(ErrorKind::Other, error.to_string());
        let details = &mut result.0;
        details.code = error.code();
        match &error {
            cybind_cuda::Error::Load(load) => {
                details.kind = ErrorKind::Unavailable;
                if load.kind() == LoadErrorKind::LibraryNotFound {
                    details.message =
                        format!("{}\n{}", details.message.trim_end(), how_to_get(load.library()));
                }
            }
            cybind_cuda::Error::Status { function, status, .. } => {
                let name: &str = status.name.unwrap_or_default();
                if name.starts_with("CUDA_ERROR_") {
                    details.kind = kind_of(sys::cudaError_enum(status.code));
                    details.log = driver_log::take(function);
                } else if ["_ALLOC_FAILED", "_ALLOCATION_FAILED", "_OUT_OF_MEMORY"]
                    .iter()
                    .any(|end| name.ends_with(end))
                {
                    details.kind = ErrorKind::OutOfMemory;
                } else if name.ends_with("_NOT_SUPPORTED") || name.ends_with("_DRIVER_NOT_LOADED") {
                    details.kind = ErrorKind::Unavailable;
                }
                if details.kind == ErrorKind::Fault && status.hint.is_none() {
                    details.message += ". A kernel crashed, perhaps an earlier one, and the context is lost.";
                }
            }
            cybind_cuda::Error::Os { source, .. } => {
                (details.kind, details.io_kind) = (ErrorKind::Io, Some(source.kind()))
            }
            cybind_cuda::Error::Rejected { .. } => details.kind = ErrorKind::InvalidArgument,
            _ => {}
        }
        result
    }
}

fn kind_of(status: sys::CUresult) -> ErrorKind {
    match status {
        sys::CUDA_ERROR_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
        sys::CUDA_ERROR_INVALID_VALUE
        | sys::CUDA_ERROR_INVALID_DEVICE
        | sys::CUDA_ERROR_INVALID_HANDLE
        | sys::CUDA_ERROR_INVALID_CLUSTER_SIZE
        | sys::CUDA_ERROR_NOT_FOUND
        | sys::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
        | sys::CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE => ErrorKind::InvalidArgument,
        sys::CUDA_ERROR_NO_DEVICE
        | sys::CUDA_ERROR_STUB_LIBRARY
        | sys::CUDA_ERROR_DEVICE_UNAVAILABLE
        | sys::CUDA_ERROR_NOT_SUPPORTED
        | sys::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
        | sys::CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE
        | sys::CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER => ErrorKind::Unavailable,
        sys::CUDA_ERROR_ILLEGAL_ADDRESS
        | sys::CUDA_ERROR_LAUNCH_TIMEOUT
        | sys::CUDA_ERROR_ASSERT
        | sys::CUDA_ERROR_HARDWARE_STACK_ERROR
        | sys::CUDA_ERROR_ILLEGAL_INSTRUCTION
        | sys::CUDA_ERROR_MISALIGNED_ADDRESS
        | sys::CUDA_ERROR_INVALID_ADDRESS_SPACE
        | sys::CUDA_ERROR_INVALID_PC
        | sys::CUDA_ERROR_LAUNCH_FAILED
        | sys::CUDA_ERROR_TENSOR_MEMORY_LEAK => ErrorKind::Fault,
        _ => ErrorKind::Other,
    }
}

fn how_to_get(library: &str) -> String {
    let wheel = match library {
        "driver" | "nvml" => {
            return "It comes with NVIDIA's display driver. pip cannot install it.".to_owned();
        }
        "nvrtc" => "cuda-nvrtc",
        "cublaslt" => "cublas",
        other => other,
    };
    let asked: Option<i32> = env::var("CYBIND_CUDA_MAJOR").ok().and_then(|major| major.parse().ok());
    let major = asked.unwrap_or_else(|| driver::driver_get_version().map_or(13, |version| version / 1000));
    format!(
        "To install it: pip install {}",
        wheel_name(wheel, major.clamp(if wheel == "nvjitlink" { 12 } else { 11 }, 13))
    )
}

/// From CUDA 13 the toolkit's wheels have no suffix. Those of the libraries outside the toolkit keep it.
pub(crate) fn wheel_name(name: &str, major: i32) -> String {
    let has_suffix = major < 13 || ["nccl", "cudnn", "nvshmem"].contains(&name);
    if has_suffix { format!("nvidia-{name}-cu{major}") } else { format!("nvidia-{name}") }
}

impl From<io::Error> for Error {
    #[cold]
    fn from(error: io::Error) -> Self {
        let mut result = Self::new(ErrorKind::Io, error.to_string());
        result.0.io_kind = Some(error.kind());
        result
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)?;
        match (&self.0.log, self.0.kind) {
            (Some(log), ErrorKind::Compile) => write!(formatter, "\n{log}"),
            (Some(log), _) => write!(formatter, "\nThe driver says: {log}"),
            (None, _) => Ok(()),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}
