//! The inside of an owning type.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// An object that another one was made from, and that must outlive it.
pub(crate) type Kept = Arc<dyn Any>;

/// Destroys the handle `R` when it is dropped, and only then lets go of its parent `P` and of the kept objects.
pub(crate) struct Owner<R: Copy, P> {
    raw: R,
    destroy: unsafe fn(R, &P),
    /// Set by `into_raw`, which cannot take the owner apart while other objects keep it alive.
    is_released: AtomicBool,
    _kept: Vec<Kept>,
    parent: P,
    /// The spec says whether a handle may cross threads, even if it is an integer.
    _local: PhantomData<*mut ()>,
}

impl<R: Copy, P> Owner<R, P> {
    /// # Safety
    ///
    /// `destroy` may be called once with `raw`, at any time while `parent` and `kept` are alive.
    #[inline]
    pub unsafe fn new(raw: R, parent: P, kept: Vec<Kept>, destroy: unsafe fn(R, &P)) -> Self {
        Self { raw, destroy, is_released: AtomicBool::new(false), _kept: kept, parent, _local: PhantomData }
    }

    #[inline]
    pub fn raw(&self) -> R {
        self.raw
    }

    #[inline]
    pub fn parent(&self) -> &P {
        &self.parent
    }

    /// Gives the handle, which will not be destroyed.
    #[inline]
    pub fn release(&self) -> R {
        // Dropping an `Arc` orders this store before the drop of its content.
        self.is_released.store(true, Ordering::Relaxed);
        self.raw
    }
}

impl<R: Copy, P> Drop for Owner<R, P> {
    #[inline]
    fn drop(&mut self) {
        if !*self.is_released.get_mut() {
            // SAFETY: the promise of the caller of `new`. The fields are dropped after this call.
            unsafe { (self.destroy)(self.raw, &self.parent) }
        }
    }
}

impl<R: Copy + fmt::Debug, P> fmt::Debug for Owner<R, P> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw.fmt(formatter)
    }
}

/// A struct on the heap, for a library that initialises it and then keeps its address.
pub(crate) struct Storage<T>(*mut T);

impl<T: Default> Storage<T> {
    #[inline]
    pub fn new() -> Self {
        Self(Box::into_raw(Box::default()))
    }
}

impl<T> Storage<T> {
    /// # Safety
    ///
    /// `raw` comes from [`Self::into_raw`], and is not used again.
    #[inline]
    pub unsafe fn from_raw(raw: *mut T) -> Self {
        Self(raw)
    }

    #[inline]
    pub fn as_ptr(&self) -> *mut T {
        self.0
    }

    #[inline]
    pub fn into_raw(self) -> *mut T {
        ManuallyDrop::new(self).0
    }
}

impl<T> Drop for Storage<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the pointer comes from `Box::into_raw`, and this is its only owner.
        drop(unsafe { Box::from_raw(self.0) });
    }
}
