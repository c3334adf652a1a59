//! Decides what happens when code for one version of a library meets another version.
//!
//! This room takes the models of a library's versions, and its spec. `layout` gives verdicts on pairs of
//! declarations. `calls` builds on those, and gives the library's call table. Start reading at `calls/table.rs`.

pub mod calls;
pub mod layout;
