//! The slot that holds one function's address.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering};

use super::error::{LoadError, LoadErrorKind};
use super::library::Library;

/// One revision of a function or variable.
pub(crate) struct Symbol {
    /// Null until the first success. A failure is never stored.
    slot: AtomicPtr<c_void>,
    library: &'static Library,
    /// The documented name, which may lack the symbol's suffix.
    function: &'static str,
    name: &'static str,
    /// The release whose layouts the caller uses.
    revision: &'static str,
    /// The first release that has the symbol.
    since: &'static str,
}

/// Why there is nothing to call, in as much detail as a status code can hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Missing {
    Library,
    /// Absent or refused.
    Symbol,
}

impl Symbol {
    pub const fn new(
        library: &'static Library,
        function: &'static str,
        name: &'static str,
        revision: &'static str,
        since: &'static str,
    ) -> Self {
        Self { slot: AtomicPtr::new(ptr::null_mut()), library, function, name, revision, since }
    }

    pub const fn function(&self) -> &'static str {
        self.function
    }

    pub const fn name(&self) -> &'static str {
        self.name
    }

    #[inline]
    pub fn address(&'static self) -> Result<NonNull<c_void>, Missing> {
        match NonNull::new(self.slot.load(Ordering::Acquire)) {
            Some(address) => Ok(address),
            None => self.first_address(),
        }
    }

    #[inline]
    pub fn resolve(&'static self) -> crate::Result<()> {
        if self.slot.load(Ordering::Acquire).is_null() {
            self.fill()?;
        }
        Ok(())
    }

    #[cold]
    #[inline(never)]
    fn first_address(&self) -> Result<NonNull<c_void>, Missing> {
        self.fill().map_err(|error| match error.kind() {
            LoadErrorKind::LibraryNotFound => Missing::Library,
            _ => Missing::Symbol,
        })
    }

    #[cold]
    #[inline(never)]
    fn fill(&self) -> Result<NonNull<c_void>, LoadError> {
        let address = self
            .library
            .bind(self.name, self.revision, self.since)
            .map_err(|error| error.for_symbol(self.name))?;
        self.slot.store(address.as_ptr(), Ordering::Release);
        Ok(address)
    }
}
