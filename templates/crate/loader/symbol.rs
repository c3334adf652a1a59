//! The slots that hold the addresses of functions and variables.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering};

use super::error::{LoadError, LoadErrorKind};
use super::library::Library;
use super::words::Words;

/// One revision of a function or variable.
pub(crate) trait Symbol: Copy {
    fn row(self) -> Row;

    #[inline]
    fn address(self) -> Result<NonNull<c_void>, Missing> {
        match self.row().get() {
            Some(address) => Ok(address),
            None => self.row().first_address(),
        }
    }

    #[inline]
    fn resolve(self) -> crate::Result<NonNull<c_void>> {
        match self.row().get() {
            Some(address) => Ok(address),
            None => Ok(self.row().fill()?),
        }
    }

    /// The documented name, which may lack the symbol's suffix. Finding it is slow.
    fn function(self) -> &'static str {
        self.row().words().at(1)
    }
}

/// Null until the first success. A failure is never stored.
pub(crate) type Slot = AtomicPtr<c_void>;

/// The symbols that one release introduced.
pub(crate) struct Table<Slots: ?Sized = [Slot]> {
    library: &'static Library,
    /// The release whose layouts the callers use.
    revision: &'static str,
    /// A line each: the first release that has the symbol, the documented name, and the symbol.
    rows: &'static str,
    slots: Slots,
}

impl<const N: usize> Table<[Slot; N]> {
    pub const fn new(library: &'static Library, revision: &'static str, rows: &'static str) -> Self {
        Self { library, revision, rows, slots: [const { Slot::new(ptr::null_mut()) }; N] }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Row(pub &'static Table, pub usize);

/// Why there is nothing to call, in as much detail as a status code can hold.
pub(crate) enum Missing {
    Library,
    /// Absent or refused.
    Symbol,
}

impl Row {
    #[inline]
    fn get(self) -> Option<NonNull<c_void>> {
        NonNull::new(self.0.slots[self.1].load(Ordering::Acquire))
    }

    /// The table from this row on.
    fn words(self) -> Words<'static> {
        let (rows, mut start, mut row) = (self.0.rows.as_bytes(), 0, 0);
        while row < self.1 {
            row += (rows[start] == b'\n') as usize;
            start += 1;
        }
        Words(self.0.rows.split_at(start).1)
    }

    #[cold]
    #[inline(never)]
    fn first_address(self) -> Result<NonNull<c_void>, Missing> {
        match self.fill() {
            Ok(address) => Ok(address),
            Err(error) if matches!(error.kind(), LoadErrorKind::LibraryNotFound) => Err(Missing::Library),
            Err(_) => Err(Missing::Symbol),
        }
    }

    #[cold]
    #[inline(never)]
    fn fill(self) -> Result<NonNull<c_void>, LoadError> {
        let words = self.words();
        let (since, symbol) = (words.at(0), words.at(2));
        match self.0.library.bind(symbol, self.0.revision, Some(since)) {
            Ok(address) => {
                self.0.slots[self.1].store(address.as_ptr(), Ordering::Release);
                Ok(address)
            }
            Err(error) => Err(error.for_symbol(symbol)),
        }
    }
}
