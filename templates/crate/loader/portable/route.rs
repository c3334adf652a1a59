//! How a portable call reaches a library whose declaration of it differs.

use std::ffi::c_void;
use std::ptr::NonNull;

use crate::loader::error::LoadError;
use crate::loader::guard::{self, Action, Releases};
use crate::loader::library::Library;
use crate::loader::search::Found;

pub(crate) struct Route {
    pub symbol: &'static str,
    pub revisions: [&'static str; 2],
    /// The releases on which the call works, as a message names them.
    pub needs: &'static str,
    /// A struct that the function may write and that nobody vouches for.
    pub writes: Option<&'static str>,
    /// The first that the library exports, and that is not refused, is taken.
    pub steps: &'static [Step],
}

/// A symbol that may serve the call.
pub(crate) struct Step {
    pub symbol: &'static str,
    /// By the loaded library's release. Any other known release gets the symbol itself.
    pub cases: &'static [(Releases, Action)],
}

impl Route {
    /// `releases` are those that the library may be of.
    pub(super) fn follow(&self, library: &Library, found: &Found, releases: &[&str]) -> Result<NonNull<c_void>, LoadError> {
        let mut difference: Option<&str> = None;
        for step in self.steps {
            let Some(address) = found.handle.symbol(step.symbol) else { continue };
            if let Some(record) = self.writes.filter(|_| releases.is_empty()) {
                return Err(library.could_overrun(found, record));
            }
            match guard::action(step.cases, releases) {
                Action::Call => return Ok(address),
                Action::Adapt(adapter) => return Ok(adapter.wrap(address)),
                action if action == guard::AMBIGUOUS => return Err(library.undecided(found, releases)),
                Action::Refuse(why) => difference = difference.or(Some(why)),
                Action::Undeclared => {}
            }
        }
        Err(library.needs_release(found, difference, self.needs))
    }
}
