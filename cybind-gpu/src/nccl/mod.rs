//! Collectives between GPUs, from NCCL. Needs the feature `nccl`, and Linux.
//!
//! A [`Group`] has all its GPUs in this process. It sees every rank's buffers, so its calls are safe:
//!
//! ```no_run
//! use cybind_gpu::Context;
//! use cybind_gpu::nccl::{Group, Reduction};
//!
//! let streams = [Context::new(0)?.stream()?, Context::new(1)?.stream()?];
//! let mut gradients = [streams[0].upload(&[1.0f32, 2.0])?, streams[1].upload(&[3.0f32, 4.0])?];
//! Group::new(&streams)?.all_reduce_in_place(&mut gradients, Reduction::Sum)?;
//! assert_eq!(streams[1].download(&gradients[1])?, [4.0, 6.0]);
//! # Ok::<(), cybind_gpu::Error>(())
//! ```
//!
//! A [`Communicator`] is one rank of a group that spans threads, processes or machines. Its collectives are
//! `unsafe`, as a rank that passes another length can make the others write out of bounds.
//!
//! The GPUs that have a rank in this process get access to each other's memory pools, if they are peers.
//!
//! Every function here has run with one rank. More need two GPUs, and have run only on a fake driver.

mod collective;
mod communicator;
mod group;

use bytemuck::Pod;
use half::{bf16, f16};

pub use self::communicator::{Communicator, Id};
pub use self::group::Group;
use crate::{Context, Result};
use cybind_cuda::nccl::sys;

/// More than the memory that NCCL takes for one rank.
const CONNECTION_BYTES: usize = 2 << 30;

/// Readies a GPU for a new rank. Joining cannot be tried twice, because the other ranks have gone on by then.
fn prepare(context: &Context) -> Result<()> {
    context.make_room(CONNECTION_BYTES);
    context.share_pool_with_peers()
}

/// How an all-reduce combines the ranks' elements.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// Their sum.
    Sum,
    /// Their product.
    Product,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// Their sum, divided by the number of ranks.
    Average,
}

impl Reduction {
    fn as_raw(self) -> sys::ncclRedOp_t {
        match self {
            Self::Sum => sys::ncclSum,
            Self::Product => sys::ncclProd,
            Self::Min => sys::ncclMin,
            Self::Max => sys::ncclMax,
            Self::Average => sys::ncclAvg,
        }
    }
}

/// What an all-reduce can combine: integers of 8, 32 and 64 bits, [`struct@f16`], [`bf16`], `f32` and `f64`.
pub trait Element: Pod + sealed::Element {}

mod sealed {
    pub trait Element {
        const DATA: super::sys::ncclDataType_t;
    }
}

macro_rules! elements {
    ($($element:ty: $data:ident),*) => {$(
        impl Element for $element {}

        impl sealed::Element for $element {
            const DATA: sys::ncclDataType_t = sys::$data;
        }
    )*};
}

elements!(i8: ncclInt8, u8: ncclUint8, i32: ncclInt32, u32: ncclUint32, i64: ncclInt64, u64: ncclUint64);
elements!(f16: ncclFloat16, bf16: ncclBfloat16, f32: ncclFloat32, f64: ncclFloat64);
