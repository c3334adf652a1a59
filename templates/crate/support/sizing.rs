//! Count, then fetch.

use super::{filled, to_count, to_length};
use crate::{Error, Result};

/// The count can grow between two calls, but not for ever.
const MOST_TRIES: u32 = 16;

/// The search for a buffer size that holds all of a call's results.
pub(crate) struct Sizing {
    function: &'static str,
    capacity: usize,
    /// The most elements that the caller wants.
    limit: usize,
    tries: u32,
}

impl Sizing {
    /// A `capacity` of 0 makes the first try a query with null arrays.
    pub fn new(function: &'static str, capacity: usize) -> Self {
        Self { function, capacity, limit: usize::MAX, tries: 0 }
    }

    pub fn up_to(self, limit: impl TryInto<usize>) -> Self {
        Self { limit: to_length(limit), ..self }
    }

    /// A buffer for the next try, full of `value`.
    pub fn buffer<T: Clone>(&self, value: T) -> Result<Vec<T>> {
        filled(self.function, self.capacity, value)
    }

    /// The length of those buffers, in C's type.
    pub fn capacity<N: TryFrom<usize>>(&self) -> Result<N> {
        to_count(self.function, self.capacity)
    }

    /// Raises the capacity after a call asked for more, which it may do without saying how much.
    /// Returns whether another try is allowed.
    pub fn grow(&mut self, reported: impl TryInto<usize>) -> bool {
        let reported = to_length(reported);
        let wanted = if reported > self.capacity { reported } else { self.capacity.saturating_mul(2).max(16) };
        self.capacity = wanted.min(self.limit);
        self.tries += 1;
        self.tries < MOST_TRIES
    }

    /// Whether all that a successful call reported fitted. If not, grows for another try.
    pub fn was_enough(&mut self, reported: impl TryInto<usize>) -> Result<bool> {
        match to_length(reported).min(self.limit) {
            reported if reported <= self.capacity => Ok(true),
            reported if self.grow(reported) => Ok(false),
            _ => Err(Error::rejected(self.function, "the number of results keeps growing")),
        }
    }
}
