//! Finds libraries at run time, and decides what each function's slot gets.
//!
//! Nothing here knows one library from another: the facts are in each library's `loading.rs`.
//! Every user compiles this to machine code. So it prefers `match` and plain loops to closures, iterator
//! chains and sorts, each of which brings its own copies of generic functions.

mod adapter;
#[cfg(not(windows))]
mod elf;
mod error;
mod folders;
mod guard;
mod library;
mod search;
mod symbol;
#[cfg_attr(not(windows), path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod version;
mod words;

pub use error::LoadError;
#[allow(unused_imports, reason = "which are used depends on the features")]
pub(crate) use {
    adapter::{Adapter, Translation},
    folders::Search,
    guard::{Action, Guard, Record},
    library::{Description, Library},
    symbol::{Missing, Row, Slot, Symbol, Table},
    version::Probe,
};

/// What the crate's root makes public.
pub mod exports {
    pub use super::error::{LoadError, LoadErrorKind};
    pub use super::version::Version;
}
