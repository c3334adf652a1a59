//! A struct that states its version, on a library that may know only an older one.

use std::ffi::c_void;

use super::outputs::Translation;

pub(crate) struct OlderVersions {
    /// That of a 32-bit integer, in every version.
    pub version_offset: usize,
    /// What it holds in the caller's struct.
    pub current: u32,
    /// The status by which the library rejects a version.
    pub wrong_version: i32,
    /// Whether the library only writes the struct, but for its version.
    pub is_output: bool,
    /// Newest first, each with what its version field holds.
    pub older: &'static [(u32, Translation)],
}

impl OlderVersions {
    /// Calls `function` with the caller's struct, then with older versions while it rejects them.
    ///
    /// # Safety
    ///
    /// `ours` is null, or points to a writable struct of the version that it states.
    pub unsafe fn call(&'static self, ours: *mut c_void, function: impl Fn(*mut c_void) -> i32) -> i32 {
        let version_of = |any: *mut c_void| any.wrapping_byte_add(self.version_offset).cast::<u32>();
        // SAFETY: the caller's promise. The struct is known to be the current one before it is translated.
        unsafe {
            if ours.is_null() || version_of(ours).read_unaligned() != self.current {
                return function(ours);
            }
            let mut status = function(ours);
            for (version, translation) in self.older {
                if status != self.wrong_version || !(self.is_output || translation.loses_nothing(ours)) {
                    break;
                }
                let loan = translation.lend(ours, 1);
                version_of(loan.theirs()).write_unaligned(*version);
                status = function(loan.theirs());
                drop(loan);
                version_of(ours).write_unaligned(self.current);
            }
            status
        }
    }
}
