//! Generates versioned Rust bindings and layout-diff reports from C headers.
//!
//! The public surface is the command line: [`run`] is all that `cybind` and `cargo xtask` call.

mod audit;
mod base;
mod cli;
mod compat;
mod generate;
mod headers;
mod model;
mod review;
mod spec;

pub use base::assets::Assets;
pub use base::front::Front;
pub use cli::run;
