//! Calls a library whose output struct is laid out differently from the caller's.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering};

/// A generated function that takes a symbol's place, and the symbol that it calls.
pub(crate) struct Adapter {
    function: *const c_void,
    target: AtomicPtr<c_void>,
}

// SAFETY: `function` is the address of code.
unsafe impl Sync for Adapter {}

impl Adapter {
    pub const fn new(function: *const c_void) -> Self {
        Self { function, target: AtomicPtr::new(ptr::null_mut()) }
    }

    /// The library's function. It is set before anything can call the adapter.
    pub fn target(&self) -> *mut c_void {
        self.target.load(Ordering::Acquire)
    }

    pub(super) fn wrap(&self, target: NonNull<c_void>) -> Option<NonNull<c_void>> {
        self.target.store(target.as_ptr(), Ordering::Release);
        NonNull::new(self.function.cast_mut())
    }
}

/// How one struct of the caller's maps to the library's. Offsets and lengths are in bytes.
pub(crate) struct Translation {
    /// The size and alignment of the library's struct. `None` if the caller's own will do.
    pub scratch: Option<(usize, usize)>,
    /// Runs of fields that both have: the caller's offset, the library's offset, the length.
    pub shared: &'static [(usize, usize, usize)],
    /// What the library lacks: the caller's offset, the length, and the number to store there.
    pub absent: &'static [(usize, usize, i64)],
}

impl Translation {
    /// Gives `call` a struct in the library's layout, and leaves the result in `ours`.
    ///
    /// # Safety
    ///
    /// `ours` is null, or points to a writable struct in the caller's layout.
    pub unsafe fn around<R>(&self, ours: *mut c_void, call: impl FnOnce(*mut c_void) -> R) -> R {
        if ours.is_null() {
            return call(ours);
        }
        let mut room = Vec::new();
        unsafe {
            let theirs = self.copy_in(ours.cast(), &mut room);
            let result = call(theirs.cast());
            self.copy_out(ours.cast(), theirs);
            result
        }
    }

    /// Returns the library's struct. Copying in leaves a field that the library does not write as it was.
    unsafe fn copy_in(&self, ours: *mut u8, room: &mut Vec<u8>) -> *mut u8 {
        let Some((size, align)) = self.scratch else { return ours };
        room.reserve(size + align);
        // SAFETY: the generator keeps every run inside its struct. The copies are untyped, so the
        // caller's struct may be uninitialised.
        unsafe {
            let start = room.as_mut_ptr();
            let theirs = start.add(start.addr().wrapping_neg() & (align - 1));
            theirs.write_bytes(0, size);
            for &(our_offset, their_offset, length) in self.shared {
                ptr::copy_nonoverlapping(ours.add(our_offset), theirs.add(their_offset), length);
            }
            theirs
        }
    }

    unsafe fn copy_out(&self, ours: *mut u8, theirs: *const u8) {
        // SAFETY: as for `copy_in`.
        unsafe {
            for &(our_offset, their_offset, length) in self.scratch.map_or(&[][..], |_| self.shared) {
                ptr::copy_nonoverlapping(theirs.add(their_offset), ours.add(our_offset), length);
            }
            for &(offset, length, value) in self.absent {
                let bytes = i128::from(value).to_le_bytes();
                ours.add(offset).write_bytes(0, length);
                ptr::copy_nonoverlapping(bytes.as_ptr(), ours.add(offset), length.min(bytes.len()));
            }
        }
    }
}
