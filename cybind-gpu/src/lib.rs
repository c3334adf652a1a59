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
//! | Running it | [`Launch`], [`Argument`], [`ArgumentList`], [`Graph`], [`Queue`] |
//! | What the crate keeps for speed | [`Limits`], [`Context::trim`] |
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
mod capture;
mod compile;
mod completion;
mod context;
mod device;
mod dim;
mod driver_log;
mod error;
mod event;
mod global_name;
mod graph;
mod host;
mod host_transfer;
mod image;
mod kernel;
mod launch;
mod library;
mod limits;
mod locals;
mod marker;
mod memory;
mod module;
mod open_captures;
mod owner;
mod pool;
mod queue;
mod raw_stream;
mod reclaim;
mod scope;
mod slice;
mod split;
mod staging;
mod stream;
mod stream_list;
mod strided;
mod symbols;
mod tracking;
mod transfer;
mod workers;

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

#[cfg(feature = "blas")]
pub use float8;
#[cfg(any(feature = "blas", feature = "nccl"))]
pub use half;
#[cfg(feature = "fft")]
pub use num_complex;
pub use {bytemuck, cybind_cuda};

pub use crate::arguments::{Argument, ArgumentList, Arguments};
pub use crate::buffer::Buffer;
pub use crate::capture::Capture;
pub use crate::compile::Compiler;
pub use crate::completion::Completion;
pub use crate::context::{Context, MemoryUsage};
pub use crate::device::{ComputeCapability, Device, Properties};
pub use crate::dim::Dim;
pub use crate::error::{Error, ErrorKind, Result};
pub use crate::event::Event;
pub use crate::graph::Graph;
pub use crate::host::{Managed, Pinned};
pub use crate::image::{Image, ImageFormat};
pub use crate::kernel::{Kernel, Occupancy, Resources};
pub use crate::launch::Launch;
pub use crate::limits::{Held, Limits};
pub use crate::module::Module;
pub use crate::queue::Queue;
pub use crate::slice::{Slice, SliceMut};
pub use crate::stream::{Priority, Stream};
pub use crate::strided::Strides;

/// Every lock here guards data that is valid at each step, so a panic elsewhere need not spread.
#[inline]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn c_string(what: &str, text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::invalid(format!("{what} holds a zero byte")))
}
