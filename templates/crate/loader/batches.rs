//! A struct that ends in a counted array, whose length differs between releases.

use super::conversion::Scratch;

/// Offsets and sizes are in bytes.
pub(crate) struct Batches {
    /// That of a 32-bit integer.
    pub count_offset: usize,
    pub array_offset: usize,
    pub entry_size: usize,
    /// The length of the caller's array.
    pub capacity: usize,
    /// The shortest array of any release.
    pub per_call: usize,
    /// The largest size and alignment of any release's struct.
    pub scratch: (usize, usize),
    pub success: i32,
    /// The status for a count beyond `capacity`.
    pub too_many: i32,
}

impl Batches {
    /// Calls `function` with as many entries at a time as every release takes, in a struct that none
    /// can overrun. Stops at the first failure.
    ///
    /// # Safety
    ///
    /// `ours` points to a writable struct in the caller's layout.
    pub(super) unsafe fn call(&self, ours: *mut u8, function: &dyn Fn(*mut u8) -> i32) -> i32 {
        let scratch = Scratch::new(self.scratch, 1);
        let theirs = scratch.start;
        // SAFETY: the caller's promise. Both structs have the same fields before the array.
        unsafe {
            let count = ours.add(self.count_offset).cast::<u32>().read_unaligned() as usize;
            if count > self.capacity {
                return self.too_many;
            }
            // With no entries, the library still gets to answer.
            for first in (0..count.max(1)).step_by(self.per_call) {
                let entries = self.per_call.min(count - first);
                let our_entries = ours.add(self.array_offset + first * self.entry_size);
                theirs.copy_from(ours, self.array_offset);
                theirs.add(self.count_offset).cast::<u32>().write_unaligned(entries as u32);
                theirs.add(self.array_offset).copy_from(our_entries, entries * self.entry_size);
                let status = function(theirs);
                our_entries.copy_from(theirs.add(self.array_offset), entries * self.entry_size);
                if status != self.success {
                    return status;
                }
            }
        }
        self.success
    }
}
