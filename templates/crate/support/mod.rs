//! What generated definitions share, so that each of them stays short.

#[macro_use]
mod adapters;
#[macro_use]
mod functions;
#[macro_use]
mod macros;
mod arguments;
mod bits;
mod counts;
mod sizing;
mod tuples;

use core::fmt;
use core::marker::{PhantomData, PhantomPinned};

pub(crate) use arguments::*;
pub(crate) use bits::{read_bits, write_bits};
pub(crate) use counts::*;
pub(crate) use sizing::Sizing;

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

/// The symbol that the documented name `function` binds.
#[inline]
pub(crate) fn symbol_of<'a>(function: &'a str, renamed: &[&[(&str, &'a str)]]) -> &'a str {
    renamed.iter().copied().flatten().find(|(name, _)| *name == function).map_or(function, |(_, symbol)| symbol)
}

/// What `enumerators!` makes.
pub(crate) struct Enumerators {
    /// The enum's name, then a line with the value and name of each enumerator. The names of the newest
    /// release come last, and after a blank line if other names go before them.
    pub lines: &'static str,
}

impl Enumerators {
    pub const NONE: Self = Self { lines: "" };

    pub fn name_where(&self, is_wanted: impl Fn(i64) -> bool) -> Option<&'static str> {
        self.lines.lines().find_map(|line| {
            let (value, name) = line.split_once(' ')?;
            is_wanted(value.parse().ok()?).then_some(name)
        })
    }

    /// Whether the newest release has the number `newest` for what is called `name` here.
    pub fn is_numbered(&self, name: &str, newest: i64) -> bool {
        let names = Self { lines: self.lines.rsplit_once("\n\n").map_or(self.lines, |(_, newest)| newest) };
        names.name_where(|known| known as i32 == newest as i32) == Some(name)
    }
}

/// `names` has a word for the struct, then one for each of `fields`.
#[inline]
pub(crate) fn debug_struct<const N: usize>(
    formatter: &mut fmt::Formatter<'_>,
    names: &str,
    fields: [&dyn fmt::Debug; N],
) -> fmt::Result {
    let mut names = names.split_ascii_whitespace();
    let mut output = formatter.debug_struct(names.next().unwrap_or_default());
    for (name, field) in names.zip(fields) {
        output.field(name, field);
    }
    output.finish()
}

#[inline]
pub(crate) fn debug_enum(
    formatter: &mut fmt::Formatter<'_>,
    value: i64,
    enumerators: Enumerators,
) -> fmt::Result {
    match enumerators.name_where(|known| known == value) {
        Some(enumerator) => formatter.write_str(enumerator),
        None => write!(formatter, "{}({value})", enumerators.lines.lines().next().unwrap_or_default()),
    }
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
