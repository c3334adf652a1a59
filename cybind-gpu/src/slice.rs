//! Borrowed parts of buffers, which are what calls take.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use bytemuck::Pod;
use cybind_cuda::driver::sys;

use crate::memory::{Allocation, Kind, check_aligned};
use crate::tracking::{Access, Mode, Use};
use crate::{Buffer, Error, Managed, Pinned, Result};

/// Elements that a GPU may read: all or part of a [`Buffer`], a [`Pinned`] or a [`Managed`].
///
/// A call that takes `impl Into<Slice>` also takes a reference to any of those, or to a slice.
#[derive(Clone, Copy)]
pub struct Slice<'a, T> {
    allocation: &'a Arc<Allocation>,
    address: sys::CUdeviceptr,
    len: usize,
    element: PhantomData<&'a [T]>,
}

/// Elements that a GPU may write. Streams that write different parts of a buffer can run side by side.
///
/// A call that takes `impl Into<SliceMut>` also takes `&mut` of a [`Buffer`], a [`Pinned`], a [`Managed`] or
/// a `SliceMut`.
pub struct SliceMut<'a, T>(Slice<'a, T>, PhantomData<&'a mut [T]>);

impl<'a, T: Pod> Slice<'a, T> {
    /// The elements must lie within `allocation`.
    #[inline]
    pub(crate) fn at(allocation: &'a Arc<Allocation>, address: sys::CUdeviceptr, len: usize) -> Self {
        Self { allocation, address, len, element: PhantomData }
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The elements in `range`, or an error if it is out of bounds.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        // Wide enough for `..=usize::MAX`.
        let start: u128 = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&before) => before as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end: u128 = match range.end_bound() {
            Bound::Included(&last) => last as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => self.len as u128,
        };
        if start > end || end > self.len as u128 {
            return Err(Error::invalid(format!(
                "the range {start}..{end} is not within {} elements",
                self.len
            )));
        }
        Ok(self.part(start as usize, (end - start) as usize))
    }

    /// The elements must lie within this slice.
    pub(crate) fn part(&self, start: usize, len: usize) -> Self {
        Self { address: self.address + (start * size_of::<T>()) as u64, len, ..*self }
    }

    /// The elements before `middle` and those from it on, or an error if it is out of bounds.
    pub fn split_at(&self, middle: usize) -> Result<(Self, Self)> {
        Ok((self.slice(..middle)?, self.slice(middle..)?))
    }

    /// The same bytes as elements of another type, or an error if size or alignment do not fit.
    pub fn cast<U: Pod>(self) -> Result<Slice<'a, U>> {
        let bytes: usize = self.bytes();
        if bytes.checked_rem(size_of::<U>()) != Some(0) {
            return Err(Error::invalid(format!(
                "{bytes} bytes are no whole number of `{}`",
                type_name::<U>()
            )));
        }
        check_aligned::<U>(self.address)?;
        let len: usize = bytes / size_of::<U>();
        Ok(Slice { allocation: self.allocation, address: self.address, len, element: PhantomData })
    }

    /// The address of the first element. [`Stream::with_raw`](crate::Stream::with_raw) also orders its use.
    #[inline]
    pub fn as_raw(&self) -> sys::CUdeviceptr {
        self.address
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        self.len * size_of::<T>()
    }

    #[inline]
    pub(crate) fn kind(&self) -> Kind {
        self.allocation.kind
    }

    pub(crate) fn keep_alive(&self) -> Arc<Allocation> {
        Arc::clone(self.allocation)
    }

    #[inline]
    pub(crate) fn read(&self) -> Use<'a> {
        self.used(Mode::Read)
    }

    #[inline]
    fn used(&self, mode: Mode) -> Use<'a> {
        let start: usize = (self.address - self.allocation.address) as usize;
        Use { allocation: self.allocation, access: Access { start, end: start + self.bytes(), mode } }
    }
}

impl<'a, T: Pod> SliceMut<'a, T> {
    /// The caller has the elements to itself for `'a`.
    #[inline]
    pub(crate) fn new(slice: Slice<'a, T>) -> Self {
        Self(slice, PhantomData)
    }

    /// The same bytes as elements of another type, or an error if size or alignment do not fit.
    pub fn cast<U: Pod>(self) -> Result<SliceMut<'a, U>> {
        self.0.cast().map(SliceMut::new)
    }

    #[inline]
    fn whole(&self) -> Slice<'_, T> {
        self.0
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        self.0.bytes()
    }

    #[inline]
    pub(crate) fn kind(&self) -> Kind {
        self.0.kind()
    }

    /// The same elements for all of `'a`. The caller must not let both be used at once.
    #[inline]
    pub(crate) fn unbound(&self) -> Slice<'a, T> {
        self.0
    }

    #[inline]
    pub(crate) fn write(&self) -> Use<'a> {
        self.0.used(Mode::Write)
    }
}

/// What all writable memory has, given its `whole`.
macro_rules! sliceable {
    ($($name:ident $(<$lifetime:lifetime>)?),*) => {$(
        impl<T: Pod> $name<$($lifetime,)? T> {
            /// The number of elements.
            #[inline]
            pub fn len(&self) -> usize {
                self.whole().len()
            }

            /// Whether there are no elements.
            #[inline]
            pub fn is_empty(&self) -> bool {
                self.whole().is_empty()
            }

            /// The elements in `range`, or an error if it is out of bounds.
            pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, T>> {
                self.whole().slice(range)
            }

            /// The elements in `range`, to write, or an error if it is out of bounds.
            pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, T>> {
                self.whole().slice(range).map(SliceMut::new)
            }

            /// The elements before `middle` and those from it on, or an error if it is out of bounds.
            pub fn split_at(&self, middle: usize) -> Result<(Slice<'_, T>, Slice<'_, T>)> {
                self.whole().split_at(middle)
            }

            /// As [`split_at`](Self::split_at), to write.
            pub fn split_at_mut(&mut self, middle: usize) -> Result<(SliceMut<'_, T>, SliceMut<'_, T>)> {
                let (left, right) = self.whole().split_at(middle)?;
                Ok((SliceMut::new(left), SliceMut::new(right)))
            }

            /// The address of the first element, which stays this value's. It may be 0 if there is none.
            /// [`Stream::with_raw`](crate::Stream::with_raw) also orders its use.
            #[inline]
            pub fn as_raw(&self) -> sys::CUdeviceptr {
                self.whole().as_raw()
            }
        }

        impl<'a, T: Pod> From<&'a $name<$($lifetime,)? T>> for Slice<'a, T> {
            #[inline]
            fn from(memory: &'a $name<$($lifetime,)? T>) -> Self {
                memory.whole()
            }
        }

        impl<'a, T: Pod> From<&'a mut $name<$($lifetime,)? T>> for Slice<'a, T> {
            #[inline]
            fn from(memory: &'a mut $name<$($lifetime,)? T>) -> Self {
                memory.whole()
            }
        }

        impl<'a, T: Pod> From<&'a mut $name<$($lifetime,)? T>> for SliceMut<'a, T> {
            #[inline]
            fn from(memory: &'a mut $name<$($lifetime,)? T>) -> Self {
                Self::new(memory.whole())
            }
        }

        impl<T: Pod> fmt::Debug for $name<$($lifetime,)? T> {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                describe(stringify!($name), self.whole(), formatter)
            }
        }
    )*};
}

sliceable!(Buffer, Pinned, Managed, SliceMut<'_>);

impl<T: Pod> From<&Self> for Slice<'_, T> {
    #[inline]
    fn from(slice: &Self) -> Self {
        *slice
    }
}

impl<'a, T: Pod> From<SliceMut<'a, T>> for Slice<'a, T> {
    #[inline]
    fn from(slice: SliceMut<'a, T>) -> Self {
        slice.0
    }
}

impl<T: Pod> fmt::Debug for Slice<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        describe("Slice", *self, formatter)
    }
}

fn describe<T>(name: &str, slice: Slice<'_, T>, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    write!(formatter, "{name}<{}> {{ len: {}, address: {:#x} }}", type_name::<T>(), slice.len, slice.address)
}
