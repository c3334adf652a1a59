//! Splitting memory into parts that are used on their own, as an arena does.

use bytemuck::Pod;

use crate::{Buffer, Error, Result, Slice, SliceMut};

impl<'a, T: Pod> Slice<'a, T> {
    /// The elements in parts of `len`, of which the last may be shorter. It is an error if `len` is 0.
    pub fn chunks(self, len: usize) -> Result<impl ExactSizeIterator<Item = Self>> {
        if len == 0 {
            return Err(Error::invalid("a chunk cannot have 0 elements"));
        }
        Ok((0..self.len()).step_by(len).map(move |start| self.part(start, len.min(self.len() - start))))
    }
}

impl<'a, T: Pod> SliceMut<'a, T> {
    /// Takes the first `len` elements out of this slice, or gives an error if it has fewer. The result does not borrow
    /// `self`, so this is a bump allocator:
    ///
    /// ```no_run
    /// # let stream = cybind_gpu::Context::new(0)?.stream()?;
    /// let mut arena = stream.uninit::<u8>(1 << 20)?;
    /// let mut rest = arena.slice_mut(..)?;
    /// let mut keys = rest.split_to(4096)?.cast::<f32>()?;
    /// let values = rest.split_to(4096)?.cast::<f32>()?;
    /// stream.fill(&mut keys, 1.0)?;
    /// stream.copy(&keys, values)?;
    /// # Ok::<(), cybind_gpu::Error>(())
    /// ```
    pub fn split_to(&mut self, len: usize) -> Result<Self> {
        let (front, rest) = self.unbound().split_at(len)?;
        *self = Self::new(rest);
        Ok(Self::new(front))
    }

    /// As [`split_at_mut`](Self::split_at_mut), with parts that live as long as this slice could.
    pub fn into_split_at(mut self, middle: usize) -> Result<(Self, Self)> {
        Ok((self.split_to(middle)?, self))
    }

    /// The elements in parts of `len`, of which the last may be shorter. It is an error if `len` is 0.
    pub fn into_chunks(self, len: usize) -> Result<impl ExactSizeIterator<Item = Self>> {
        Ok(self.unbound().chunks(len)?.map(Self::new))
    }
}

impl<T: Pod> Buffer<T> {
    /// Takes the first `len` elements out of this buffer, or gives an error if it has fewer. Nothing is copied. Work on
    /// one part does not wait for work on another, and the memory is freed when all its parts have been dropped.
    pub fn split_to(&mut self, len: usize) -> Result<Self> {
        let (front, rest) = self.whole().split_at(len)?;
        let (front, rest) = (Self::sharing(front), Self::sharing(rest));
        *self = rest;
        Ok(front)
    }

    /// [Splits](Self::split_to) the buffer into parts of `len`, of which the last may be shorter. It is an error if
    /// `len` is 0.
    pub fn into_chunks(self, len: usize) -> Result<Vec<Self>> {
        Ok(self.whole().chunks(len)?.map(Self::sharing).collect())
    }

    /// The same bytes as elements of another type, or an error if size or alignment do not fit.
    pub fn cast<U: Pod>(self) -> Result<Buffer<U>> {
        self.whole().cast().map(Buffer::sharing)
    }
}
