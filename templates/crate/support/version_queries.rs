// A public module includes this file if its library reports a version that tells the releases apart.

/// Treats a loaded library of an unknown version as if it were of the known release `like`.
///
/// # Safety
///
/// Every struct of the loaded library has the layout that it has in `like`.
#[inline]
pub unsafe fn assume_compatible(like: &str) -> Result<()> {
    unsafe { LIBRARY.assume_compatible(like) }
}

/// Whether the loaded library fills `field` of the C struct `record`. One that it lacks holds a stand-in value.
#[inline]
pub fn has_field(record: &str, field: &str) -> Result<bool> {
    LIBRARY.has_field(record, field)
}
