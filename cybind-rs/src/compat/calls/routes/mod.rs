//! How each call of a portable module reaches the library of each release.

mod libraries;
mod variables;

use std::collections::BTreeMap;

pub use libraries::Libraries;

use super::builds::Loaded;
use super::call::{Call, Prototype};
use super::decide::{Action, decide};
use super::{equivalent_symbol, guards, respell, writes};
use crate::compat::layout::{Fit, Mix};
use crate::model::release::Release;
use crate::model::{Function, Index, Signature};
use crate::spec::Abi;

pub struct Route {
    /// The struct that makes a library of an unknown version unsafe to call.
    pub writes: Option<String>,
    /// The symbols to try, the function's own first.
    pub steps: Vec<Step>,
    /// The files in none of whose releases its own symbol is declared, by their position.
    pub lacking: Vec<usize>,
    /// Whether the loader needs no more than `lacking`.
    pub is_plain: bool,
    pub on_pins: BTreeMap<Release, Passage>,
}

pub struct Step {
    pub symbol: String,
    /// Any other library gets the symbol itself.
    pub cases: Vec<(Vec<Loaded>, StepAction)>,
}

impl Step {
    fn add(&mut self, loaded: &Loaded, action: StepAction) {
        match self.cases.iter_mut().find(|(_, known)| *known == action) {
            Some((known, _)) => known.push(loaded.clone()),
            None => self.cases.push((vec![loaded.clone()], action)),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum StepAction {
    Generated(Action),
    /// A `module::function`, and the symbol's signature in the caller's types.
    Handwritten(String, Signature),
}

/// What becomes of a call on one release's library.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Passage {
    Straight,
    Translated,
    /// Another symbol gets the same arguments.
    Redirected,
    /// With what differs.
    Refused(String),
    Absent,
}

impl Passage {
    pub fn works(&self) -> bool {
        !matches!(self, Self::Refused(_) | Self::Absent)
    }
}

const UNDECLARED: Option<StepAction> = Some(StepAction::Generated(Action::Undeclared));

pub struct Router<'a> {
    libraries: &'a Libraries<'a>,
    ours: &'a Index<'a>,
    is_base: bool,
    /// With each release, on each platform.
    mixes: Vec<Vec<Mix<'a>>>,
}

/// A symbol that may serve one function, with its declaration in each release.
struct Candidate<'a> {
    symbol: &'a str,
    declared: Vec<Option<Prototype<'a>>>,
    /// The handwritten function that calls it, and the signature that this was written for.
    adapter: Option<(&'a str, Option<Signature>)>,
}

impl<'a> Router<'a> {
    /// For `function`, whose documented name is `name`, or for one `variant` of it.
    pub fn route(&self, name: &'a str, function: &'a Function, variant: Option<&str>) -> Route {
        let Libraries { spec, all, files, .. } = self.libraries;
        let candidates = self.candidates(name, function);
        let known: Vec<Prototype> = candidates[0].declared.iter().flatten().copied().collect();
        let call =
            Call { spec, name, ours: Prototype { index: self.ours, function }, theirs: &[], known: &known };
        let steps: Vec<Step> =
            candidates.iter().map(|candidate| self.step(&call, candidate, variant)).collect();
        let writes = (spec.about.abi == Abi::PerRelease)
            .then(|| writes::unvouched_struct(spec, name, self.ours, function));
        let writes = writes.flatten();

        let lacks_it = |file: &usize| {
            files[*file]
                .iter()
                .flat_map(|(_, releases)| releases)
                .all(|nth| candidates[0].declared[*nth].is_none())
        };
        let is_only_absent = |(_, action): &(Vec<Loaded>, StepAction)| {
            !guards(spec, name) && Some(action) == UNDECLARED.as_ref()
        };
        let pins = all.iter().enumerate().filter(|(_, headers)| headers.pinned);
        let on_pins: BTreeMap<Release, Passage> =
            pins.map(|(nth, headers)| (headers.release, self.passage(&call, &candidates, nth))).collect();
        // A record tells the first release that serves a call, but only a route the last.
        let is_current = on_pins.values().next_back().is_some_and(Passage::works);
        Route {
            lacking: (0..files.len()).filter(lacks_it).collect(),
            is_plain: is_current
                && writes.is_none()
                && matches!(&steps[..], [own] if own.cases.iter().all(is_only_absent)),
            on_pins,
            writes,
            steps,
        }
    }

    fn candidates(&self, name: &'a str, function: &'a Function) -> Vec<Candidate<'a>> {
        let Libraries { spec, all, symbols, .. } = self.libraries;
        let candidate = |symbol: &'a str| {
            // An inline function that adds arguments shares its symbol with the function that takes them all.
            let declared = all.iter().zip(symbols).map(|(headers, symbols)| {
                let same =
                    symbols.get(symbol)?.iter().find(|theirs| theirs.added_sizes == function.added_sizes)?;
                Some(Prototype { index: &headers.index, function: same })
            });
            Candidate { symbol, declared: declared.collect(), adapter: None }
        };
        let entry = spec.portable.functions.get(name);
        let patterns = entry.iter().flat_map(|entry| &entry.equivalent);
        let equivalents = patterns
            .flat_map(|pattern| self.libraries.symbols_meant(&pattern.get_ref().replace("{name}", name)));
        let equivalents = equivalents
            .chain(equivalent_symbol(spec, name, function))
            .filter(|symbol| *symbol != function.symbol);
        let adapted = entry.iter().filter(|_| self.is_base).flat_map(|entry| &entry.adapters).map(
            |(symbol, adapter)| {
                let plain = candidate(symbol.get_ref());
                let mut differing = (plain.declared.iter().enumerate())
                    .filter_map(|(nth, theirs)| Some((nth, (*theirs)?)))
                    .filter(|(nth, theirs)| !self.is_harmless(function, *nth, *theirs));
                let written_for = differing.next().and_then(|(nth, theirs)| self.respelled(nth, theirs));
                Candidate { adapter: Some((adapter.get_ref().as_str(), written_for)), ..plain }
            },
        );
        let mut candidates: Vec<Candidate> =
            [function.symbol.as_str()].into_iter().chain(equivalents).map(candidate).collect();
        candidates.extend(adapted.filter(|candidate| matches!(candidate.adapter, Some((_, Some(_))))));
        candidates
    }

    fn step(&self, call: &Call<'_>, candidate: &Candidate<'a>, variant: Option<&str>) -> Step {
        let newest = candidate.declared.iter().flatten().next_back();
        let symbol = newest.zip(variant).and_then(|(theirs, variant)| theirs.function.variants.get(variant));
        // A stable library keeps the meaning of a symbol, whichever of its headers declare it.
        let is_trusted = call.spec.about.abi == Abi::Stable
            && !(guards(call.spec, call.name) && candidate.symbol == call.ours.function.symbol);

        let mut step =
            Step { symbol: symbol.map_or(candidate.symbol, String::as_str).to_owned(), cases: Vec::new() };
        for file in &self.libraries.files {
            let actions: Vec<Option<StepAction>> =
                file.iter().map(|(_, releases)| self.action(call, candidate, releases)).collect();
            for (position, (loaded, _)) in file.iter().enumerate() {
                let mut nearest = actions[..=position].iter().rev().chain(&actions[position..]);
                let action = nearest.find(|action| !is_trusted || **action != UNDECLARED);
                if let Some(action) = action.cloned().unwrap_or(UNDECLARED) {
                    step.add(loaded, action);
                }
            }
        }
        step
    }

    /// On a library that is of one of `releases`. `None` if the symbol itself will do.
    fn action(&self, call: &Call<'_>, candidate: &Candidate<'a>, releases: &[usize]) -> Option<StepAction> {
        let declared: Vec<(usize, Prototype)> =
            releases.iter().filter_map(|&nth| Some((nth, candidate.declared[nth]?))).collect();
        if declared.is_empty() {
            return UNDECLARED;
        }
        if let Some((adapter, Some(signature))) = &candidate.adapter {
            let is_meant = |&(nth, theirs): &(usize, Prototype)| {
                self.respelled(nth, theirs).is_some_and(|theirs| theirs.types().eq(signature.types()))
            };
            let action = StepAction::Handwritten((*adapter).to_owned(), signature.clone());
            let refusal = || {
                StepAction::Generated(Action::Refuse("no adapter has the library's parameters".to_owned()))
            };
            return Some(if declared.iter().all(is_meant) { action } else { refusal() });
        }
        let is_harmless =
            |&(nth, theirs): &(usize, Prototype)| self.is_harmless(call.ours.function, nth, theirs);
        if !guards(call.spec, call.name) && declared.iter().all(is_harmless) {
            return None;
        }
        let theirs: Vec<Prototype> = declared.iter().map(|(_, theirs)| *theirs).collect();
        decide(&Call { theirs: &theirs, ..*call }).map(StepAction::Generated)
    }

    /// Whether their function can get our arguments as they are. It may not know every field.
    fn is_harmless(&self, ours: &Function, release: usize, theirs: Prototype<'_>) -> bool {
        self.mixes[release].iter().all(|mix| {
            mix.call(&ours.signature, &theirs.function.signature)
                .is_ok_and(|fits| !fits.contains(&Fit::Clash))
        })
    }

    /// Whether `function` could not be called in place of the `older` one, which `release` declares.
    pub fn differs(&self, function: &Function, release: Release, older: &Function) -> bool {
        let mut all = self.libraries.all.iter().enumerate();
        all.any(|(nth, headers)| {
            headers.release == release
                && !self.is_harmless(function, nth, Prototype { index: &headers.index, function: older })
        })
    }

    fn respelled(&self, release: usize, theirs: Prototype<'_>) -> Option<Signature> {
        respell::in_our_types(&self.mixes[release], &theirs.function.signature)
    }

    fn passage(&self, call: &Call<'_>, candidates: &[Candidate<'a>], release: usize) -> Passage {
        let passage = |candidate: &Candidate<'a>| match self.action(call, candidate, &[release]) {
            None if candidate.symbol == call.ours.function.symbol => Passage::Straight,
            None => Passage::Redirected,
            Some(StepAction::Generated(Action::Undeclared)) => Passage::Absent,
            Some(StepAction::Generated(Action::Refuse(why))) => Passage::Refused(why),
            Some(_) => Passage::Translated,
        };
        let passages: Vec<Passage> = candidates.iter().map(passage).collect();
        let taken = passages.iter().find(|passage| passage.works());
        taken
            .or(passages.iter().find(|passage| **passage != Passage::Absent))
            .cloned()
            .unwrap_or(Passage::Absent)
    }
}
