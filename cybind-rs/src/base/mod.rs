//! What every other room needs: the error type, console output, text files, hashes, templates and threads.
//!
//! This room takes nothing from the others, and knows nothing about C or CUDA. Start reading at `error.rs`.

pub mod assets;
pub mod console;
pub mod digest;
pub mod error;
pub mod files;
pub mod front;
pub mod parallel;
