//! What stands between a caller and a library whose structs differ from the caller's.

use std::alloc::{self, Layout};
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
        let function = NonNull::new(function.cast_mut()).expect("a function's address is never null");
        Self { function, target: AtomicPtr::new(ptr::null_mut()) }
    }

    /// The library's function. It is set before anything can call the adapter.
    #[inline]
    pub fn target(&self) -> *mut c_void {
        self.target.load(Ordering::Acquire)
    }

    pub(super) fn wrap(&self, target: NonNull<c_void>) -> NonNull<c_void> {
        self.target.store(target.as_ptr(), Ordering::Release);
        self.function
    }
}

impl PartialEq for Adapter {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

/// Zeroed memory that the library gets in place of the caller's.
pub(super) struct Scratch {
    pub start: *mut u8,
    layout: Layout,
}

impl Scratch {
    /// Room for `count` structs of this size and alignment.
    #[inline]
    pub fn new((size, align): (usize, usize), count: usize) -> Self {
        let layout = Layout::from_size_align(size.saturating_mul(count).max(1), align)
            .expect("the caller holds as many structs, so they fit in memory");
        // SAFETY: the size is not 0.
        let start = unsafe { alloc::alloc_zeroed(layout) };
        if start.is_null() {
            alloc::handle_alloc_error(layout);
        }
        Self { start, layout }
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `new` allocated it.
        unsafe { alloc::dealloc(self.start, self.layout) }
    }
}
