//! What the parser's passes hand to one another, before the items are finished.

use rustc_hash::FxHashMap;

use super::files::Place;
use crate::model::{Declared, Item, Kind, Type, Unbound};

/// Why a declaration or a macro is not bound, in words for the coverage report.
pub type Reason = &'static str;

pub const NOT_CONSTANT: Reason = "it is not a constant or a type";

/// An item, and where it was declared.
pub struct Entry {
    /// If the item is unbound, its own `place` is filled in later.
    pub item: Item,
    pub place: Place,
    pub is_macro: bool,
}

/// What the type names of C code stand for in the model.
#[derive(Default)]
pub struct TypeNames {
    pub typedefs: FxHashMap<String, Type>,
    pub tags: FxHashMap<String, String>,
}

pub fn unbound(what: Declared, reason: impl Into<String>) -> Kind {
    Kind::Unbound(Unbound { what, place: String::new(), reason: reason.into(), is_empty: false })
}
