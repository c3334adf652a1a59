//! Count, then fetch.

use super::{filled, to_count, to_length};
use crate::{Error, Result};

/// The count can grow between two calls, but not for ever.
const MOST_TRIES: u32 = 16;

/// How many elements the next try of a call has room for.
pub(crate) struct Room {
    function: &'static str,
    length: usize,
    tries: u32,
}

impl Room {
    /// A `length` of 0 makes the first try a query with null arrays.
    pub fn new(function: &'static str, length: usize) -> Self {
        Self { function, length, tries: 0 }
    }

    pub fn filled<T: Clone>(&self, value: T) -> Result<Vec<T>> {
        filled(self.function, self.length, value)
    }

    pub fn count<N: TryFrom<usize>>(&self) -> Result<N> {
        to_count(self.function, self.length)
    }

    /// Makes more room after a call asked for it, which it may do without saying how much.
    /// Returns whether another try is allowed.
    pub fn grow(&mut self, reported: impl TryInto<usize>) -> bool {
        let reported = to_length(reported);
        self.length = if reported > self.length { reported } else { self.length.saturating_mul(2).max(16) };
        self.tries += 1;
        self.tries < MOST_TRIES
    }

    /// Whether all that a successful call reported fitted. If not, makes room for another try.
    pub fn held(&mut self, reported: impl TryInto<usize>) -> Result<bool> {
        match to_length(reported) {
            reported if reported <= self.length => Ok(true),
            reported if self.grow(reported) => Ok(false),
            _ => Err(Error::rejected(self.function, "the number of results keeps growing")),
        }
    }
}
