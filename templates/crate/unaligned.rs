//! The type of fields that C packs in a way that Rust has no `repr` for.

/// A field that may lie at any address. Copy `.0` to read it, and assign to `.0` to write it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[repr(C, packed)]
pub struct Unaligned<T>(pub T);
