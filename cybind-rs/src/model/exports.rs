//! Where a library's real symbols differ from what its headers declare.

use std::collections::BTreeSet;

use super::release::Release;
use super::{Declared, Kind, Library};

/// It is empty where nothing is known, and the headers are then believed.
#[derive(Debug, Clone, Default, PartialEq, Hash)]
pub struct Exports {
    /// Whether this version's own file was read. If not, the sets follow from the versions around it.
    pub is_read: bool,
    /// The name of the library's file on Linux.
    pub file: String,
    /// Symbols that an earlier version declares, and that the library exports though its headers have dropped them.
    /// Unless the file was read, this may also hold symbols that only later versions have.
    pub kept: BTreeSet<String>,
    /// Symbols that the headers declare and the library does not export.
    pub missing: BTreeSet<String>,
}

impl Library {
    /// Whether both are releases or patches, and this one is the older.
    pub fn precedes(&self, other: &Self) -> bool {
        matches!((self.label.parse::<Release>(), other.label.parse()), (Ok(ours), Ok(theirs)) if ours < theirs)
    }

    /// The symbols of its functions, their variants and its variables, whether Rust can bind them or not.
    pub fn declared_symbols(&self) -> BTreeSet<&str> {
        let mut symbols = BTreeSet::new();
        for item in &self.items {
            match &item.kind {
                Kind::Function(function) => {
                    symbols.extend(function.variants.values().chain([&function.symbol]).map(String::as_str));
                }
                Kind::Variable(_) => _ = symbols.insert(item.name.as_str()),
                Kind::Unbound(unbound) if unbound.what == Declared::Function => {
                    _ = symbols.insert(&item.name)
                }
                _ => {}
            }
        }
        symbols
    }
}
