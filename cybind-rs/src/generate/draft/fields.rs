//! Recognises a struct through which a function counts, then fetches.

use rustc_hash::FxHashMap;

use super::{lengths, notes};
use crate::model::{Field, Index, Primitive, Record, Type};
use crate::spec::Access;

/// `fetch_in_struct`, if the struct has one buffer, one count that goes in and out, and a direction for all else.
/// `version` is the field that `Default` sets.
pub fn fetch_role(
    record: &Record,
    comments: &FxHashMap<String, String>,
    version: Option<&str>,
    index: &Index<'_>,
) -> Option<String> {
    let direction = |field: &Field| notes::field_direction(comments.get(field.name.as_ref()?)?);
    let is_buffer = |field: &&Field| matches!(field.ty, Type::Pointer { constant: false, .. });
    let is_count = |field: &&Field| {
        index.primitive(&field.ty).is_some_and(Primitive::is_integer)
            && field.name.as_deref().is_some_and(lengths::is_name_of_length)
            && direction(field) == Some(Access::InOut)
    };
    let (array, count) =
        (only(record.fields.iter().filter(is_buffer))?, only(record.fields.iter().filter(is_count))?);
    let mut parts = vec![array.name.clone()?, count.name.clone()?];
    for field in
        record.fields.iter().filter(|it| ![array, count].contains(it) && it.name.as_deref() != version)
    {
        parts.push(format!("{} {}", direction(field)?.word(), field.name.as_ref()?));
    }
    Some(format!("fetch_in_struct[{}]", parts.join("; ")))
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
