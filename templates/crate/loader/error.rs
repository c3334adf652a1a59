//! Why a library or one of its functions cannot be used.

use std::fmt;
use std::sync::Arc;

use super::version::Version;

/// Why a library or one of its functions cannot be used. The message gives the cause and what to do.
#[derive(Debug, Clone)]
pub struct LoadError {
    symbol: Option<&'static str>,
    /// Shared, so that repeating a failure is cheap.
    details: Arc<Details>,
}

#[derive(Debug)]
struct Details {
    kind: LoadErrorKind,
    library: &'static str,
    version: Option<Version>,
    message: String,
}

/// The kinds of [`LoadError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LoadErrorKind {
    /// No usable file was found, for the library or for one that it loads. The message lists each place tried.
    LibraryNotFound,
    /// The loaded library does not export the function.
    SymbolNotFound,
    /// The loaded library is of a known release that these bindings cannot call safely.
    Incompatible,
    /// The loaded library's version cannot be read, or is not one that these bindings know.
    UnknownVersion,
}

impl LoadError {
    pub(super) fn new(
        kind: LoadErrorKind,
        library: &'static str,
        version: Option<Version>,
        message: String,
    ) -> Self {
        Self { symbol: None, details: Arc::new(Details { kind, library, version, message }) }
    }

    pub(super) fn for_symbol(self, symbol: &'static str) -> Self {
        Self { symbol: Some(symbol), ..self }
    }

    /// What went wrong.
    pub fn kind(&self) -> LoadErrorKind {
        self.details.kind
    }

    /// The library's name, as its module spells it.
    pub fn library(&self) -> &'static str {
        self.details.library
    }

    /// The C symbol that was about to be called, if any.
    pub fn symbol(&self) -> Option<&'static str> {
        self.symbol
    }

    /// The version of the loaded library, if there is one and it can be read.
    pub fn loaded_version(&self) -> Option<Version> {
        self.details.version
    }
}

impl fmt::Display for LoadError {
    #[inline]
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(symbol) = self.symbol {
            write!(formatter, "cannot call {symbol}: ")?;
        }
        formatter.write_str(&self.details.message)
    }
}

impl std::error::Error for LoadError {}
