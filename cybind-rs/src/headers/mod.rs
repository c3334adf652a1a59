//! Gets each library's C headers and parses them.
//!
//! This room takes a project's specs and lock. It gives a `Catalog`: the model of every version of every library.
//! Start reading at `Sources::load`, in `sources/load.rs`.
//!
//! - `wheels` downloads, verifies and caches wheels and libclang. It also reads and writes the lock.
//! - `pins` knows which releases a project has, and which patch each release stands for.
//! - `parse` turns headers into a model.
//! - `sources` gets each version's model, from its snapshot or else from `parse`.
//! - `fetch` unpacks a release's headers and libraries for use outside the generator.

pub mod fetch;
pub mod parse;
pub mod pins;
pub mod selection;
pub mod sources;
pub mod wheels;
