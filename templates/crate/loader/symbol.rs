//! The slots that hold the addresses of functions and variables.

use std::ffi::c_void;
use std::hint::black_box;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering};

use super::adapter;
use super::error::{LoadError, LoadErrorKind};

/// One revision of a function or variable, as wrappers and handwritten code name it.
pub(crate) trait Symbol: Copy {
    /// Loads the symbol, or says why it cannot be used.
    fn resolve(self) -> crate::Result<NonNull<c_void>>;

    /// The documented name, which may lack the symbol's suffix.
    fn function(self) -> &'static str;
}

/// Where slots get their addresses: one file of a library, or a portable module's choice among them.
pub(crate) trait Provider: Sync {
    /// What fills the slot of `symbol` for bindings of the release `revision`.
    /// `since` is the first release that serves it, if that is known.
    fn bind(&'static self, symbol: &str, revision: &str, since: Option<&str>) -> Result<NonNull<c_void>, LoadError>;
}

pub(crate) struct Slot {
    /// Null until the first success. A failure is never stored.
    pub address: AtomicPtr<c_void>,
    pub source: &'static Source,
    /// From `call_record!`. The loader goes by it, so it cannot differ from what is called.
    pub record: &'static str,
}

#[allow(clippy::declare_interior_mutable_const, reason = "each slot is meant to get a copy")]
pub(crate) const UNBOUND: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// What the slots of one file of functions share.
pub(crate) struct Source {
    pub provider: &'static dyn Provider,
    /// A record that nothing reads. It is here so that a binary with one of the slots has it too.
    /// Pointing to the library's static keeps each codegen unit from having a copy.
    pub newest_pin: &'static &'static str,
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
        NonNull::new(self.address.load(Ordering::Acquire))
    }

    /// Fails if an adapter refused the call that this thread has just made through the slot.
    #[inline]
    pub(crate) fn check_refusal(&self) -> crate::Result<()> {
        if adapter::ANY_REFUSAL.load(Ordering::Relaxed) { self.refusal() } else { Ok(()) }
    }

    #[cold]
    #[inline(never)]
    fn refusal(&self) -> crate::Result<()> {
        match adapter::refusal(self.address.load(Ordering::Acquire)) {
            Some(error) => Err(error.for_symbol(self.field("symbol=").unwrap_or_default()).into()),
            None => Ok(()),
        }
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
        let bound = slot.source.provider.bind(symbol, revision, slot.field("oldest=").or(slot.field("since=")));
        let address = bound.map_err(|error| error.for_symbol(symbol))?;
        slot.address.store(address.as_ptr(), Ordering::Release);
        Ok(address)
    }

    fn field(&self, key: &str) -> Option<&'static str> {
        field(self.record, key)
    }
}

/// The value in `record` after `key`, which ends in `=`.
pub(super) fn field(record: &'static str, key: &str) -> Option<&'static str> {
    record.split([' ', '\0']).find_map(|word| word.strip_prefix(key))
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
