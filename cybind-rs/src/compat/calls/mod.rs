//! The call table: what happens when a revision of a function is called on a version of its library.
//!
//! Start at `table`, which holds the answers. `revisions` groups the releases that declare a symbol alike, and
//! `versions` says which versions the loader can tell apart. `planner` lists the symbols that may serve each revision,
//! and `decide` compares one declaration with another. Where they differ, the result is a plan for an adapter,
//! made by `conversion`, `enums`, `carried`, `queries`, `ids`, `batches` or `older`.
//!
//! "Ours" is always the caller's side, and "theirs" the loaded library's.

mod agreement;
mod batches;
mod builds;
mod call;
mod carried;
mod checks;
mod conversion;
mod decide;
mod enums;
mod fields;
mod ids;
mod memos;
mod older;
mod opaque;
mod plain;
mod plan;
mod planner;
mod probe;
mod queries;
mod reporting;
mod respell;
mod revisions;
mod row;
mod table;
#[cfg(test)]
mod tests;
mod versions;
mod walk;
mod writes;

use std::collections::BTreeMap;

pub use builds::{Builds, Loaded};
pub use checks::unmatched;
pub use plain::{Plain, PlainSignature};
pub use plan::{Action, Argument, Change};
pub use probe::{Answer, Probe, Success};
pub use reporting::{Reporting, reporting};
pub use row::{Row, Step};
pub use table::{CallTable, Caller, Outcome};
pub use versions::Version;

use crate::base::error::Result;
use crate::base::parallel;
use crate::model::Catalog;
use crate::spec::{LibrarySpec, Specs};

/// The table of each library, by the library's name.
pub type CallTables<'a> = BTreeMap<&'a str, CallTable<'a>>;

/// The tables of `libraries`. Fails if a release contradicts a spec.
pub fn tables<'a>(
    specs: &Specs,
    libraries: &[&'a LibrarySpec],
    catalog: &'a Catalog,
) -> Result<CallTables<'a>> {
    let table = |&spec: &&'a LibrarySpec| {
        let pins = catalog.pins_of(&spec.name).iter().map(|(release, library)| (*release, true, library));
        let patches = catalog.patches_of(&spec.name).iter().map(|(patch, library)| (*patch, false, library));
        let table = CallTable::new(specs, spec, pins.chain(patches))?;
        checks::check(&table)?;
        Ok((spec.name.as_str(), table))
    };
    parallel::map(libraries, table).into_iter().collect()
}
