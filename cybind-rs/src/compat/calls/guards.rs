//! The rules for each guarded symbol, on each kind of library that the loader can tell apart.

use std::collections::BTreeMap;

use super::builds::Loaded;
use super::call::{Call, Prototype};
use super::decide::{Action, can_stand_in, decide};
use super::declarations::Declaration;
use super::headers::Headers;
use super::{equivalent_symbol, guards, writes};
use crate::model::release::Release;
use crate::spec::LibrarySpec;

/// The rules for one symbol, for the releases whose bindings follow the same ones.
pub struct Guard {
    pub symbol: String,
    pub bindings: Vec<Release>,
    /// The struct that makes a library of an unknown version unsafe to call.
    pub writes: Option<String>,
    /// An older symbol that can stand in, whichever release the library is of.
    pub equivalent: Option<String>,
    /// Any other library gets the symbol itself.
    pub cases: Vec<(Vec<Loaded>, Action)>,
}

/// The releases and patches that bind one file.
pub(super) struct Planner<'a> {
    pub spec: &'a LibrarySpec,
    pub all: &'a [Headers<'a>],
    pub possibilities: &'a [(Loaded, Vec<Release>)],
}

impl<'a> Planner<'a> {
    /// `declarations` are all those of `symbol`. A guard that would do nothing is left out.
    pub fn guards(&self, symbol: &str, declarations: &[Declaration<'a, 'a>]) -> Vec<Guard> {
        let mut guards: Vec<Guard> = Vec::new();
        for new in declarations.iter().filter_map(|ours| self.guard(symbol, ours, declarations)) {
            let is_alike = |known: &&mut Guard| {
                (&known.writes, &known.equivalent, &known.cases) == (&new.writes, &new.equivalent, &new.cases)
            };
            match guards.iter_mut().find(is_alike) {
                Some(known) => known.bindings.extend(new.bindings),
                None => guards.push(new),
            }
        }
        guards.iter_mut().for_each(|guard| guard.bindings.sort());
        guards
    }

    fn guard(
        &self,
        symbol: &str,
        ours: &Declaration<'a, 'a>,
        declarations: &[Declaration<'a, 'a>],
    ) -> Option<Guard> {
        let (spec, name) = (self.spec, ours.name);
        let pins = self.all.iter().filter(|headers| headers.pinned).map(|headers| headers.release);
        let bindings: Vec<Release> = pins.filter(|release| ours.releases.contains(release)).collect();
        if bindings.is_empty() {
            return None;
        }
        let known: Vec<Prototype> = declarations.iter().map(|declaration| declaration.prototype).collect();
        let call = Call { spec, name, ours: ours.prototype, theirs: &[], known: &known };
        let is_guarded = guards(spec, name);
        let may_be_unknown = is_guarded && spec.about.builds.is_none();
        let guard = Guard {
            symbol: symbol.to_owned(),
            bindings,
            writes: may_be_unknown
                .then(|| writes::unvouched_struct(spec, name, call.ours.index, call.ours.function))
                .flatten(),
            equivalent: self.equivalent(&call).filter(|_| symbol == call.ours.function.symbol),
            cases: if is_guarded { self.cases(&call, declarations) } else { Vec::new() },
        };
        (guard.writes.is_some() || guard.equivalent.is_some() || !guard.cases.is_empty()).then_some(guard)
    }

    fn equivalent(&self, call: &Call<'a>) -> Option<String> {
        let symbol = equivalent_symbol(call.spec, call.name, call.ours.function)?;
        let declared: Vec<Prototype> =
            self.all.iter().filter_map(|headers| Prototype::of_symbol(&headers.index, symbol)).collect();
        (!declared.is_empty() && declared.iter().all(|older| can_stand_in(call, *older)))
            .then(|| symbol.to_owned())
    }

    fn cases(&self, call: &Call, declarations: &[Declaration]) -> Vec<(Vec<Loaded>, Action)> {
        let mut decided: BTreeMap<Vec<usize>, Option<Action>> = BTreeMap::new();
        let mut cases: Vec<(Vec<Loaded>, Action)> = Vec::new();
        for (loaded, releases) in self.possibilities {
            let is_possible =
                |nth: &usize| declarations[*nth].releases.iter().any(|one| releases.contains(one));
            let possible: Vec<usize> = (0..declarations.len()).filter(is_possible).collect();
            let action = decided.entry(possible).or_insert_with_key(|possible| {
                let theirs: Vec<Prototype> = possible.iter().map(|nth| call.known[*nth]).collect();
                decide(&Call { theirs: &theirs, ..*call })
            });
            let Some(action) = action else { continue };
            match cases.iter_mut().find(|(_, known)| known == action) {
                Some((known, _)) => known.push(loaded.clone()),
                None => cases.push((vec![loaded.clone()], action.clone())),
            }
        }
        cases
    }
}
