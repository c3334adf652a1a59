//! Generates versioned Rust bindings and layout-diff reports from C headers.
//!
//! The public surface is the command line: [`run`] is all that `cybind` and `cargo xtask` call.

// Each module is a room, which imports only from the rooms below it. From the top, they are: `cli`, `audit`,
// `review` and `generate` side by side, `compat`, `headers`, `spec`, `model` and `base`.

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
