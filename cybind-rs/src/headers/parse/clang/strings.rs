//! Takes over the strings that libclang returns.

use std::ffi::CStr;

use clang_sys::{CXString, clang_disposeString, clang_getCString};

/// `string` comes straight from libclang.
pub fn take_bytes(string: CXString) -> Vec<u8> {
    // SAFETY: the characters are copied before the string is disposed of, once.
    unsafe {
        let characters = clang_getCString(string);
        let bytes =
            if characters.is_null() { Vec::new() } else { CStr::from_ptr(characters).to_bytes().to_vec() };
        clang_disposeString(string);
        bytes
    }
}

pub fn take_string(string: CXString) -> String {
    String::from_utf8(take_bytes(string))
        .unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into_owned())
}
