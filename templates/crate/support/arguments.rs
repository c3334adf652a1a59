//! Carries references, slices and strings between Rust and C.

use std::ffi::{CStr, CString, c_char};
use std::ptr::{self, null_mut};

use super::{to_count, to_length};
use crate::{Error, Result};

/// C often leaves `const` off a pointer that it only reads.
#[inline]
pub(crate) fn ptr<T>(value: Option<&T>) -> *mut T {
    value.map_or(null_mut(), |value| ptr::from_ref(value).cast_mut())
}

#[inline]
pub(crate) fn mut_ptr<T>(value: Option<&mut T>) -> *mut T {
    value.map_or(null_mut(), ptr::from_mut)
}

/// Null if empty, which is how C says "none".
#[inline]
pub(crate) fn slice_ptr<T>(values: &[T]) -> *mut T {
    if values.is_empty() { null_mut() } else { values.as_ptr().cast_mut() }
}

#[inline]
pub(crate) fn slice_mut_ptr<T>(values: &mut [T]) -> *mut T {
    if values.is_empty() { null_mut() } else { values.as_mut_ptr() }
}

#[inline]
pub(crate) fn string_ptr<T>(text: Option<&CStr>) -> *mut T {
    text.map_or(null_mut(), |text| text.as_ptr().cast_mut().cast())
}

#[inline]
pub(crate) fn string_ptrs(texts: &[&CStr]) -> Vec<*const c_char> {
    texts.iter().map(|text| text.as_ptr()).collect()
}

/// Room for a text of `size` bytes, and for a final zero that the size may not count.
pub(crate) fn text_buffer(function: &'static str, size: impl TryInto<usize>) -> Result<Vec<u8>> {
    filled(function, to_length(size).saturating_add(1), 0)
}

/// The text before the first zero, or all of it.
pub(crate) fn c_string<T: Copy + Into<i16>>(buffer: &[T]) -> CString {
    let text: Vec<u8> = buffer.iter().map(|&byte| byte.into() as u8).take_while(|&byte| byte != 0).collect();
    CString::new(text).unwrap_or_default()
}

/// # Safety
///
/// `text` is null, which gives an empty string, or a C string.
#[inline]
pub(crate) unsafe fn owned_string(text: *const c_char) -> CString {
    if text.is_null() { CString::default() } else { unsafe { CStr::from_ptr(text) }.to_owned() }
}

/// A buffer for `count` outputs. A count that is negative or absurd is an error, not an abort.
pub(crate) fn filled<T: Clone>(
    function: &'static str,
    count: impl TryInto<usize>,
    value: T,
) -> Result<Vec<T>> {
    let Ok(length) = count.try_into() else { return Err(Error::rejected(function, "the count is negative")) };
    let mut values = Vec::new();
    if values.try_reserve_exact(length).is_err() {
        return Err(Error::rejected(function, format_args!("there is no memory for {length} elements")));
    }
    values.resize(length, value);
    Ok(values)
}

#[inline]
pub(crate) fn truncated<T>(mut values: Vec<T>, count: impl TryInto<usize>) -> Vec<T> {
    values.truncate(to_length(count));
    values
}

/// The values before the first `end`.
pub(crate) fn cut_at<T: PartialEq>(values: Vec<T>, end: T) -> Vec<T> {
    values.into_iter().take_while(|value| *value != end).collect()
}

/// # Safety
///
/// `values` is null or points to `count` elements.
pub(crate) unsafe fn copied<T: Copy>(values: *const T, count: impl TryInto<usize>) -> Vec<T> {
    match to_length(count) {
        length if length > 0 && !values.is_null() => {
            unsafe { std::slice::from_raw_parts(values, length) }.to_vec()
        }
        _ => Vec::new(),
    }
}

#[inline]
pub(crate) fn valid_entries<T>(slots: &[T], count: impl TryInto<usize>) -> &[T] {
    &slots[..to_length(count).min(slots.len())]
}

/// Returns the new count. Changes nothing if it fails.
pub(crate) fn store_entries<T: Copy, N: TryFrom<usize>>(
    field: &'static str,
    slots: &mut [T],
    values: &[T],
) -> Result<N> {
    let (capacity, length) = (slots.len(), values.len());
    let count = to_count(field, length)?;
    if length > capacity {
        return Err(Error::rejected(field, format_args!("{length} entries do not fit its {capacity} slots")));
    }
    slots[..length].copy_from_slice(values);
    Ok(count)
}
