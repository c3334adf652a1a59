//! What changed in the generated crate's public API.
