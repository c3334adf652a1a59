//! Ids in an array of structs, which the library numbers differently from the caller.

use std::ops::RangeInclusive;

use super::conversion::Scratch;

/// Offsets are in bytes, and lead to 32-bit integers.
pub(crate) struct Renumbering {
    /// The size and alignment of one struct.
    pub layout: (usize, usize),
    pub id_offset: usize,
    pub status_offset: usize,
    pub success: i32,
    /// The status of a struct whose id is refused.
    pub refusal: i32,
    /// Runs of ids, each with the library's number for its first. `None` refuses them.
    pub changes: &'static [(RangeInclusive<u32>, Option<u32>)],
}

impl Renumbering {
    /// Calls `function` with the structs that are not refused, and how many those are.
    /// The caller's structs keep their own ids.
    ///
    /// # Safety
    ///
    /// `structs` points to `count` writable structs.
    pub(super) unsafe fn call(&self, structs: *mut u8, count: usize, function: &dyn Fn(*mut u8, usize) -> i32) -> i32 {
        let (size, scratch) = (self.layout.0, Scratch::new(self.layout, count));
        let id_of = |entry: *mut u8| entry.wrapping_add(self.id_offset).cast::<u32>();
        let mut passed = Vec::new();
        // SAFETY: the caller's promise, and `scratch` has room for as many.
        unsafe {
            for ours in (0..count).map(|nth| structs.add(nth * size)) {
                let id = id_of(ours).read_unaligned();
                let Some(their_id) = self.their_id(id) else {
                    ours.add(self.status_offset).cast::<i32>().write_unaligned(self.refusal);
                    continue;
                };
                let theirs = scratch.start.add(passed.len() * size);
                theirs.copy_from(ours, size);
                id_of(theirs).write_unaligned(their_id);
                passed.push((ours, theirs, id));
            }
            if passed.is_empty() {
                return self.success;
            }
            let status = function(scratch.start, passed.len());
            for (ours, theirs, id) in passed {
                ours.copy_from(theirs, size);
                id_of(ours).write_unaligned(id);
            }
            status
        }
    }

    fn their_id(&self, id: u32) -> Option<u32> {
        match self.changes.iter().find(|(run, _)| run.contains(&id)) {
            Some((run, first)) => first.map(|first| first.wrapping_add(id - run.start())),
            None => Some(id),
        }
    }
}
