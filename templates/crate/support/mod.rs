//! What generated definitions share, so that each of them stays short.

#[macro_use]
mod macros;
mod arguments;
mod bits;
mod calls;
mod room;

use core::ffi::c_void;
use core::fmt;

pub(crate) use arguments::*;
pub(crate) use bits::{read_bits, write_bits};
pub(crate) use room::Room;

use crate::loader::Symbol;

pub(crate) mod prelude {
    pub(crate) use std::ffi::{CStr, CString, c_char, c_int, c_long, c_uint, c_ulong, c_void};

    pub(crate) use crate::loader::Missing;
    pub(crate) use crate::{Result, support};
}

/// A pointer that C makes from a number.
pub(crate) const fn address<T>(number: usize) -> *mut T {
    core::ptr::without_provenance_mut(number)
}

pub(crate) fn address_of(symbol: &'static Symbol) -> crate::Result<*mut c_void> {
    symbol.resolve()?;
    let address =
        symbol.address().map_err(|_| crate::Error::rejected(symbol.name(), "the symbol is absent"))?;
    Ok(address.as_ptr())
}

/// The symbol that the documented name `function` binds. Each of `renames` reads `name=symbol`.
pub(crate) fn symbol_of<'a>(function: &'a str, renames: &[&'a str]) -> &'a str {
    renames.iter().find_map(|rename| rename.strip_prefix(function)?.strip_prefix('=')).unwrap_or(function)
}

pub(crate) fn debug_enum(
    formatter: &mut fmt::Formatter<'_>,
    ty: &str,
    value: i64,
    names: &[(i64, &str)],
) -> fmt::Result {
    match names.iter().find(|(known, _)| *known == value) {
        Some((_, name)) => formatter.write_str(name),
        None => write!(formatter, "{ty}({value})"),
    }
}

/// # Safety
///
/// `fields` point into the value at `start`.
pub(crate) const unsafe fn assert_layout<T, const N: usize>(
    start: *const T,
    size: usize,
    align: usize,
    fields: [*const u8; N],
    offsets: [usize; N],
) {
    assert!(size_of::<T>() == size && align_of::<T>() == align, "Rust and C disagree on this type's size or alignment");
    let mut position = 0;
    while position < N {
        let offset = unsafe { fields[position].offset_from_unsigned(start.cast()) };
        assert!(offset == offsets[position], "Rust and C disagree on the offset of a field of this type");
        position += 1;
    }
}
