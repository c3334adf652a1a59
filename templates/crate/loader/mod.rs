//! Finds libraries at run time, and decides what each function's slot gets.
//!
//! Nothing here knows one library from another: the facts are in each library's `loading.rs`.
//!
//! Every user compiles this code. It prefers loops to iterator adaptors, each of which rustc would have to instantiate.

mod adapter;
mod batches;
mod builds;
mod calls;
mod conversion;
mod dependencies;
#[cfg(not(windows))]
mod elf;
mod error;
#[cfg(not(windows))]
mod fork;
mod ids;
mod library;
mod majors;
mod messages;
mod object;
mod older;
mod opening;
mod patterns;
#[cfg(windows)]
mod pe;
mod places;
#[cfg(feature = "_portable")]
pub(crate) mod portable;
mod pythons;
mod queries;
mod search;
mod symbol;
#[cfg_attr(not(windows), path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod version;

pub use error::LoadError;
#[allow(unused_imports, reason = "which are used depends on the features")]
pub(crate) use {
    adapter::{Adapter, Argument, Change::{self, *}, Count::*, Place::*, Trampoline},
    batches::Batches,
    builds::{Builds, Exception},
    calls::{Action, Releases, Row, Serves::*, Step, StructFields},
    conversion::{Conversion, EnumField, Fill, Integer, MissingField, Shared, Tag},
    ids::Renumbering,
    library::{Description, Library},
    majors::Major,
    older::OlderVersions,
    places::{Loaded, Opened, Order, Search},
    queries::Query,
    symbol::{Arguments, Missing, Provider, Slot, Source, Symbol, UNBOUND, call},
    version::{Probe, Version},
};

/// What the crate's root makes public.
pub mod exports {
    pub use super::error::{LoadError, LoadErrorKind};
    pub use super::version::Version;
}
