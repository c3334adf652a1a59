use std::ffi::CStr;
use std::ptr;

use super::{check, destroy, get_error_log, symbols, sys};
use crate::loader::Symbol;
use crate::{Error, Result, support};

const FUNCTION: &str = "nvJitLinkCreate";

/// Creates a linker with the given options, such as `-arch=sm_90`. Free it with [`destroy`].
/// This wraps [`sys::nvJitLinkCreate`].
///
/// # Errors
///
/// nvJitLink's own errors carry its log, which names the option that is wrong. An architecture whose number has
/// only one digit gives [`Error::Rejected`], because nvJitLink would end the process.
#[inline]
pub fn create(options: &[&CStr]) -> Result<sys::nvJitLinkHandle> {
    if let Some(option) = options.iter().find(|option| has_fatal_architecture(option)) {
        return Err(Error::rejected(FUNCTION, format_args!("{option:?} names no architecture")));
    }
    symbols::nvJitLinkCreate.resolve()?;
    let count = support::to_count(FUNCTION, options.len())?;
    let (options, mut linker) = (support::string_ptrs(options), ptr::null_mut());
    // SAFETY: `options` has `count` C strings, which nvJitLink copies.
    let status = unsafe { sys::nvJitLinkCreate(&mut linker, count, support::slice_ptr(&options).cast()) };
    match check(FUNCTION, status) {
        // nvJitLink makes a linker even when it fails, and leaves its explanation in that linker's log.
        Err(error) if !linker.is_null() => {
            // SAFETY: the linker is live, and nothing else has its handle.
            let (log, _) = unsafe { (get_error_log(linker), destroy(&mut linker)) };
            Err(error.with_log(log.unwrap_or_default().to_string_lossy()))
        }
        created => created.map(|()| linker),
    }
}

/// Whether `option` is like `-arch=sm_9`. nvJitLink reads the number as C's `atoi` does, which wraps around.
#[inline]
fn has_fatal_architecture(option: &CStr) -> bool {
    let option = option.to_string_lossy();
    let Some((_, number)) = option.strip_prefix("-arch=").and_then(|name| name.split_once('_')) else {
        return false;
    };
    let digits = number.split(|letter: char| !letter.is_ascii_digit()).next().unwrap_or_default();
    !digits.parse::<i32>().is_ok_and(|number| number >= 10)
}
