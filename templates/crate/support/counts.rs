//! Turns the lengths of slices into C's counts, and back.

use std::ops::Deref;

use crate::loader::Symbol;
use crate::{Error, Result};

/// The length of an optional slice that is not there.
const ABSENT: usize = usize::MAX;

/// Why slices have no count. It needs no `drop`, so matching on it compiles faster than on an `Error`.
pub(crate) enum BadLength {
    Unequal(usize, usize),
    TooLong(usize),
}

impl BadLength {
    #[cold]
    #[inline]
    fn error(self, function: &'static str) -> Error {
        let reason = match self {
            Self::Unequal(first, other) => format!("slices that share a length have {first} and {other} elements"),
            Self::TooLong(length) => format!("{length} elements are more than its count can hold"),
        };
        Error::Rejected { function, reason }
    }
}

#[cold]
pub(crate) fn refuse<T>(symbol: impl Symbol, cause: BadLength) -> Result<T> {
    Err(cause.error(symbol.function()))
}

#[inline]
pub(crate) fn count<N: TryFrom<usize>>(length: usize) -> Result<N, BadLength> {
    if let Ok(count) = N::try_from(length) { Ok(count) } else { Err(BadLength::TooLong(length)) }
}

/// The one length of all the slices that are there.
#[inline]
pub(crate) fn shared_count<N: TryFrom<usize>, const SLICES: usize>(lengths: [usize; SLICES]) -> Result<N, BadLength> {
    let mut shared = ABSENT;
    for length in lengths {
        if shared == ABSENT {
            shared = length;
        } else if length != ABSENT && length != shared {
            return Err(BadLength::Unequal(shared, length));
        }
    }
    count(if shared == ABSENT { 0 } else { shared })
}

#[inline]
pub(crate) fn length<T>(values: &Option<impl Deref<Target = [T]>>) -> usize {
    if let Some(values) = values { values.len() } else { ABSENT }
}

#[inline]
pub(crate) fn to_count<N: TryFrom<usize>>(function: &'static str, length: usize) -> Result<N> {
    match count(length) {
        Ok(count) => Ok(count),
        Err(cause) => Err(cause.error(function)),
    }
}

/// A negative count stands for no elements.
#[inline]
pub(crate) fn to_length(count: impl TryInto<usize>) -> usize {
    count.try_into().unwrap_or(0)
}
