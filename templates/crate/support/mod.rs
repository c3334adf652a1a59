//! What generated definitions share, so that each of them stays short.

#[macro_use]
mod macros;
mod arguments;
mod bits;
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

pub(crate) const fn assert_layout(rust: &[usize], c: &[usize]) {
    let mut position = 0;
    while position < c.len() {
        assert!(rust[position] == c[position], "this type's layout in Rust differs from its layout in C");
        position += 1;
    }
}
