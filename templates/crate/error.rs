//! Why a wrapper failed.

use std::{fmt, io};

use crate::loader::LoadError;
use crate::support::Enumerators;

/// What every wrapper returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a wrapper failed. Printing it needs no library.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The library or the function is absent, or is of a release that cannot be called safely.
    Load(LoadError),
    /// The function returned a failure status.
    #[non_exhaustive]
    Status {
        /// The C function.
        function: &'static str,
        /// What it returned.
        status: Status,
        /// The status of another library that the function passed on.
        cause: Option<Status>,
        /// What else the library said about the failure, if the caller has no other way to get it.
        log: Option<Box<str>>,
    },
    /// The function failed with an error of the operating system.
    #[non_exhaustive]
    Os {
        /// The C function.
        function: &'static str,
        /// The value of `errno`.
        source: io::Error,
    },
    /// The bindings did not make the call, or did not accept its result.
    #[non_exhaustive]
    Rejected {
        /// The C function, or the field that was being set.
        function: &'static str,
        /// What is wrong.
        reason: String,
    },
}

/// A library's status code. Codes that no known release defines are kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The number that C sees.
    pub code: i32,
    /// Its enumerator, if a known release has one.
    pub name: Option<&'static str>,
    /// Advice, for common failures.
    pub hint: Option<&'static str>,
}

/// The names and hints of one library's status codes.
#[allow(dead_code, reason = "which helpers are used depends on the features")]
pub(crate) struct StatusTable {
    pub names: Enumerators,
    /// Each with the newest release's number for its code.
    pub hints: &'static [(i64, &'static str)],
    /// Hints that hold for one function, and go before the others.
    pub function_hints: &'static [(&'static str, i64, &'static str)],
}

#[allow(dead_code, reason = "which helpers are used depends on the features")]
impl StatusTable {
    #[inline]
    pub fn describe(&self, code: i32) -> Status {
        let name = self.names.name_where(|known| known as i32 == code);
        let hint = self.hints.iter().find(|(known, _)| self.means(*known, code, name)).map(|(_, hint)| *hint);
        Status { code, name, hint }
    }

    /// Whether the newest release's number `known` means what `code`, which is called `name`, does.
    #[inline]
    fn means(&self, known: i64, code: i32, name: Option<&str>) -> bool {
        match name {
            Some(name) => self.names.is_numbered(name, known),
            None => known as i32 == code,
        }
    }

    #[cold]
    #[inline]
    pub fn error(&self, function: &'static str, code: i32, cause: Option<Status>) -> Error {
        let status = self.describe(code);
        let own = self.function_hints.iter().find(|(name, known, _)| *name == function && self.means(*known, code, status.name));
        Error::Status { function, status: Status { hint: own.map(|(.., hint)| *hint).or(status.hint), ..status }, cause, log: None }
    }
}

impl Error {
    /// The status code, if the function returned one. Compare it with a constant's `.0`.
    #[inline]
    pub fn code(&self) -> Option<i32> {
        match self {
            Self::Status { status, .. } => Some(status.code),
            _ => None,
        }
    }

    #[cold]
    #[allow(dead_code, reason = "which helpers are used depends on the features")]
    pub(crate) fn rejected(function: &'static str, reason: impl fmt::Display) -> Self {
        Self::Rejected { function, reason: reason.to_string() }
    }

    /// Adds the library's explanation to a failure status.
    #[cold]
    #[inline]
    #[allow(dead_code, reason = "which helpers are used depends on the features")]
    pub(crate) fn with_log(mut self, text: impl AsRef<str>) -> Self {
        let text = text.as_ref().trim();
        match &mut self {
            Self::Status { log, .. } if !text.is_empty() => *log = Some(text.into()),
            _ => {}
        }
        self
    }
}

impl fmt::Display for Status {
    #[inline]
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({})", self.name.unwrap_or("an unknown status"), self.code)
    }
}

impl fmt::Display for Error {
    #[inline]
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Load(error) => error.fmt(formatter),
            Self::Status { function, status, cause, log } => {
                write!(formatter, "{function} failed with {status}")?;
                if let Some(cause) = cause {
                    write!(formatter, ", caused by {cause}")?;
                }
                if let Some(log) = log {
                    write!(formatter, ": {log}")?;
                }
                match cause.and_then(|cause| cause.hint).or(status.hint) {
                    Some(hint) => write!(formatter, ". {hint}"),
                    None => Ok(()),
                }
            }
            Self::Os { function, source } => write!(formatter, "{function} failed: {source}"),
            Self::Rejected { function, reason } => write!(formatter, "{function}: {reason}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<LoadError> for Error {
    #[inline]
    fn from(error: LoadError) -> Self {
        Self::Load(error)
    }
}

impl From<Error> for io::Error {
    #[inline]
    fn from(error: Error) -> Self {
        match &error {
            Error::Os { source, .. } => Self::new(source.kind(), error),
            _ => Self::other(error),
        }
    }
}
