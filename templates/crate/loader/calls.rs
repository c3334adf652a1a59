//! The generated call table, which says what each function does on each version of its library.

use std::ffi::c_void;
use std::ptr::NonNull;

use super::adapter::{Adapter, Argument, Trampoline};
use super::error::LoadError;
use super::library::Library;
use super::search::Found;

/// Releases, or for a library that has `Builds`, the names that those give to builds.
pub(crate) type Releases = &'static [&'static str];

/// One revision of a function. A revision that goes straight to its symbol on every version has no row,
/// unless a later release removes it.
pub(crate) struct Row {
    pub symbol: &'static str,
    /// The releases that declare this revision.
    pub revisions: Releases,
    /// The releases on which the call works, in words: for a release's module, and for the portable module.
    pub needs: [&'static str; 2],
    /// A struct that the function may write, and whose layout is unknown in a library of an unknown version.
    pub writes: Option<&'static str>,
    /// Present if any step adapts the call.
    pub adapter: Option<&'static Adapter>,
    /// The call goes to the first symbol that the library exports and that is not refused.
    pub steps: &'static [Step],
}

/// A symbol that may serve a call.
pub(crate) struct Step {
    pub symbol: &'static str,
    pub serves: Serves,
    /// What to do on each release of the library. A release that is not listed gets the arguments as they are.
    pub cases: &'static [(Releases, Action)],
}

pub(crate) enum Serves {
    EveryCaller,
    PortableOnly,
    /// The portable module reaches the symbol through handwritten code.
    Through(&'static Trampoline),
}

pub(crate) enum Action {
    Adapt(&'static [Argument]),
    /// The text says what differs.
    Refuse(&'static str),
    /// The release's headers lack the function, so an export of its name may have any signature.
    Undeclared,
}

impl Row {
    /// The address to call on the loaded library.
    pub(super) fn bind(
        &self,
        library: &'static Library,
        found: &Found,
        is_portable: bool,
    ) -> Result<NonNull<c_void>, LoadError> {
        let is_known = !library.releases(found).is_empty();
        // If nothing can tell the releases apart, a release's module has to trust that it got its own library.
        let releases = if is_portable || library.tells_release(found) { library.likely_releases(found) } else { Vec::new() };
        let mut difference = None;
        for step in self.steps {
            let Some(address) = found.handle.symbol(step.symbol) else { continue };
            if !is_portable && !matches!(step.serves, Serves::EveryCaller) {
                continue;
            }
            if let (Some(record), false) = (self.writes, is_known) {
                return Err(library.could_overrun(found, record));
            }
            let target = || if let Serves::Through(trampoline) = step.serves { trampoline.wrap(address) } else { address };
            match (step.case(&releases), self.adapter) {
                (Err(Disagreement), _) => return Err(library.undecided(found, &releases)),
                (Ok(None), _) => return Ok(target()),
                (Ok(Some(Action::Adapt(plan))), Some(adapter)) => return Ok(adapter.wrap(library, target(), plan)),
                (Ok(Some(Action::Refuse(why))), _) => difference = difference.or(Some(*why)),
                (Ok(Some(_)), _) => {}
            }
        }
        Err(library.needs_release(found, difference, self.needs[usize::from(is_portable)]))
    }
}

/// The releases that a library may be of call for different actions.
struct Disagreement;

impl Step {
    /// The action for a library that exports the symbol and is of one of `releases`. `None` is a direct call.
    fn case(&self, releases: &[&str]) -> Result<Option<&'static Action>, Disagreement> {
        let (mut declared, mut undeclared) = (None, None);
        for release in releases {
            let position = self.cases.iter().position(|(listed, _)| listed.contains(release));
            if position.is_some_and(|position| matches!(self.cases[position].1, Action::Undeclared)) {
                undeclared = position;
            } else if *declared.get_or_insert(position) != position {
                return Err(Disagreement);
            }
        }
        Ok(declared.unwrap_or(undeclared).map(|position| &self.cases[position].1))
    }
}

/// The fields of a struct that `has_field` knows.
pub(crate) struct StructFields {
    /// The struct's tag and its typedefs.
    pub names: &'static [&'static str],
    /// Groups of fields, each with the releases on which they get a value from the library.
    pub fields: &'static [(Releases, &'static [&'static str])],
}

impl StructFields {
    #[inline]
    pub(super) fn releases_with(all: &[Self], record: &str, field: &str) -> crate::Result<Releases> {
        let reject = |reason: String| crate::Error::rejected("has_field", reason);
        let known = (all.iter().find(|known| known.names.contains(&record)))
            .ok_or_else(|| reject(format!("`{record}` is not a struct that a guarded or adapted function uses")))?;
        let having = known.fields.iter().find(|(_, fields)| fields.contains(&field));
        Ok(having.ok_or_else(|| reject(format!("no known release of `{record}` has a field `{field}`")))?.0)
    }
}
