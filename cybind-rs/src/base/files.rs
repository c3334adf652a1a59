//! Text files in memory, and the folder that the generator writes them to.

use std::collections::BTreeMap;

/// The text of each file, by its path below some folder. Paths use `/` on every platform.
pub type Files = BTreeMap<String, String>;

/// The folder of a project that holds everything that the generator makes.
pub const GENERATED: &str = "generated";
