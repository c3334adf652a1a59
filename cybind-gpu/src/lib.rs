//! Safe CUDA contexts, streams, buffers, kernels and graphs. Building needs no CUDA, and one binary runs
//! on CUDA 11.8 and later.
//!
//! ```no_run
//! use cybind_gpu::Context;
//!
//! const SOURCE: &str = r#"
//! extern "C" __global__ void scale(float *data, float factor, unsigned count) {
//!     unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
//!     if (i < count) data[i] *= factor;
//! }"#;
//!
//! let gpu = Context::new(0)?;
//! let stream = gpu.stream()?;
//! let scale = gpu.compile(SOURCE)?.kernel("scale")?;
//! let mut data = stream.upload(&[1.0f32, 2.0, 3.0])?;
//! // SAFETY: the arguments are the kernel's, and it stays within the three elements.
//! unsafe { stream.launch(&scale).elements(3).run((&mut data, 2.0f32, 3u32))? };
//! assert_eq!(stream.download(&data)?, [2.0, 4.0, 6.0]);
//! # Ok::<(), cybind_gpu::Error>(())
//! ```
//!
//! | For | See |
//! |---|---|
//! | GPUs | [`Device`], [`Context`] |
//! | Ordering, timing and awaiting work | [`Stream`], [`Event`], [`Completion`] |
//! | Memory | [`Buffer`], [`Pinned`], [`Managed`], [`Slice`], [`SliceMut`] |
//! | Code | [`Compiler`], [`Image`], [`Module`], [`Kernel`] |
//! | Running it | [`Launch`], [`Argument`], [`Graph`] |
//! | NVIDIA's libraries | The features `blas`, `cufile`, `fft`, `nccl`, `nvml` and `rand` |
//!
//! Anything may be dropped or leaked while the GPU uses it. Uses of one buffer take effect in the order of
//! the calls, on whichever streams and threads. Elements are [`bytemuck::Pod`].
//!
//! To work with other crates, `as_raw` gives a type's handle, `borrow_raw` borrows one and `from_raw` adopts one.
#![warn(missing_docs)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod arguments;
mod buffer;
mod captures;
mod claims;
mod compile;
mod completion;
mod context;
mod device;
mod driver_log;
mod error;
mod event;
mod graph;
mod host;
mod image;
mod kernel;
mod large_stack;
mod launch;
mod library;
mod locals;
mod memory;
mod module;
mod owner;
mod pool;
mod raw_stream;
mod scope;
mod slice;
mod stream;
mod stream_list;
mod tracking;
mod transfer;

#[cfg(feature = "blas")]
pub mod blas;
#[cfg(all(feature = "cufile", target_os = "linux"))]
pub mod cufile;
#[cfg(feature = "fft")]
pub mod fft;
#[cfg(all(feature = "nccl", target_os = "linux"))]
pub mod nccl;
#[cfg(feature = "nvml")]
pub mod nvml;
#[cfg(feature = "rand")]
pub mod rand;

use std::ffi::CString;
use std::sync::{Mutex, MutexGuard, PoisonError};

#[cfg(any(feature = "blas", feature = "nccl"))]
pub use half;
#[cfg(feature = "fft")]
pub use num_complex;
pub use {bytemuck, cybind_cuda};

pub use crate::arguments::{Argument, Arguments};
pub use crate::buffer::Buffer;
pub use crate::compile::Compiler;
pub use crate::completion::Completion;
pub use crate::context::{Context, MemoryUsage};
pub use crate::device::{ComputeCapability, Device, Properties};
pub use crate::error::{Error, ErrorKind, Result};
pub use crate::event::Event;
pub use crate::graph::{Capture, Graph};
pub use crate::host::{Managed, Pinned};
pub use crate::image::{Image, ImageFormat};
pub use crate::kernel::{Kernel, Occupancy, Resources};
pub use crate::launch::{Dim, Launch};
pub use crate::module::Module;
pub use crate::slice::{Slice, SliceMut};
pub use crate::stream::{Priority, Stream};

/// Every lock here guards data that is valid at each step, so a panic elsewhere need not spread.
#[inline]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn c_string(what: &str, text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::invalid(format!("{what} holds a zero byte")))
}
