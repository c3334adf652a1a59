//! Makes the crate of bindings.

pub mod bind;
pub mod draft;
pub mod emit;
pub mod output;
pub mod portable;
