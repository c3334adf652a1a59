//! Attributes whose key fixes the type of their value.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::{fmt, slice};

use crate::Result;
use crate::loader::portable::Portable;

/// An attribute that can only be read.
#[derive(Debug)]
pub enum ReadOnly {}

/// An attribute that can be read and set.
#[derive(Debug)]
pub enum Writable {}

/// An attribute whose value the library keeps and later follows, so that setting it is `unsafe`.
#[derive(Debug)]
pub enum Retained {}

/// Has the library fill the bytes, and gives the size of the value if the library reports one.
type Fill<'a> = &'a mut dyn FnMut(&mut [u8]) -> Result<usize>;

/// An enumerator of the C enum `K`, which selects a value of the type `T`.
///
/// `A` is [`ReadOnly`], [`Writable`] or [`Retained`]. Each library's module `attribute` has the constants.
pub struct Attribute<K, T, A> {
    key: K,
    name: &'static str,
    /// The releases that lack the attribute.
    lacking: &'static [&'static str],
    /// The releases that have it, in words.
    needs: &'static str,
    read: fn(&'static str, Fill<'_>) -> Result<T>,
    _access: PhantomData<A>,
}

// The generator makes attributes only of types for which any bits are a value, and writable ones only of types
// without padding. The unsafe code below relies on that.
impl<K, T: Copy, A> Attribute<K, T, A> {
    pub(crate) const fn one(key: K, name: &'static str) -> Self {
        Self { key, name, lacking: &[], needs: "", read: read_one, _access: PhantomData }
    }
}

impl<K, T: Copy + Default, A> Attribute<K, Vec<T>, A> {
    pub(crate) const fn list(key: K, name: &'static str) -> Self {
        Self { key, name, lacking: &[], needs: "", read: read_list, _access: PhantomData }
    }
}

impl<K: Copy, T, A> Attribute<K, T, A> {
    pub(crate) const fn lacking(self, lacking: &'static [&'static str], needs: &'static str) -> Self {
        Self { lacking, needs, ..self }
    }

    /// The enumerator, for the functions that take an untyped value.
    pub const fn key(self) -> K {
        self.key
    }

    /// The enumerator's name in C.
    pub const fn name(self) -> &'static str {
        self.name
    }

    #[inline]
    pub(crate) fn read(self, library: &Portable, mut get: impl FnMut(K, &mut [u8]) -> Result<usize>) -> Result<T> {
        self.check(library)?;
        (self.read)(self.name, &mut |bytes| get(self.key, bytes))
    }

    #[inline]
    pub(crate) fn write(self, library: &Portable, mut value: T, set: impl FnOnce(K, &mut [u8]) -> Result<()>) -> Result<()>
    where
        T: Copy,
    {
        self.check(library)?;
        // SAFETY: a writable value has no padding, so all its bytes are initialised.
        set(self.key, unsafe { slice::from_raw_parts_mut((&raw mut value).cast(), size_of::<T>()) })
    }

    /// A release that lacks the attribute may use its number for something else, so it does not get the call.
    #[inline]
    fn check(&self, library: &Portable) -> Result<()> {
        if !self.lacking.is_empty() {
            library.require(self.name, self.lacking, self.needs)?;
        }
        Ok(())
    }
}

#[inline]
fn read_one<T: Copy>(_: &'static str, fill: Fill<'_>) -> Result<T> {
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: the bytes are zeroed in place, and any bits are a value of `T`.
    unsafe {
        value.as_mut_ptr().write_bytes(0, 1);
        fill(slice::from_raw_parts_mut(value.as_mut_ptr().cast(), size_of::<T>()))?;
        Ok(value.assume_init())
    }
}

/// With no room, the library reports the size that it needs.
fn read_list<T: Copy + Default>(name: &'static str, fill: Fill<'_>) -> Result<Vec<T>> {
    let mut values = crate::support::filled(name, fill(&mut [])? / size_of::<T>(), T::default())?;
    if !values.is_empty() {
        let (start, size) = (values.as_mut_ptr().cast::<u8>(), size_of_val(values.as_slice()));
        // SAFETY: the bytes are zeroed first, padding included, and any bits are a value of `T`.
        let written = fill(unsafe {
            start.write_bytes(0, size);
            slice::from_raw_parts_mut(start, size)
        })?;
        values.truncate(written / size_of::<T>());
    }
    Ok(values)
}

impl<K: Copy, T, A> Clone for Attribute<K, T, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K: Copy, T, A> Copy for Attribute<K, T, A> {}

impl<K, T, A> fmt::Debug for Attribute<K, T, A> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}
