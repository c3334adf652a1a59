//! Fills the fields that an older library's struct lacks, by asking that library for each.

use std::ffi::c_void;
use std::mem::transmute;

use super::conversion::Integer;
use super::library::Library;

pub(crate) struct Query {
    /// A function like `status get(int *value, key, subject)`.
    pub symbol: &'static str,
    /// The position and type of the adapted call's argument that is the query's subject.
    pub subject: (usize, Integer),
    pub success: i32,
    /// A function without parameters that clears the error which a failed query leaves behind.
    pub reset: Option<&'static str>,
    /// The offset of each 32-bit field in the caller's struct, and the library's key for it.
    pub fields: &'static [(usize, i64)],
}

impl Query {
    /// Does nothing unless the adapted call's `status` is success. A field whose query fails keeps its value.
    ///
    /// # Safety
    ///
    /// `ours` points to the caller's struct, and `arguments` are the addresses of the adapted call's arguments.
    pub(super) unsafe fn fill(&self, library: &Library, ours: *mut u8, arguments: &[*mut u8], status: i32) {
        let Some(function) = library.export(self.symbol).filter(|_| status == self.success) else { return };
        // SAFETY: the generator checked both signatures. On every supported target, an integer or pointer
        // argument takes one whole register, whatever its size.
        unsafe {
            let function = transmute::<*mut c_void, unsafe extern "C" fn(*mut i32, i64, i64) -> i32>(function.as_ptr());
            let subject = self.subject.1.read(arguments[self.subject.0]);
            for &(offset, key) in self.fields {
                let mut value = 0;
                if function(&mut value, key, subject) == self.success {
                    ours.add(offset).cast::<i32>().write_unaligned(value);
                } else if let Some(reset) = self.reset.and_then(|symbol| library.export(symbol)) {
                    transmute::<*mut c_void, unsafe extern "C" fn()>(reset.as_ptr())();
                }
            }
        }
    }
}
