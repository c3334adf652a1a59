//! Output fields that the library lacks, and that another of its functions can tell.

use super::call::{Call, Prototype, is_word, word_offset};
use super::plan::{Conversion, Integer};
use crate::model::{Index, Type};
use crate::spec::QuerySpec;

/// The loader's table of the same name.
#[derive(Debug, Clone, PartialEq)]
pub struct Query {
    pub symbol: String,
    pub subject: (usize, Integer),
    pub success: i32,
    pub reset: Option<String>,
    pub fields: Vec<(u64, i64)>,
}

/// The library's key for `field`. A key that its headers lack is never tried, as its number may mean anything.
pub(super) fn key(query: &QuerySpec, field: &str, library: &Index) -> Option<i64> {
    Some(library.enumerator(query.keys.get(field)?.get_ref())?.1.value)
}

/// The query for the fields of `ours` that `conversion` leaves empty, and their names. `None` if there are no such
/// fields, or the query is not like `status f(int *value, key, subject)` with the call's own `subject`.
pub(super) fn plan<'q>(
    call: &Call,
    theirs: Prototype,
    (ours, conversion): (&Type, &Conversion),
    query: &'q QuerySpec,
) -> Option<(Query, Vec<&'q str>)> {
    let function = theirs.index.function(query.function.get_ref())?;
    let [value, _, subject] = &function.signature.params[..] else { return None };
    let position = call.ours.function.signature.params.iter().position(|param| param.name == subject.name)?;
    let handle = call.ours.pointee(position).map(|_| Integer { size: 8, is_signed: false });
    let subject = (position, call.integer(call.ours.param(position)).or(handle)?);
    let field = |name: &'q String| {
        let offset = word_offset(call.ours.index, ours, name, call.target).ok()?;
        conversion.missing.iter().find(|field| field.default.offset == offset)?;
        Some(((offset, key(query, name, theirs.index)?), name.as_str()))
    };
    let (fields, names): (Vec<_>, _) = query.keys.keys().filter_map(field).unzip();
    let reset =
        query.reset.as_ref().and_then(|name| Some(theirs.index.function(name.get_ref())?.symbol.clone()));
    let query =
        Query { symbol: function.symbol.clone(), subject, success: call.success().ok()?, reset, fields };
    (is_word(theirs.index, theirs.index.pointee(&value.ty)?) && !query.fields.is_empty())
        .then_some((query, names))
}
