//! Converts structs and enums between the caller's release and the library's.
//!
//! "Ours" is the caller's side, and "theirs" the library's. Sizes, offsets and lengths are in bytes.

use std::alloc::{self, Layout};

/// How one value of the caller's maps to the library's.
pub(crate) struct Conversion {
    /// The size of the caller's value.
    pub size: usize,
    /// The size and alignment of the copy that the library gets. `None` if it gets the caller's own value.
    pub copy: Option<(usize, usize)>,
    pub library_reads: bool,
    pub library_writes: bool,
    pub shared: &'static [Shared],
    pub missing: &'static [MissingField],
    /// Those that depend on a union's tag come last.
    pub enums: &'static [EnumField],
}

/// A run of fields that both sides have.
pub(crate) struct Shared {
    pub ours: usize,
    pub theirs: usize,
    pub length: usize,
}

/// A field of the caller's that the library lacks.
pub(crate) struct MissingField {
    /// What an input must hold, and what a pure output gets.
    pub default: Fill,
    pub when: Option<Tag>,
    /// The message for a caller that sets the field.
    pub refusal: &'static str,
}

/// A number to store at an offset. Beyond its 8 bytes, the field holds zeros.
pub(crate) struct Fill {
    pub offset: usize,
    pub length: usize,
    pub value: i64,
}

/// The value of the 32-bit field that selects a member of a union.
pub(crate) struct Tag {
    pub offset: usize,
    pub value: i32,
}

/// An enum whose enumerators the library numbers differently. Numbers that are not listed stay as they are.
pub(crate) struct EnumField {
    pub ours: usize,
    pub theirs: usize,
    pub integer: Integer,
    pub when: Option<Tag>,
    /// A value that has only these bits is a set of flags, and each number below is then one bit.
    pub flag_bits: i64,
    pub to_library: &'static [(i64, i64)],
    pub to_caller: &'static [(i64, i64)],
    /// The caller's numbers that the library must not get, each with its message.
    pub refused: &'static [(i64, &'static str)],
}

#[derive(Clone, Copy)]
pub(crate) struct Integer {
    pub size: usize,
    pub is_signed: bool,
}

/// Values in the library's form. Dropping it leaves what the library wrote in the caller's values.
pub(super) struct Loan {
    conversion: &'static Conversion,
    ours: *mut u8,
    count: usize,
    copies: Option<Scratch>,
}

impl Conversion {
    /// Fails, and changes nothing, if the caller passes something that the library would misread.
    ///
    /// # Safety
    ///
    /// `ours` points to `count` values that outlive the loan. They are writable if the library writes them.
    pub(super) unsafe fn lend(&'static self, ours: *mut u8, count: usize) -> Result<Loan, &'static str> {
        // SAFETY: the caller's promise. The generator keeps every field inside its value.
        unsafe {
            if self.library_reads {
                for nth in 0..count {
                    self.check(ours.add(nth * self.size))?;
                }
            }
            let copies = self.copy.map(|layout| Scratch::new(layout, count));
            let loan = Loan { conversion: self, ours, count, copies };
            // Outputs are copied in too, so that a field which the library does not write stays as it was.
            for nth in 0..count {
                let (ours, theirs) = loan.pair(nth);
                for run in self.shared {
                    theirs.add(run.theirs).copy_from(ours.add(run.ours), run.length);
                }
                for field in self.enums.iter().rev() {
                    if is_selected(&field.when, ours) {
                        field.renumber(theirs.add(field.theirs), field.to_library);
                    }
                }
            }
            Ok(loan)
        }
    }

    /// # Safety
    ///
    /// `ours` points to an initialised value in the caller's layout.
    unsafe fn check(&self, ours: *const u8) -> Result<(), &'static str> {
        // SAFETY: the caller's promise. A missing field holds no padding.
        unsafe {
            for field in self.missing {
                if is_selected(&field.when, ours) && !field.default.is_stored(ours) {
                    return Err(field.refusal);
                }
            }
            for field in self.enums {
                for &(number, refusal) in field.refused {
                    if is_selected(&field.when, ours) && field.holds(field.integer.read(ours.add(field.ours)), number) {
                        return Err(refusal);
                    }
                }
            }
        }
        Ok(())
    }
}

impl Loan {
    /// What to pass to the library.
    pub fn theirs(&self) -> *mut u8 {
        self.pair(0).1
    }

    /// One of the caller's values, and the library's.
    fn pair(&self, nth: usize) -> (*mut u8, *mut u8) {
        let ours = self.ours.wrapping_add(nth * self.conversion.size);
        match (&self.copies, self.conversion.copy) {
            (Some(copies), Some((size, _))) => (ours, copies.start.wrapping_add(nth * size)),
            _ => (ours, ours),
        }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let conversion = self.conversion;
        if !conversion.library_writes {
            return;
        }
        for nth in 0..self.count {
            let (ours, theirs) = self.pair(nth);
            // SAFETY: as for `lend`.
            unsafe {
                for run in conversion.shared {
                    ours.add(run.ours).copy_from(theirs.add(run.theirs), run.length);
                }
                for field in conversion.enums {
                    if is_selected(&field.when, ours) {
                        field.renumber(ours.add(field.ours), field.to_caller);
                    }
                }
                for field in conversion.missing {
                    if !conversion.library_reads && is_selected(&field.when, ours) {
                        field.default.store(ours);
                    }
                }
            }
        }
    }
}

/// Whether the field is outside any union, or in the member that is in use in the struct at `ours`.
unsafe fn is_selected(when: &Option<Tag>, ours: *const u8) -> bool {
    // SAFETY: the generator keeps the tag inside the struct.
    when.as_ref().is_none_or(|tag| unsafe { ours.add(tag.offset).cast::<i32>().read_unaligned() } == tag.value)
}

impl EnumField {
    fn holds(&self, value: i64, number: i64) -> bool {
        if value != 0 && value & !self.flag_bits == 0 { value & number != 0 } else { value == number }
    }

    unsafe fn renumber(&self, place: *mut u8, changes: &[(i64, i64)]) {
        // SAFETY: `place` is this field.
        let value = unsafe { self.integer.read(place) };
        let (mut kept, mut changed) = (value, 0);
        for &(from, to) in changes {
            if self.holds(value, from) {
                (kept, changed) = (kept & !from, changed | to);
            }
        }
        // SAFETY: as above.
        unsafe { self.integer.write(place, kept | changed) };
    }
}

// Every supported target is little-endian.
impl Integer {
    pub(super) unsafe fn read(self, place: *const u8) -> i64 {
        let mut value = 0u64;
        // SAFETY: `place` holds an integer of this size, which is at most 8.
        unsafe { (&raw mut value).cast::<u8>().copy_from(place, self.size) };
        let unused = 64 - 8 * self.size as u32;
        if self.is_signed { (value << unused) as i64 >> unused } else { value as i64 }
    }

    pub(super) unsafe fn write(self, place: *mut u8, value: i64) {
        // SAFETY: as for `read`.
        unsafe { place.copy_from((&raw const value).cast(), self.size) };
    }
}

impl Fill {
    fn byte(&self, nth: usize) -> u8 {
        if nth < 8 { (self.value >> (8 * nth)) as u8 } else { 0 }
    }

    pub(super) unsafe fn store(&self, start: *mut u8) {
        for nth in 0..self.length {
            // SAFETY: the generator keeps the field inside the value at `start`.
            unsafe { start.add(self.offset + nth).write(self.byte(nth)) };
        }
    }

    unsafe fn is_stored(&self, start: *const u8) -> bool {
        // SAFETY: as for `store`.
        (0..self.length).all(|nth| unsafe { start.add(self.offset + nth).read() } == self.byte(nth))
    }
}

/// Zeroed memory that the library gets in place of the caller's.
pub(super) struct Scratch {
    pub start: *mut u8,
    layout: Layout,
}

impl Scratch {
    /// Room for `count` values of this size and alignment.
    pub fn new((size, align): (usize, usize), count: usize) -> Self {
        let layout = Layout::from_size_align(size.saturating_mul(count).max(1), align)
            .expect("the caller holds as many values, so they fit in memory");
        // SAFETY: the size is not 0.
        let start = unsafe { alloc::alloc_zeroed(layout) };
        if start.is_null() {
            alloc::handle_alloc_error(layout);
        }
        Self { start, layout }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it.
        unsafe { alloc::dealloc(self.start, self.layout) }
    }
}
