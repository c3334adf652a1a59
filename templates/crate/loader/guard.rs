//! The generated tables that say what to do when bindings meet a library of another release.

use super::adapter::Adapter;
use super::words::Words;

/// With a space between them.
type Releases = &'static str;
/// With a space between them.
type Names = &'static str;

/// The rules for one symbol, for the releases whose bindings share one layout of it.
pub(crate) struct Guard {
    pub symbol: &'static str,
    pub bindings: Releases,
    /// A struct that the function may write and that nobody vouches for.
    pub writes: Option<&'static str>,
    /// By the loaded library's release. Any other known release gets the symbol itself.
    pub cases: &'static [(Releases, Action)],
}

pub(crate) enum Action {
    Adapt(&'static Adapter),
    /// With what differs.
    Refuse(&'static str),
}

impl Guard {
    /// What to do for a library that is of one of `releases`, which report the same version.
    pub(super) fn action(&self, releases: &str) -> Option<&'static Action> {
        for (loaded, action) in self.cases {
            match Words(loaded).overlap(Words(releases)) {
                (0, _) => {}
                (_, 0) => return Some(action),
                _ => return Some(&Action::Refuse("releases that differ here report the same version")),
            }
        }
        None
    }
}

/// The fields of a struct that a guarded function reaches.
pub(crate) struct Record {
    /// Its tag and its typedefs.
    pub names: Names,
    /// Groups of fields, each with the releases that have it.
    pub fields: &'static [(Releases, Names)],
}

impl Record {
    #[inline]
    pub(super) fn releases_with(&self, field: &str) -> Option<Releases> {
        self.fields.iter().find(|(_, fields)| Words(fields).contains(field)).map(|(releases, _)| *releases)
    }
}
