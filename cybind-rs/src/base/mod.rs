//! What every room needs: the error type, progress messages, hashes and templates.

pub mod assets;
pub mod console;
pub mod digest;
pub mod error;
pub mod files;
pub mod front;
