use std::ffi::CStr;
use std::ptr;

use super::{check, destroy, symbols, sys};
use crate::loader::Symbol;
use crate::{Result, support};

/// Creates an empty fat binary with the given options. Free it with [`destroy`].
/// This wraps [`sys::nvFatbinCreate`].
#[inline]
pub fn create(options: &[&CStr]) -> Result<sys::nvFatbinHandle> {
    symbols::nvFatbinCreate.resolve()?;
    let (options, mut handle) = (support::string_ptrs(options), ptr::null_mut());
    // SAFETY: `options` has that many C strings, which nvFatbin copies.
    let status =
        unsafe { sys::nvFatbinCreate(&mut handle, support::slice_ptr(&options).cast(), options.len()) };
    let created = check("nvFatbinCreate", status);
    // nvFatbin makes the object even when it refuses an option.
    if created.is_err() && !handle.is_null() {
        // SAFETY: the object is live, and nothing else has its handle.
        let _ = unsafe { destroy(&mut handle) };
    }
    created.map(|()| handle)
}
