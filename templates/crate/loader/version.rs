//! A loaded library's version, and how to ask for it.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fmt;
use std::mem::transmute;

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
    const EMPTY: Self = Self { parts: [0; MOST_PARTS], reported: 0 };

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

    /// With a scale of `[1000, 10]`, 1190 is 1.19.
    fn from_number(number: c_int, scale: &[u32]) -> Option<Self> {
        let mut rest = if number >= 0 { number as u32 } else { return None };
        let mut version = Self::EMPTY;
        for &unit in if scale.is_empty() { &[1] } else { scale } {
            let Some(part) = rest.checked_div(unit) else { break };
            version.push(part);
            rest %= unit;
        }
        if version.reported > 0 { Some(version) } else { None }
    }

    /// The first run of dotted numbers in `text`.
    pub(super) fn from_text(text: &[u8]) -> Option<Self> {
        let (mut version, mut part) = (Self::EMPTY, None);
        for &byte in text {
            match (byte, part) {
                (b'0'..=b'9', _) => part = Some(part.unwrap_or(0u32).checked_mul(10)?.checked_add(u32::from(byte - b'0'))?),
                (b'.', Some(_)) => version.push(part.take()?),
                (_, None) if version.reported == 0 => {}
                _ => break,
            }
        }
        if let Some(last) = part {
            version.push(last);
        }
        if version.reported > 0 { Some(version) } else { None }
    }

    fn push(&mut self, part: u32) {
        if self.reported < MOST_PARTS {
            self.parts[self.reported] = part;
            self.reported += 1;
        }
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
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut text, mut position) = (format!("{}", self.major()), 1);
        while position < self.reported {
            text += &format!(".{}", self.parts[position]);
            position += 1;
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

/// The function that reports a library's version, by its shape.
pub(crate) enum Probe {
    /// `status f(int *)`. `call` knows the status type, and says whether the call succeeded.
    Stores { symbol: &'static str, scale: &'static [u32], call: unsafe fn(*mut c_void, *mut c_int) -> bool },
    /// `int f(void)`
    Number { symbol: &'static str, scale: &'static [u32] },
    /// `const char *f(void)`
    Text { symbol: &'static str },
}

impl Probe {
    /// The error completes "its version cannot be read: …".
    pub(super) fn read(&self, library: &Handle) -> Result<Version, String> {
        let (Self::Stores { symbol, .. } | Self::Number { symbol, .. } | Self::Text { symbol }) = *self;
        let Some(address) = library.symbol(symbol) else { return Err(format!("it does not export {symbol}")) };
        let function = address.as_ptr();
        // SAFETY: the generator checked the function's shape against the headers of every release.
        let version = unsafe {
            match *self {
                Self::Stores { scale, call, .. } => {
                    let mut number = -1;
                    if call(function, &raw mut number) { Version::from_number(number, scale) } else { None }
                }
                Self::Number { scale, .. } => {
                    let function = transmute::<*mut c_void, unsafe extern "C" fn() -> c_int>(function);
                    Version::from_number(function(), scale)
                }
                Self::Text { .. } => {
                    let text = transmute::<*mut c_void, unsafe extern "C" fn() -> *const c_char>(function)();
                    if text.is_null() {
                        None
                    } else {
                        Version::from_text(CStr::from_ptr(text).to_bytes())
                    }
                }
            }
        };
        if let Some(version) = version { Ok(version) } else { Err(format!("{symbol} failed")) }
    }
}
