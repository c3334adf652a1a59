//! The platforms that bindings are made for, and the facts that differ between them.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Linux,
    Windows,
}

/// A fact about 64-bit Linux, and about 64-bit Windows where that differs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum PerTarget<T> {
    Same(T),
    Split { linux: T, windows: T },
}

impl<T: PartialEq> PerTarget<T> {
    pub fn new(linux: T, windows: T) -> Self {
        if linux == windows { Self::Same(linux) } else { Self::Split { linux, windows } }
    }

    pub fn on(&self, target: Target) -> &T {
        match (self, target) {
            (Self::Same(value), _)
            | (Self::Split { linux: value, .. }, Target::Linux)
            | (Self::Split { windows: value, .. }, Target::Windows) => value,
        }
    }
}

/// In bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Layout {
    pub size: u64,
    pub align: u64,
}
