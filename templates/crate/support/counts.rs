//! Turns the lengths of slices into C's counts, and back, and checks numbers against their bounds.

use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::{Error, Result};

#[inline]
pub(crate) fn to_count<N: TryFrom<usize>>(function: &'static str, length: usize) -> Result<N> {
    N::try_from(length)
        .map_err(|_| Error::rejected(function, format!("{length} elements are more than its count can hold")))
}

/// The one length of several slices. `None` stands for an optional slice that is not there.
#[inline]
pub(crate) fn shared_count<N: TryFrom<usize>>(function: &'static str, lengths: &[Option<usize>]) -> Result<N> {
    let mut lengths = lengths.iter().flatten().copied();
    let first = lengths.next().unwrap_or(0);
    if let Some(other) = lengths.find(|&other| other != first) {
        let reason = format!("slices that share a length have {first} and {other} elements");
        return Err(Error::rejected(function, reason));
    }
    to_count(function, first)
}

/// A negative count stands for no elements.
#[inline]
pub(crate) fn to_length(count: impl TryInto<usize>) -> usize {
    count.try_into().unwrap_or(0)
}

pub(crate) fn within<N: Copy + Display + TryInto<i64>>(
    function: &'static str,
    what: &str,
    value: N,
    bounds: RangeInclusive<i64>,
) -> Result<()> {
    if value.try_into().is_ok_and(|value| bounds.contains(&value)) {
        return Ok(());
    }
    let (min, max) = bounds.into_inner();
    Err(Error::rejected(function, format_args!("{what} must be from {min} to {max}, not {value}")))
}
