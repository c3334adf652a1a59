//! What reports say that the bindings of one release do on the library of one other.

use super::call::{Call, Prototype};
use super::decide::{Action, can_stand_in, decide};
use super::{equivalent_symbol, guards, ids};
use crate::model::{Index, Kind, Target};
use crate::spec::LibrarySpec;

/// What a function's slot gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Handling {
    /// The library's symbol.
    Direct,
    /// An adapter, or an older symbol that does the same.
    Translate,
    /// Nothing: the call fails with an error.
    Refuse,
}

/// What `function`, a documented name in `bindings`, does on the library that `loaded` describes.
/// Both are taken to bind the same file.
pub fn handling(spec: &LibrarySpec, function: &str, bindings: &Index, loaded: &Index) -> Handling {
    let Some(ours) = bindings.function(function) else { return Handling::Direct };
    let theirs = Vec::from_iter(Prototype::of_symbol(loaded, &ours.symbol));
    let ours = Prototype { index: bindings, function: ours };
    let call = Call { spec, name: function, ours, theirs: &theirs, known: &theirs };
    let is_guarded = guards(spec, function);
    let action = if is_guarded || theirs.is_empty() { decide(&call) } else { None };
    let equivalent = || Prototype::of_symbol(loaded, equivalent_symbol(spec, function, ours.function)?);
    match action {
        None => Handling::Direct,
        Some(Action::Adapt(..)) => Handling::Translate,
        Some(_) if equivalent().is_some_and(|older| can_stand_in(&call, older)) => Handling::Translate,
        Some(_) if is_guarded => Handling::Refuse,
        Some(_) => Handling::Direct,
    }
}

/// What becomes of a constant whose value differs between the two. `None` if nothing is done about it,
/// and `Direct` if the spec corrects the header that is wrong.
pub fn constant_handling(
    spec: &LibrarySpec,
    constant: &str,
    bindings: &Index,
    loaded: &Index,
) -> Option<Handling> {
    let corrected = |index: &Index| {
        let value = index.integer(constant, Target::Linux)?;
        Some(spec.correction(constant, value).map_or(value, |correction| correction.to))
    };
    if spec.constants.get(constant).is_some_and(|entry| entry.corrected.is_some())
        && corrected(bindings)? == corrected(loaded)?
    {
        return Some(Handling::Direct);
    }
    let ids =
        spec.structs.iter().filter_map(|(_, entry)| entry.ids.as_ref()).find(|ids| ids.includes(constant))?;
    let takers =
        bindings.library.items.iter().filter(|item| match &item.kind {
            Kind::Function(function) => function.signature.params.iter().any(|param| {
                spec.ids_behind(bindings, &param.ty).is_some_and(|taken| std::ptr::eq(taken, ids))
            }),
            _ => false,
        });
    let by_function =
        takers.map(|item| guards(spec, &item.name).then(|| handling(spec, &item.name, bindings, loaded)));
    let worst = by_function.collect::<Option<Vec<Handling>>>()?.into_iter().max()?;
    Some(if ids::is_refused(ids, constant, bindings, loaded) { Handling::Refuse } else { worst })
}
