//! Decides what bindings of one release do when they meet the library of another.
//!
//! `builds` lists what the loader can take a library for, `decide` answers for one function on one
//! such library, and `guards` does so for all. An answer may be an adapter, which `translate`, `ids`,
//! `batches` or `older` plans. `routes` does the same for portable modules, across files and symbols.

mod batches;
mod builds;
mod call;
mod claims;
mod decide;
mod declarations;
mod guards;
mod handling;
mod headers;
mod ids;
mod keys;
mod older;
mod plain;
mod probe;
mod records;
mod respell;
mod routes;
mod tables;
#[cfg(test)]
mod tests;
mod translate;
mod versions;
mod writes;

pub use batches::Batches;
pub use builds::{Builds, Loaded};
pub use call::Count;
pub use decide::{Action, Adaptation, Output};
pub use guards::Guard;
pub use handling::{ConstantHandling, Handling, handling};
pub use ids::Renumbering;
pub use older::OlderVersions;
pub use plain::{Plain, PlainSignature};
pub use probe::{Answer, Probe, Success};
pub use records::StructFields;
pub use routes::{Libraries, Passage, Route, Router, StepAction};
pub use tables::{FileTables, Plans, plan};
pub use translate::Translation;

use crate::model::{Function, Index};
use crate::spec::{Abi, LibrarySpec};

/// Whether the guards take a loaded library for one release, by the version that it reports.
pub fn identifies_release(spec: &LibrarySpec) -> bool {
    is_guarded(spec) && spec.about.builds.is_none()
}

/// Whether any function of the library is guarded.
fn is_guarded(spec: &LibrarySpec) -> bool {
    spec.about.abi == Abi::PerRelease
        || spec.functions.iter().flat_map(|(_, entries)| entries.iter()).any(|entry| entry.guard)
}

/// Whether the spec guards `function`, a documented name.
pub fn guards(spec: &LibrarySpec, function: &str) -> bool {
    spec.about.abi == Abi::PerRelease || spec.function_in_any_release(function).any(|(_, entry)| entry.guard)
}

/// Whether a guarded function is refused on a library of a version that the bindings do not know.
pub fn refuses_unknown(spec: &LibrarySpec, name: &str, index: &Index, function: &Function) -> bool {
    spec.about.builds.is_none() && writes::unvouched_struct(spec, name, index, function).is_some()
}

/// The older symbol that the spec calls equivalent to `function`, whose documented name is `name`.
fn equivalent_symbol<'a>(spec: &'a LibrarySpec, name: &str, function: &Function) -> Option<&'a str> {
    let symbol = spec.function_in_any_release(name).find_map(|(_, entry)| entry.equivalent.as_ref())?;
    Some(symbol.get_ref().as_str()).filter(|symbol| *symbol != function.symbol)
}
