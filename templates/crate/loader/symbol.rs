//! The slots that hold the addresses of functions and variables.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering};

use super::error::{LoadError, LoadErrorKind};
use super::library::Library;

/// One revision of a function or variable.
pub(crate) trait Symbol: Copy {
    fn slot(self) -> &'static Slot;

    fn row(self) -> Row;

    #[inline]
    fn address(self) -> Result<NonNull<c_void>, Missing> {
        match self.slot().get() {
            Some(address) => Ok(address),
            None => self.row().first_address(self.slot()),
        }
    }

    #[inline]
    fn resolve(self) -> crate::Result<NonNull<c_void>> {
        match self.slot().get() {
            Some(address) => Ok(address),
            None => Ok(self.row().fill(self.slot())?),
        }
    }

    /// The documented name, which may lack the symbol's suffix. Finding it is slow.
    fn function(self) -> &'static str {
        self.row().words()[1]
    }
}

/// Null until the first success. A failure is never stored.
pub(crate) struct Slot(AtomicPtr<c_void>);

impl Slot {
    pub const fn empty() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    #[inline]
    fn get(&self) -> Option<NonNull<c_void>> {
        NonNull::new(self.0.load(Ordering::Acquire))
    }
}

/// The symbols that one release introduced.
pub(crate) struct Table {
    pub library: &'static Library,
    /// The release whose layouts the callers use.
    pub revision: &'static str,
    /// A line each: the first release that has the symbol, the documented name, and the symbol.
    pub rows: &'static str,
}

#[derive(Clone, Copy)]
pub(crate) struct Row(pub &'static Table, pub usize);

/// Why there is nothing to call, in as much detail as a status code can hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Missing {
    Library,
    /// Absent or refused.
    Symbol,
}

impl Row {
    fn words(self) -> [&'static str; 3] {
        let mut words = self.0.rows.lines().nth(self.1).unwrap_or_default().split(' ');
        std::array::from_fn(|_| words.next().unwrap_or_default())
    }

    #[cold]
    #[inline(never)]
    fn first_address(self, slot: &Slot) -> Result<NonNull<c_void>, Missing> {
        self.fill(slot).map_err(|error| match error.kind() {
            LoadErrorKind::LibraryNotFound => Missing::Library,
            _ => Missing::Symbol,
        })
    }

    #[cold]
    #[inline(never)]
    fn fill(self, slot: &Slot) -> Result<NonNull<c_void>, LoadError> {
        let (Table { library, revision, .. }, [since, _, symbol]) = (self.0, self.words());
        let address = library.bind(symbol, revision, since).map_err(|error| error.for_symbol(symbol))?;
        slot.0.store(address.as_ptr(), Ordering::Release);
        Ok(address)
    }
}
