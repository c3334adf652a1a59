//! All the ranks of a group, in one place.

use std::ptr;

use bytemuck::Pod;
use cybind_cuda::nccl::{self, sys};

use super::collective::{Collective, Part};
use super::{Communicator, Element, Reduction, prepare};
use crate::owner::Owner;
use crate::{Error, Result, Slice, SliceMut, Stream};

/// GPUs of this process that run collectives together, each in one stream.
///
/// A collective takes one buffer or slice for each rank, in their order, such as `&mut` of an array or a
/// `Vec` of buffers. It does not make the host wait for the GPUs. Dropping the group waits for the streams.
#[derive(Debug)]
pub struct Group(Vec<Communicator>);

impl Group {
    /// A group with one rank for each stream. The streams must be of different GPUs.
    pub fn new<'a>(streams: impl IntoIterator<Item = &'a Stream>) -> Result<Self> {
        let streams: Vec<&Stream> = streams.into_iter().collect();
        let mut devices: Vec<i32> = Vec::new();
        for stream in &streams {
            let device = stream.context().device().index() as i32;
            if devices.contains(&device) {
                return Err(Error::invalid(format!("two ranks of a group are on GPU {device}")));
            }
            devices.push(device);
        }
        streams.iter().try_for_each(|stream| prepare(stream.context()))?;
        let _relaxed = streams.first().ok_or_else(no_ranks)?.context().enter()?;
        let mut handles: Vec<sys::ncclComm_t> = vec![ptr::null_mut(); streams.len()];
        // SAFETY: each handle becomes the rank of its position, on that position's GPU.
        unsafe {
            nccl::comm_init_all(&mut handles, Some(&devices))?;
            let own =
                |rank| Communicator::owning(streams[rank], handles[rank], rank, streams.len(), Owner::Us);
            Ok(Self((0..streams.len()).map(own).collect()))
        }
    }

    /// Makes a group of communicators, which may be [adopted](Communicator::from_raw) or borrowed.
    ///
    /// # Safety
    ///
    /// They are the ranks of one group, and have all started the same collectives so far.
    pub unsafe fn from_ranks(mut ranks: Vec<Communicator>) -> Result<Self> {
        let size = ranks.first().ok_or_else(no_ranks)?.size();
        ranks.sort_by_key(Communicator::rank);
        if !ranks.iter().map(Communicator::rank).eq(0..size) {
            return Err(Error::invalid(format!("a group of {size} needs each of its ranks once")));
        }
        Ok(Self(ranks))
    }

    /// The ranks in order, for their streams and raw handles.
    pub fn ranks(&self) -> &[Communicator] {
        &self.0
    }

    /// Combines all of `from`, element by element, into each of `to`. All have the same length.
    pub fn all_reduce<'a, T: Element>(
        &mut self,
        from: impl IntoIterator<Item: Into<Slice<'a, T>>>,
        to: impl IntoIterator<Item: Into<SliceMut<'a, T>>>,
        reduction: Reduction,
    ) -> Result<()> {
        self.run(Collective::all_reduce::<T>(reduction), apart(from, to)?)
    }

    /// As [`all_reduce`](Self::all_reduce), with the results in place of the inputs.
    pub fn all_reduce_in_place<'a, T: Element>(
        &mut self,
        data: impl IntoIterator<Item: Into<SliceMut<'a, T>>>,
        reduction: Reduction,
    ) -> Result<()> {
        self.run(Collective::all_reduce::<T>(reduction), in_place(data))
    }

    /// Copies the `data` of rank `root` to that of every other. All have the same length.
    pub fn broadcast<'a, T: Pod>(
        &mut self,
        data: impl IntoIterator<Item: Into<SliceMut<'a, T>>>,
        root: usize,
    ) -> Result<()> {
        self.run(Collective::Broadcast { root }, in_place(data))
    }

    /// Puts all of `from`, which have the same length, one after another into each of `to`.
    pub fn all_gather<'a, T: Pod>(
        &mut self,
        from: impl IntoIterator<Item: Into<Slice<'a, T>>>,
        to: impl IntoIterator<Item: Into<SliceMut<'a, T>>>,
    ) -> Result<()> {
        self.run(Collective::AllGather, apart(from, to)?)
    }

    fn run(&mut self, collective: Collective, parts: Vec<Part<'_>>) -> Result<()> {
        // SAFETY: there are no other ranks.
        unsafe { collective.run(&mut self.0, &parts) }
    }
}

fn no_ranks() -> Error {
    Error::invalid("a group needs at least one rank")
}

fn in_place<'a, T: Pod>(data: impl IntoIterator<Item: Into<SliceMut<'a, T>>>) -> Vec<Part<'a>> {
    data.into_iter().map(|data| Part::in_place(data.into())).collect()
}

fn apart<'a, T: Pod>(
    from: impl IntoIterator<Item: Into<Slice<'a, T>>>,
    to: impl IntoIterator<Item: Into<SliceMut<'a, T>>>,
) -> Result<Vec<Part<'a>>> {
    let from: Vec<Slice<'a, T>> = from.into_iter().map(Into::into).collect();
    let to: Vec<SliceMut<'a, T>> = to.into_iter().map(Into::into).collect();
    if from.len() != to.len() {
        return Err(Error::invalid(format!(
            "a collective has {} inputs and {} outputs",
            from.len(),
            to.len()
        )));
    }
    from.into_iter().zip(to).map(|(from, to)| Part::apart(from, to)).collect()
}
