//! Calls a library whose output struct is laid out differently from the caller's.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering};

/// A generated function that takes a symbol's place, and the symbol that it calls.
pub(crate) struct Adapter {
    function: NonNull<c_void>,
    target: AtomicPtr<c_void>,
}

// SAFETY: `function` is the address of code.
unsafe impl Sync for Adapter {}

impl Adapter {
    pub const fn new(function: *const c_void) -> Self {
        let Some(function) = NonNull::new(function.cast_mut()) else { panic!("a function's address is never null") };
        Self { function, target: AtomicPtr::new(ptr::null_mut()) }
    }

    /// The library's function. It is set before anything can call the adapter.
    pub fn target(&self) -> *mut c_void {
        self.target.load(Ordering::Acquire)
    }

    pub(super) fn wrap(&self, target: NonNull<c_void>) -> NonNull<c_void> {
        self.target.store(target.as_ptr(), Ordering::Release);
        self.function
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

/// A struct in the library's layout. Dropping it leaves its contents in the caller's.
pub(crate) struct Loan {
    pub theirs: *mut c_void,
    ours: *mut u8,
    translation: &'static Translation,
    room: Vec<u8>,
}

impl Translation {
    /// Copying in leaves a field that the library does not write as it was.
    ///
    /// # Safety
    ///
    /// `ours` is null, or points to a writable struct in the caller's layout that outlives the loan.
    pub unsafe fn lend(&'static self, ours: *mut c_void) -> Loan {
        let mut loan = Loan { theirs: ours, ours: ours.cast(), translation: self, room: Vec::new() };
        let (false, Some((size, align))) = (ours.is_null(), self.scratch) else { return loan };
        loan.room = vec![0; size + align];
        // SAFETY: the generator keeps every run inside its struct. The copies are untyped, so the
        // caller's struct may be uninitialised.
        unsafe {
            let start = loan.room.as_mut_ptr();
            let theirs = start.add(start.addr().wrapping_neg() & (align - 1));
            for &(our_offset, their_offset, length) in self.shared {
                ptr::copy_nonoverlapping(loan.ours.add(our_offset), theirs.add(their_offset), length);
            }
            loan.theirs = theirs.cast();
        }
        loan
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if self.theirs.is_null() {
            return;
        }
        let (ours, theirs) = (self.ours, self.theirs.cast::<u8>());
        // SAFETY: as for `lend`.
        unsafe {
            if ours != theirs {
                for &(our_offset, their_offset, length) in self.translation.shared {
                    ptr::copy_nonoverlapping(theirs.add(their_offset), ours.add(our_offset), length);
                }
            }
            for &(offset, length, value) in self.translation.absent {
                let bytes = i128::from(value).to_le_bytes();
                ours.add(offset).write_bytes(0, length);
                ptr::copy_nonoverlapping(bytes.as_ptr(), ours.add(offset), length.min(bytes.len()));
            }
        }
    }
}
