//! Output fields that the library lacks, and that another of its functions can tell.

use super::call::{Call, Prototype, Refusal, is_word, member, word_offset};
use super::plan::{Conversion, Integer, Query};
use crate::model::{Index, Type};
use crate::spec::QuerySpec;

/// The library's key for `field`. A key that its headers lack is never tried, as its number may mean anything.
pub(super) fn key(query: &QuerySpec, field: &str, library: &Index) -> Option<i64> {
    library.function(query.function.get_ref())?;
    Some(library.enumerator(query.keys.get(field)?.get_ref())?.1.value)
}

/// The query for the fields of `ours` that `conversion` leaves empty, and their names. `None` if there are none.
pub(super) fn plan<'q>(
    call: &Call,
    theirs: Prototype,
    (ours, conversion): (&Type, &Conversion),
    query: &'q QuerySpec,
) -> Result<Option<(Query, Vec<&'q str>)>, Refusal> {
    let (mut fields, mut names) = (Vec::new(), Vec::new());
    for name in query.fields().filter(|name| member(call.ours.index, ours, name, call.target).is_some()) {
        let offset = word_offset(call.ours.index, ours, name, call.target)?;
        let is_missing = conversion.missing.iter().any(|field| field.default.offset == offset);
        if let Some(key) = key(query, name, theirs.index).filter(|_| is_missing) {
            fields.push((offset, key));
            names.push(name);
        }
    }
    let Some(function) = theirs.index.function(query.function.get_ref()).filter(|_| !fields.is_empty())
    else {
        return Ok(None);
    };
    let subject = || {
        let [value, _, subject] = &function.signature.params[..] else { return None };
        theirs.index.pointee(&value.ty).filter(|value| is_word(theirs.index, value))?;
        let position = call.ours.function.signature.params.iter().position(|it| it.name == subject.name)?;
        let handle = call.ours.pointee(position).map(|_| Integer { size: 8, is_signed: false });
        Some((position, call.integer(call.ours.param(position)).or(handle)?))
    };
    let misfit = format!(
        "`{}` is not like `status f(int *value, key, subject)` with one of its arguments",
        query.function
    );
    let (symbol, subject) = (function.symbol.clone(), subject().ok_or(misfit)?);
    let reset =
        query.reset.as_ref().and_then(|name| Some(theirs.index.function(name.get_ref())?.symbol.clone()));
    Ok(Some((Query { symbol, subject, success: call.success()?, reset, fields }, names)))
}
