//! Output structs that the library lays out differently from the caller.

use std::ffi::c_void;

use super::adapter::Scratch;

/// How one struct of the caller's maps to the library's. Sizes, offsets and lengths are in bytes.
pub(crate) struct Translation {
    /// The size of the caller's struct.
    pub size: usize,
    /// The size and alignment of the library's struct. `None` if the caller's own will do.
    pub scratch: Option<(usize, usize)>,
    pub shared: &'static [Shared],
    pub absent: &'static [Absent],
}

/// A run of fields that both have, with its offset in the caller's struct and in the library's.
pub(crate) struct Shared {
    pub ours: usize,
    pub theirs: usize,
    pub length: usize,
}

/// Fields of the caller's that the library lacks, and the number to store there.
pub(crate) struct Absent {
    pub ours: usize,
    pub length: usize,
    pub value: i64,
}

/// Structs in the library's layout. Dropping it leaves their contents in the caller's.
pub(crate) struct Loan {
    translation: &'static Translation,
    ours: *mut u8,
    count: usize,
    scratch: Option<Scratch>,
}

impl Translation {
    /// Copying in leaves a field that the library does not write as it was. A negative count is 0.
    ///
    /// # Safety
    ///
    /// `ours` is null, or points to `count` writable structs in the caller's layout that outlive the loan.
    pub unsafe fn lend(&'static self, ours: *mut c_void, count: impl TryInto<usize>) -> Loan {
        let count = if ours.is_null() { 0 } else { count.try_into().unwrap_or(0) };
        let scratch = self.scratch.filter(|_| !ours.is_null()).map(|layout| Scratch::new(layout, count));
        let loan = Loan { translation: self, ours: ours.cast(), count, scratch };
        for (ours, theirs) in loan.structs() {
            // SAFETY: the caller's promise.
            unsafe { self.copy_in(ours, theirs) };
        }
        loan
    }

    /// The same, for as many structs as `count` points to. That is not read if there are none.
    ///
    /// # Safety
    ///
    /// As for `lend`, and `count` is null or readable.
    pub unsafe fn lend_counted<N: TryInto<usize>>(&'static self, ours: *mut c_void, count: *const N) -> Loan {
        // SAFETY: the caller's promise.
        unsafe { if ours.is_null() || count.is_null() { self.lend(ours, 0) } else { self.lend(ours, count.read()) } }
    }

    /// Whether every field that the library lacks already holds the number that stands for "absent".
    ///
    /// # Safety
    ///
    /// `ours` points to an initialised struct in the caller's layout.
    #[inline]
    pub(super) unsafe fn loses_nothing(&self, ours: *const c_void) -> bool {
        self.absent.iter().all(|run| {
            let absent = run.value.to_le_bytes();
            // A longer run may hold padding, which cannot be read.
            let Some(absent) = absent.get(..run.length) else { return false };
            // SAFETY: the caller's promise.
            absent == unsafe { std::slice::from_raw_parts(ours.cast::<u8>().add(run.ours), run.length) }
        })
    }

    /// The copies are untyped, so the caller's struct may be uninitialised.
    ///
    /// # Safety
    ///
    /// Each points to a struct in its layout. The generator keeps every run inside those.
    #[inline]
    unsafe fn copy_in(&self, ours: *const u8, theirs: *mut u8) {
        for run in self.shared {
            // SAFETY: the caller's promise.
            unsafe { theirs.add(run.theirs).copy_from(ours.add(run.ours), run.length) };
        }
    }

    /// # Safety
    ///
    /// As for `copy_in`.
    #[inline]
    unsafe fn copy_out(&self, ours: *mut u8, theirs: *const u8) {
        for run in self.shared {
            // SAFETY: the caller's promise.
            unsafe { ours.add(run.ours).copy_from(theirs.add(run.theirs), run.length) };
        }
        for run in self.absent {
            let bytes = i128::from(run.value).to_le_bytes();
            // SAFETY: the caller's promise.
            unsafe {
                ours.add(run.ours).write_bytes(0, run.length);
                ours.add(run.ours).copy_from(bytes.as_ptr(), run.length.min(bytes.len()));
            }
        }
    }
}

impl Loan {
    /// What to pass to the library.
    #[inline]
    pub fn theirs(&self) -> *mut c_void {
        self.scratch.as_ref().map_or(self.ours, |scratch| scratch.start).cast()
    }

    /// Each of the caller's structs, with the library's.
    #[inline]
    fn structs(&self) -> impl Iterator<Item = (*mut u8, *mut u8)> {
        let our_size = self.translation.size;
        let their_size = self.translation.scratch.map_or(our_size, |(size, _)| size);
        let (ours, theirs) = (self.ours, self.theirs().cast::<u8>());
        (0..self.count).map(move |nth| (ours.wrapping_add(nth * our_size), theirs.wrapping_add(nth * their_size)))
    }
}

impl Drop for Loan {
    #[inline]
    fn drop(&mut self) {
        for (ours, theirs) in self.structs() {
            // SAFETY: as for `lend`.
            unsafe { self.translation.copy_out(ours, theirs) };
        }
    }
}
