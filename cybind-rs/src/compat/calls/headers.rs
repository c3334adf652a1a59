//! One release or patch of a library, as its headers describe it.

use crate::model::Index;
use crate::model::release::{Release, ReleaseRange};

pub(super) struct Headers<'a> {
    pub release: Release,
    /// If not, it is a patch that has no bindings, but whose library they may meet.
    pub pinned: bool,
    pub index: Index<'a>,
}

impl Headers<'_> {
    /// `1.2` names every patch of that release, and `1.2.3` that one alone, pinned or not.
    pub fn is_named_by(&self, name: Release) -> bool {
        let exact = self.index.library.label.parse().unwrap_or(self.release);
        ReleaseRange { since: Some(name), until: Some(name) }.contains(exact)
    }
}
