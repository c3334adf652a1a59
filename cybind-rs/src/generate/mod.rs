//! Makes the crate of bindings.
//!
//! This room takes the specs, every version's model and `compat`'s call tables. It gives the files of
//! `generated/`, and writes them. Start reading at `bind::modules`, and then `emit::crate_files`.
//!
//! - `bind` applies the specs, and decides what each release's module holds.
//! - `portable` decides the same for the portable modules.
//! - `emit` turns those decisions into Rust.
//! - `output` compares the result with the project's files, and replaces them.
//! - `draft` proposes spec entries for the functions that have no wrapper yet.

pub mod bind;
pub mod draft;
pub mod emit;
pub mod output;
pub mod portable;
