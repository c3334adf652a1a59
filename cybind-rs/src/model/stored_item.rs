//! Reads an item from JSON.

use serde::Deserialize;

use super::{Constant, Enum, Function, Item, Kind, Record, Signature, Type, Unbound, Variable};

/// An [`Item`] with a key for each [`Kind`]. Serde reads a flattened enum only by way of a copy of all its data,
/// which takes twice as long.
#[derive(Deserialize)]
pub(super) struct StoredItem {
    name: String,
    typedef: Option<Type>,
    record: Option<Record>,
    r#enum: Option<Enum>,
    function: Option<Function>,
    inline: Option<Signature>,
    variable: Option<Variable>,
    constant: Option<Constant>,
    unbound: Option<Unbound>,
    #[serde(default)]
    foreign: bool,
    #[serde(default)]
    deprecated: bool,
    doc: Option<String>,
    group: Option<String>,
    place: Option<String>,
}

impl TryFrom<StoredItem> for Item {
    type Error = &'static str;

    fn try_from(stored: StoredItem) -> Result<Self, Self::Error> {
        let kind = (stored.typedef.map(Kind::Typedef))
            .or_else(|| stored.record.map(Kind::Record))
            .or_else(|| stored.r#enum.map(Kind::Enum))
            .or_else(|| stored.function.map(Kind::Function))
            .or_else(|| stored.inline.map(Kind::Inline))
            .or_else(|| stored.variable.map(Kind::Variable))
            .or_else(|| stored.constant.map(Kind::Constant))
            .or_else(|| stored.unbound.map(Kind::Unbound))
            .ok_or("the item is of no known kind")?;
        let StoredItem { name, foreign, deprecated, doc, group, place, .. } = stored;
        Ok(Self { name, kind, foreign, deprecated, doc, group, place })
    }
}
