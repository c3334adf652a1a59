//! Gets the headers and parses them.

pub mod parse;
pub mod sources;
pub mod wheels;
