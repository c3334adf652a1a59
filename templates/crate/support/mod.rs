//! What generated definitions share, so that each of them stays short.

#[macro_use]
mod macros;
mod arguments;
mod bits;
mod calls;
mod counts;
mod room;

use core::fmt;
use core::marker::{PhantomData, PhantomPinned};

pub(crate) use arguments::*;
pub(crate) use bits::{read_bits, write_bits};
pub(crate) use calls::*;
pub(crate) use counts::*;
pub(crate) use room::Room;

pub(crate) mod prelude {
    pub(crate) use std::ffi::{CStr, CString, c_char, c_int, c_long, c_uint, c_ulong, c_void};

    pub(crate) use crate::loader::{Missing, Symbol as _};
    pub(crate) use crate::{Result, support};
}

/// The inside of an opaque type: not `Send`, `Sync` or `Unpin`.
#[repr(C)]
pub(crate) struct Unknown([u8; 0], PhantomData<(*mut u8, PhantomPinned)>);

/// A pointer that C makes from a number.
pub(crate) const fn address<T>(number: usize) -> *mut T {
    core::ptr::without_provenance_mut(number)
}

/// The symbol that the documented name `function` binds. Each of `renames` reads `name=symbol`.
#[inline]
pub(crate) fn symbol_of<'a>(function: &'a str, renames: &[&'a str]) -> &'a str {
    renames.iter().find_map(|rename| rename.strip_prefix(function)?.strip_prefix('=')).unwrap_or(function)
}

/// `names` has a line with the enum's name, then one with each value and its name.
pub(crate) fn name_of(names: &str, is_wanted: impl Fn(i64) -> bool) -> Option<&str> {
    let mut rows = names.lines().filter_map(|line| line.split_once(' '));
    rows.find(|(value, _)| value.parse().is_ok_and(&is_wanted)).map(|(_, name)| name)
}

#[inline]
pub(crate) fn debug_enum(formatter: &mut fmt::Formatter<'_>, value: i64, names: &'static str) -> fmt::Result {
    match name_of(names, |known| known == value) {
        Some(name) => formatter.write_str(name),
        None => write!(formatter, "{}({value})", names.lines().next().unwrap_or_default()),
    }
}

#[inline]
pub(crate) fn debug_union(formatter: &mut fmt::Formatter<'_>, name: &'static str) -> fmt::Result {
    write!(formatter, "{name} {{ .. }}")
}

/// `names` has the struct's name, then those of its fields.
///
/// # Safety
///
/// Each of `fields` points to a live, aligned value.
pub(crate) unsafe fn debug_struct<const N: usize>(
    formatter: &mut fmt::Formatter<'_>,
    names: &'static str,
    fields: [*const dyn fmt::Debug; N],
) -> fmt::Result {
    let mut names = names.split_ascii_whitespace();
    let mut output = formatter.debug_struct(names.next().unwrap_or_default());
    for (name, field) in names.zip(fields) {
        output.field(name, unsafe { &*field });
    }
    output.finish()
}

pub(crate) const fn assert_size<T>(size: usize, align: usize) {
    assert!(size_of::<T>() == size && align_of::<T>() == align, "Rust and C disagree on this type's size or alignment");
}

pub(crate) const fn assert_layout<T, const N: usize>(
    _: PhantomData<T>,
    size: usize,
    align: usize,
    offsets_in_c: [usize; N],
    offsets: [usize; N],
) {
    assert_size::<T>(size, align);
    let mut position = 0;
    while position < N {
        assert!(offsets[position] == offsets_in_c[position], "Rust and C disagree on the offset of a field of this type");
        position += 1;
    }
}
