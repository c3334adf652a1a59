//! Makes the crate of bindings.
//!
//! This room takes the specs, every version's model and `compat`'s call tables. It gives the files of
//! `generated/`, and writes them. Start reading at `bind::declarations`, and then `emit::library_files`.
//!
//! - `bind` applies the specs, and decides what each release's module holds.
//! - `portable` decides the same for the portable modules.
//! - `handles` decides which owning types, methods and typed attributes a portable module gets.
//! - `emit` turns those decisions into Rust.
//! - `output` compares the result with the project's files, and replaces them.
//! - `last_run` tells which parts of the output need not be made again.
//! - `draft` proposes spec entries for the functions that have no wrapper yet.
//! - `fake` builds shared libraries that stand in for the real ones in tests.

pub mod bind;
pub mod draft;
pub mod emit;
pub mod fake;
pub mod handles;
pub mod last_run;
pub mod output;
pub mod portable;
