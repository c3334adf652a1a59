//! A struct that states its version, on a library that may know only an older one.

use super::conversion::Conversion;

pub(crate) struct OlderVersions {
    /// That of a 32-bit integer, in every version.
    pub version_offset: usize,
    /// What it holds in the caller's struct.
    pub current: u32,
    /// The status by which the library rejects a version.
    pub wrong_version: i32,
    /// Newest first, each with what its version field holds.
    pub older: &'static [(u32, Conversion)],
}

impl OlderVersions {
    /// Calls `function` with the caller's struct, then with older versions while it rejects them.
    ///
    /// # Safety
    ///
    /// `ours` points to a writable struct of the version that it states.
    pub(super) unsafe fn call(&'static self, ours: *mut u8, function: &dyn Fn(*mut u8) -> i32) -> i32 {
        let version_of = |any: *mut u8| any.wrapping_add(self.version_offset).cast::<u32>();
        // SAFETY: the caller's promise. The struct is known to be the current one before it is translated.
        unsafe {
            if version_of(ours).read_unaligned() != self.current {
                return function(ours);
            }
            let mut status = function(ours);
            for (version, conversion) in self.older {
                if status != self.wrong_version {
                    break;
                }
                // If the older version lacks an input that is set, the library's own error stands.
                let Ok(loan) = conversion.lend(ours, 1) else { break };
                version_of(loan.theirs()).write_unaligned(*version);
                status = function(loan.theirs());
                drop(loan);
                version_of(ours).write_unaligned(self.current);
            }
            status
        }
    }
}
