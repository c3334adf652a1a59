//! Which releases a project has, and which patch each release stands for.
//!
//! Changes are made in memory. Those that depend on comparing two patches are in `review::pinning`.

mod dropping;
mod locations;
mod news;
mod releases;
mod update;

pub use locations::Location;
pub use news::News;
pub use releases::Pins;
