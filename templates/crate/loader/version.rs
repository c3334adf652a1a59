//! A loaded library's version, and how to ask for it.

use std::ffi::{CStr, c_char, c_void};
use std::fmt;

use super::patterns;
use super::system::Handle;

const MOST_PARTS: usize = 4;

/// The version that a library reports for itself, which need not be its release's number.
///
/// Versions order by their numbers, and a part that is not reported counts as 0.
#[derive(Clone, Copy)]
pub struct Version {
    parts: [u32; MOST_PARTS],
    reported: usize,
}

impl Version {
    /// A version to compare with.
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self { parts: [major, minor, patch, 0], reported: 3 }
    }

    /// The first number.
    pub const fn major(self) -> u32 {
        self.parts[0]
    }

    /// The second number.
    pub const fn minor(self) -> u32 {
        self.parts[1]
    }

    /// The third number, or 0 if the library reports none.
    pub const fn patch(self) -> u32 {
        self.parts[2]
    }

    /// How many parts both versions start with.
    pub(super) fn shared_parts(&self, other: &Self) -> usize {
        let (ours, theirs) = (self.parts(), other.parts());
        (0..ours.len().min(theirs.len())).take_while(|&nth| ours[nth] == theirs[nth]).count()
    }

    pub(super) fn parts(&self) -> &[u32] {
        &self.parts[..self.reported]
    }

    /// `None` if there is no part, or one is out of range.
    pub(crate) fn from_parts<T: Copy + TryInto<u32>>(parts: &[T]) -> Option<Self> {
        let mut version = Self { parts: [0; MOST_PARTS], reported: parts.len().min(MOST_PARTS) };
        for (slot, &part) in version.parts.iter_mut().zip(parts) {
            *slot = part.try_into().ok()?;
        }
        (!parts.is_empty()).then_some(version)
    }

    /// With a scale of `[1000, 10]`, 1190 is 1.19.
    pub(crate) fn from_number(number: impl TryInto<u64>, scale: &[u64]) -> Option<Self> {
        let mut rest: u64 = number.try_into().ok()?;
        let mut parts = Vec::new();
        for unit in scale {
            parts.push(rest / unit);
            rest %= unit;
        }
        Self::from_parts(&parts)
    }

    /// The first run of dotted numbers in `text`.
    pub(super) fn from_text(text: &str) -> Option<Self> {
        let bytes = text.as_bytes();
        let mut end = bytes.iter().position(u8::is_ascii_digit)?;
        while let [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] = bytes[end..] {
            end += 1;
        }
        Self::from_parts(&patterns::numbers(text[..end].as_ref()))
    }

    /// # Safety
    ///
    /// `text` is null or a C string.
    #[inline]
    pub(crate) unsafe fn from_c_string(text: *const c_char) -> Option<Self> {
        if text.is_null() {
            return None;
        }
        // SAFETY: the caller's promise.
        Self::from_text(&unsafe { CStr::from_ptr(text) }.to_string_lossy())
    }
}

impl PartialEq for Version {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.parts == other.parts
    }
}

impl Eq for Version {}

impl Ord for Version {
    #[inline]
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.parts.cmp(&other.parts)
    }
}

impl PartialOrd for Version {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl std::hash::Hash for Version {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.parts.hash(state);
    }
}

impl fmt::Display for Version {
    #[inline]
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = self.major().to_string();
        for part in &self.parts()[1..] {
            text += &format!(".{part}");
        }
        formatter.pad(&text)
    }
}

impl fmt::Debug for Version {
    #[inline]
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// The function that reports a library's version.
pub(crate) struct Probe {
    pub symbol: &'static str,
    /// Calls the function at this address. `None` if it fails.
    pub call: unsafe fn(*mut c_void) -> Option<Version>,
}

impl Probe {
    /// The error completes "its version cannot be read: …".
    pub(super) fn read(&self, library: &Handle) -> Result<Version, String> {
        let symbol = self.symbol;
        let address = library.symbol(symbol).ok_or_else(|| format!("it does not export {symbol}"))?;
        // SAFETY: the generator checked the function's signature against the headers of every release.
        unsafe { (self.call)(address.as_ptr()) }.ok_or_else(|| format!("{symbol} failed"))
    }
}
