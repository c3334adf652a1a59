//! Errors that point into a spec's file.

use std::ops::Range;

use crate::base::error::Error;

/// An entry that matches nothing: a mistake, unless it is for a release that is not pinned.
pub struct Unmatched {
    pub library: String,
    /// The name under which the lock lists the entry.
    pub entry: String,
    pub error: Error,
}

/// A spec's file, kept so that later stages can point into it.
#[derive(Debug, Default)]
pub struct Source {
    pub path: String,
    pub text: String,
}

impl Source {
    pub fn error(&self, span: Range<usize>, message: impl std::fmt::Display) -> Error {
        self.locate(span, Error::new(message))
    }

    pub fn locate(&self, span: Range<usize>, error: Error) -> Error {
        error.at(&self.path, &self.text, span)
    }
}
