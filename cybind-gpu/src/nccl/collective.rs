//! Checks one collective, and starts it on the ranks that this call can see.

use std::ffi::c_void;

use bytemuck::Pod;
use cybind_cuda::nccl::{self, sys};

use super::{CONNECTION_BYTES, Communicator, Element, Reduction};
use crate::scope::Relaxed;
use crate::tracking::{Claim, Use};
use crate::{Error, Result, Slice, SliceMut};

#[derive(Clone, Copy)]
pub(super) enum Collective {
    AllReduce(sys::ncclDataType_t, Reduction),
    Broadcast { root: usize },
    AllGather,
}

/// One rank's memory.
pub(super) struct Part<'a> {
    from: Use<'a>,
    to: Use<'a>,
    from_len: usize,
    to_len: usize,
}

impl<'a> Part<'a> {
    pub fn apart<T: Pod>(from: Slice<'a, T>, to: SliceMut<'a, T>) -> Result<Self> {
        to.write().check_apart(from.read(), "the input and the output of a collective")?;
        Ok(Self { from: from.read(), to: to.write(), from_len: from.len(), to_len: to.len() })
    }

    pub fn in_place<T: Pod>(data: SliceMut<'a, T>) -> Self {
        Self { from: data.write(), to: data.write(), from_len: data.len(), to_len: data.len() }
    }
}

impl Collective {
    pub fn all_reduce<T: Element>(reduction: Reduction) -> Self {
        Self::AllReduce(T::DATA, reduction)
    }

    /// # Safety
    ///
    /// Each rank that is not in `ranks` starts the same collective next, with the same type and lengths.
    pub unsafe fn run(self, ranks: &mut [Communicator], parts: &[Part<'_>]) -> Result<()> {
        self.check(ranks, parts)?;
        let _relaxed = Relaxed::new();
        // NCCL allocates the buffers of its connections in the first collective.
        for rank in ranks.iter_mut().filter(|rank| !rank.has_run) {
            rank.stream().context().make_room(CONNECTION_BYTES);
            rank.has_run = true;
        }
        // NCCL starts the work only at the group's end, and may block for other ranks until then. So the
        // uses are noted before and after, and the buffers are claimed, not locked, in between.
        let _claim = Claim::new(&Vec::from_iter(parts.iter().flat_map(|part| [part.from, part.to])));
        let note = |(rank, part): (&Communicator, &Part<'_>)| {
            rank.stream().enqueue(&[part.from, part.to], |_| Ok(()))
        };
        ranks.iter().zip(parts).try_for_each(note)?;
        if parts.iter().all(|part| part.from.bytes() == 0) {
            return Ok(());
        }
        // SAFETY: the lengths are checked here, and vouched for elsewhere. The group is always ended.
        let started = unsafe {
            nccl::group_start()?;
            let added = ranks.iter().zip(parts).try_for_each(|(rank, part)| self.add(rank, part));
            let ended = nccl::group_end();
            added.and_then(|()| Ok(ended?)).map_err(|error| ranks[0].stream().context().explain(error))
        };
        let noted: Vec<Result<()>> = ranks.iter().zip(parts).map(note).collect();
        if started.is_err() {
            ranks.iter_mut().for_each(|rank| rank.has_failed = true);
        }
        started.and(noted.into_iter().collect())
    }

    fn check(self, ranks: &[Communicator], parts: &[Part<'_>]) -> Result<()> {
        if parts.len() != ranks.len() {
            return Err(Error::invalid(format!(
                "{} buffers were given for {} ranks",
                parts.len(),
                ranks.len()
            )));
        }
        for (communicator, part) in ranks.iter().zip(parts) {
            let (rank, size) = (communicator.rank(), communicator.size());
            let (from, to, first) = (part.from_len, part.to_len, parts[0].from_len);
            let needed = from as u128 * if matches!(self, Self::AllGather) { size as u128 } else { 1 };
            part.from.check_on_device("NCCL")?;
            part.to.check_on_device("NCCL")?;
            return Err(Error::invalid(match self {
                // Some ranks may have started that one, and would pair it with this.
                _ if communicator.has_failed => {
                    "an earlier collective failed: make a new communicator".to_owned()
                }
                Self::Broadcast { root } if root >= size => {
                    format!("the root is {root}, but there are {size} ranks")
                }
                _ if from != first => format!("rank {rank} gives {from} elements, and rank 0 gives {first}"),
                _ if to as u128 != needed => {
                    format!("the output of rank {rank} has {to} elements, and needs {needed}")
                }
                _ => continue,
            }));
        }
        Ok(())
    }

    unsafe fn add(self, rank: &Communicator, part: &Part<'_>) -> Result<()> {
        rank.stream().context().make_current()?;
        let (from, to) = (part.from.address() as *const c_void, part.to.address() as *mut c_void);
        let (bytes, raw, stream) = (part.from.bytes(), rank.as_raw(), rank.stream().as_raw());
        // SAFETY: the caller has checked the memory, and notes its use.
        let added: nccl::Result<()> = unsafe {
            match self {
                Self::AllReduce(data, reduction) => {
                    nccl::all_reduce(from, to, part.from_len, data, reduction.as_raw(), raw, stream)
                }
                Self::Broadcast { root } => {
                    nccl::broadcast(from, to, bytes, sys::ncclUint8, root as i32, raw, stream)
                }
                Self::AllGather => nccl::all_gather(from, to, bytes, sys::ncclUint8, raw, stream),
            }
        };
        Ok(added?)
    }
}
