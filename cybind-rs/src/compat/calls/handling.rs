//! What reports say that the bindings of one release do on the library of one other.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::call::{Call, Prototype};
use super::decide::{Action, can_stand_in, decide};
use super::{equivalent_symbol, guards, ids};
use crate::model::{Index, Kind, Target, Type};
use crate::spec::{IdsSpec, LibrarySpec};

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

/// What becomes of the constants whose value differs between bindings and library.
pub struct ConstantHandling<'a> {
    spec: &'a LibrarySpec,
    bindings: &'a Index<'a>,
    loaded: &'a Index<'a>,
    /// Each set of ids is worked out once, as dozens of them change together.
    id_sets: Vec<(&'a IdsSpec, OnceCell<Option<IdHandling<'a>>>)>,
}

struct IdHandling<'a> {
    /// The worst among the functions that take the ids.
    functions: Handling,
    refused: BTreeSet<&'a str>,
}

impl<'a> ConstantHandling<'a> {
    pub fn new(spec: &'a LibrarySpec, bindings: &'a Index<'a>, loaded: &'a Index<'a>) -> Self {
        let id_sets =
            spec.structs.iter().filter_map(|(_, entry)| Some((entry.ids.as_ref()?, OnceCell::new())));
        Self { spec, bindings, loaded, id_sets: id_sets.collect() }
    }

    /// `None` if nothing is done about it, and `Direct` if the spec corrects the header that is wrong.
    pub fn of(&self, constant: &str) -> Option<Handling> {
        let corrected = |index: &Index| {
            let value = index.integer(constant, Target::Linux)?;
            Some(self.spec.correction(constant, value).map_or(value, |correction| correction.to))
        };
        if self.spec.constants.get(constant).is_some_and(|entry| entry.corrected.is_some())
            && corrected(self.bindings)? == corrected(self.loaded)?
        {
            return Some(Handling::Direct);
        }
        let (ids, known) = self.id_sets.iter().find(|(ids, _)| ids.includes(constant))?;
        let handling = known.get_or_init(|| self.of_ids(ids)).as_ref()?;
        Some(if handling.refused.contains(constant) { Handling::Refuse } else { handling.functions })
    }

    fn of_ids(&self, ids: &IdsSpec) -> Option<IdHandling<'a>> {
        let Self { spec, bindings, loaded, .. } = *self;
        let takes_them =
            |ty: &Type| spec.ids_behind(bindings, ty).is_some_and(|taken| std::ptr::eq(taken, ids));
        let takers = bindings.library.items.iter().filter(|item| match &item.kind {
            Kind::Function(function) => function.signature.params.iter().any(|param| takes_them(&param.ty)),
            _ => false,
        });
        let by_function =
            takers.map(|item| guards(spec, &item.name).then(|| handling(spec, &item.name, bindings, loaded)));
        let functions = by_function.collect::<Option<Vec<Handling>>>()?.into_iter().max()?;
        Some(IdHandling { functions, refused: ids::refused(ids, bindings, loaded) })
    }
}
