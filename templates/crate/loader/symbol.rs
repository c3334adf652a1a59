//! The slots that hold the addresses of functions and variables.

use std::ffi::c_void;
use std::hint::black_box;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering};

use super::error::{LoadError, LoadErrorKind};
use super::library::Library;

/// One revision of a function or variable, as wrappers and handwritten code name it.
pub(crate) trait Symbol: Copy {
    /// Loads the symbol, or says why it cannot be used.
    fn resolve(self) -> crate::Result<NonNull<c_void>>;

    /// The documented name, which may lack the symbol's suffix.
    fn function(self) -> &'static str;
}

pub(crate) struct Slot {
    pub link: Link,
    /// From `call_record!`. The loader goes by it, so it cannot differ from what is called.
    pub record: &'static str,
}

/// An address, and the library to get it from.
pub(crate) struct Link {
    /// Null until the first success. A failure is never stored.
    address: AtomicPtr<c_void>,
    library: &'static Library,
    /// A record that nothing reads. It is here so that a binary with one of the slots has it too.
    /// Pointing to the library's static keeps each codegen unit from having a copy.
    newest_pin: &'static &'static str,
}

/// Why there is nothing to call, in as much detail as a status code can hold.
pub(crate) enum Missing {
    Library,
    /// Absent or refused.
    Symbol,
}

/// A tuple of the arguments of a C function.
pub(crate) trait Arguments {
    /// # Safety
    ///
    /// As for [`call`].
    unsafe fn pass_to<R>(self, function: NonNull<c_void>) -> R;
}

impl Link {
    pub const fn new(library: &'static Library, newest_pin: &'static &'static str) -> Self {
        Self { address: AtomicPtr::new(ptr::null_mut()), library, newest_pin }
    }
}

/// Calls the function of `slot`, or `otherwise` if there is none to call.
///
/// # Safety
///
/// The function takes `arguments`, returns an `R`, and may be called so.
#[inline]
pub(crate) unsafe fn call<R>(slot: &Slot, arguments: impl Arguments, otherwise: fn(Missing) -> R) -> R {
    match slot.stored().map_or_else(|| slot.bind_or_missing(), Ok) {
        // SAFETY: the caller vouches for the signature.
        Ok(address) => unsafe { arguments.pass_to(address) },
        Err(missing) => otherwise(missing),
    }
}

impl Slot {
    #[inline]
    fn stored(&self) -> Option<NonNull<c_void>> {
        NonNull::new(self.link.address.load(Ordering::Acquire))
    }

    #[cold]
    #[inline(never)]
    fn bind_or_missing(&self) -> Result<NonNull<c_void>, Missing> {
        self.bind().map_err(|error| match error.kind() {
            LoadErrorKind::LibraryNotFound => Missing::Library,
            _ => Missing::Symbol,
        })
    }

    #[cold]
    #[inline(never)]
    fn bind(&self) -> Result<NonNull<c_void>, LoadError> {
        // An optimiser that saw what is read here could drop the rest of the records.
        let slot = black_box(self);
        let symbol = slot.field("symbol=").unwrap_or_default();
        let revision = slot.field("revision=").unwrap_or_default();
        let bound = slot.link.library.bind(symbol, revision, slot.field("since="));
        let address = bound.map_err(|error| error.for_symbol(symbol))?;
        slot.link.address.store(address.as_ptr(), Ordering::Release);
        Ok(address)
    }

    fn field(&self, key: &str) -> Option<&'static str> {
        self.record.split([' ', '\0']).find_map(|word| word.strip_prefix(key))
    }
}

impl Symbol for &'static Slot {
    #[inline]
    fn resolve(self) -> crate::Result<NonNull<c_void>> {
        match self.stored() {
            Some(address) => Ok(address),
            None => Ok(self.bind()?),
        }
    }

    fn function(self) -> &'static str {
        self.field("function=").unwrap_or_default()
    }
}
