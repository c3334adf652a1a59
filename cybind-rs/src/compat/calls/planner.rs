//! Fills in the table: for each revision of a function, the symbols that may serve it, and what to do with each.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::call::{Call, Context, Prototype};
use super::plain::PlainSignature;
use super::plan::Action;
use super::revisions::{self, Revision};
use super::row::{Row, Step};
use super::versions::LibraryFile;
use super::{decide, opaque, respell, writes};
use crate::compat::layout::Fit;
use crate::model::{Kind, Signature, Target};
use crate::spec::{Abi, matches};

/// Plans the row of one revision.
#[derive(Clone, Copy)]
struct Planner<'p, 'a> {
    context: &'p Context<'a>,
    files: &'p [LibraryFile],
    /// Every symbol's revisions.
    revisions: &'p BTreeMap<&'a str, Vec<Revision<'a>>>,
    ours: &'p Revision<'a>,
    name: &'a str,
    is_guarded: bool,
}

/// The rows in the order of their symbols, and oldest first for each symbol.
pub(super) fn rows(context: &Context<'_>, files: &[LibraryFile]) -> Vec<Row> {
    let revisions = &revisions::by_symbol(context);
    let is_wanted = |ours: &&Revision<'_>| ours.versions.iter().any(|at| context.wanted.contains(at));
    let planners = revisions.values().flatten().filter(is_wanted).map(|ours| {
        let name = ours.item.name.as_str();
        Planner { context, files, revisions, ours, name, is_guarded: context.spec.guards(name) }
    });
    planners.map(|planner| planner.row()).collect()
}

impl<'a> Planner<'_, 'a> {
    fn row(&self) -> Row {
        let (Context { spec, versions, .. }, Self { ours, name, .. }) = (self.context, *self);
        let (steps, call) = (self.steps(), self.call());
        let mut actions = steps.iter().flat_map(|step| step.actions.iter().flatten());
        let adapted = call.filter(|_| actions.any(|action| matches!(action, Action::Adapt(_))));
        let signature = |call: Call| PlainSignature::of(call.ours.index, &call.ours.function.signature);
        let may_be_unknown = call.filter(|_| self.is_guarded && spec.about.builds.is_none());
        let listed = spec.carried_by(name).flat_map(|entry| entry.items()).map(|it| it.get_ref().as_str());
        Row {
            name: name.to_owned(),
            symbol: ours.symbol.to_owned(),
            releases: ours.versions.iter().map(|at| versions[*at].release).collect(),
            first: versions[ours.first].release,
            carried: listed.chain(ours.ids()).map(str::to_owned).collect(),
            writes: may_be_unknown.and_then(|call| writes::unvouched_struct(&call)),
            adapter: adapted.and_then(|call| Some((signature(call)?, call.failure()))),
            steps,
        }
    }

    /// The function's own symbol, that symbol with the portable module's opaque structs, the spec's equivalents, and
    /// then the symbols that handwritten adapters call.
    fn steps(&self) -> Vec<Step> {
        let (Context { spec, base, .. }, Self { ours, name, .. }) = (self.context, *self);
        let equivalent = spec.function_in_any_release(name).find_map(|(_, entry)| entry.equivalent.as_ref());
        let mut others = Vec::from_iter(equivalent.map(|symbol| (symbol.get_ref().as_str(), false)));
        let entry = spec.portable.functions.get(name).filter(|_| base.is_some());
        for pattern in entry.iter().flat_map(|entry| &entry.equivalent) {
            let pattern = pattern.get_ref().replace("{name}", name);
            let all = self.revisions.values().filter_map(|revisions| revisions.last());
            let meant = all.filter(|it| it.variant.is_none() && matches(&pattern, it.symbol));
            let meant = meant.sorted_by_key(|revision| Reverse(revision.versions.last()));
            others.extend(meant.map(|revision| (revision.symbol, true)));
        }
        let mut steps = vec![self.step(&self.revisions[ours.symbol], false, None)];
        let takes_opaque = self.call().is_some_and(|call| {
            (0..call.ours.function.signature.params.len()).any(|at| opaque::room(&call, at).is_some())
        });
        if takes_opaque && base.is_some() {
            let with_room = self.step(&self.revisions[ours.symbol], true, None);
            steps.extend((with_room.actions != steps[0].actions).then_some(with_room));
        }
        for (symbol, is_portable_only) in others {
            let declared = self.variant_of(symbol).filter(|declared| declared[0].symbol != ours.symbol);
            steps.extend(declared.map(|declared| self.step(declared, is_portable_only, None)));
        }
        let of_base = entry.filter(|_| base.is_some_and(|base| ours.versions.contains(&base)));
        for (symbol, adapter) in of_base.into_iter().flat_map(|entry| &entry.adapters) {
            if let Some(declared) = self.variant_of(symbol.get_ref())
                && let Some(signature) = self.signature_for_adapter(declared)
            {
                steps.push(self.step(declared, true, Some((adapter.to_string(), signature))));
            }
        }
        steps
    }

    /// The revisions of the symbol that serves our variant of a call. The spec names only `plain` symbols.
    fn variant_of(&self, plain: &str) -> Option<&[Revision<'a>]> {
        let Kind::Function(newest) = &self.revisions.get(plain)?.last()?.item.kind else { return None };
        let symbol = self.ours.variant.and_then(|variant| newest.variants.get(variant));
        self.revisions.get(symbol.map_or(plain, String::as_str)).map(Vec::as_slice)
    }

    /// `declared` are all the revisions of the step's symbol.
    fn step(
        &self,
        declared: &[Revision<'a>],
        is_portable_only: bool,
        handwritten: Option<(String, Signature)>,
    ) -> Step {
        let (Context { spec, versions, wanted, .. }, symbol) = (self.context, declared[0].symbol);
        let is_own = symbol == self.ours.symbol;
        // A stable library keeps the meaning of a symbol, whichever of its headers declare it.
        let is_trusted = spec.about.abi == Abi::Stable && !(self.is_guarded && is_own);
        let declares = |at: usize| declared.iter().any(|revision| revision.versions.contains(&at));

        // Our own revision means the same in all its versions, so one of them stands for the rest.
        let stand_in =
            |at: usize| if is_own && self.ours.versions.contains(&at) { self.ours.first } else { at };
        let mut decided: BTreeMap<Vec<usize>, Action> = BTreeMap::new();
        let mut action_on = |possible: &[usize]| {
            let theirs = possible.iter().copied().filter(|at| declares(*at)).map(stand_in).collect();
            let written_for = handwritten.as_ref().map(|(_, signature)| signature);
            decided
                .entry(theirs)
                .or_insert_with_key(|theirs| self.action(declared, theirs, written_for, is_portable_only))
                .clone()
        };
        let on_file = |(file, LibraryFile { kinds, .. }): (usize, &LibraryFile)| {
            let nearest = |kind: usize| {
                if wanted.len() < versions.len()
                    && !wanted.iter().any(|at| (versions[*at].file, versions[*at].kind) == (file, kind))
                {
                    return Action::Undeclared;
                }
                let mut others = (0..=kind).rev().chain(kind..kinds.len()).map(|it| action_on(&kinds[it].1));
                others
                    .find(|action| !is_trusted || *action != Action::Undeclared)
                    .unwrap_or(Action::Undeclared)
            };
            (0..kinds.len()).map(nearest).collect()
        };
        let actions = self.files.iter().enumerate().map(on_file).collect();

        // Where the library was not read, the vendor is trusted to keep the old symbol of a name that moves to a new one.
        let is_likely_kept = |at: usize| {
            (0..at).any(|earlier| versions[earlier].file == versions[at].file && declares(earlier))
                && versions[at].index().function(self.name).is_some()
        };
        let is_exported = |at: usize| {
            let exports = &versions[at].index().library.exports;
            match declares(at) {
                true => !exports.missing.contains(symbol),
                false if exports.kept.contains(symbol) && (0..at).any(declares) => true,
                false => !exports.is_read && is_trusted && is_own && is_likely_kept(at),
            }
        };
        let is_exported = (0..versions.len()).map(is_exported).collect();
        Step { symbol: symbol.to_owned(), is_portable_only, handwritten, is_exported, actions }
    }

    /// The action on a library that is one of the versions `theirs`, each of which has one of the revisions `declared`.
    fn action(
        &self,
        declared: &[Revision<'a>],
        theirs: &[usize],
        written_for: Option<&Signature>,
        is_portable_only: bool,
    ) -> Action {
        let in_version = |at: &usize| Some((declared.iter().find(|it| it.versions.contains(at))?, *at));
        let theirs: Vec<(&Revision, usize)> = theirs.iter().filter_map(in_version).collect();
        let prototypes: Option<Vec<Prototype>> =
            theirs.iter().map(|(it, at)| self.prototype(it, *at)).collect();
        let Some((call, prototypes)) = self.call().zip(prototypes).filter(|_| !theirs.is_empty()) else {
            return match theirs.iter().all(|(revision, at)| self.variable_agrees(revision, *at)) {
                true if theirs.is_empty() => Action::Undeclared,
                true => Action::Call,
                false => Action::Refuse("the library's variable has another type".to_owned()),
            };
        };
        let is_meant = |signature: &Signature, theirs: &Prototype| {
            self.respelled(*theirs).is_some_and(|theirs| theirs.types().eq(signature.types()))
        };
        if written_for.is_some_and(|signature| !prototypes.iter().all(|theirs| is_meant(signature, theirs))) {
            return Action::Refuse("no adapter has the library's parameters".to_owned());
        }
        let known = Vec::from_iter(declared.iter().filter_map(|it| self.prototype(it, it.first)));
        decide::decide(
            &Call { theirs: &prototypes, known: &known, is_portable_only, ..call },
            written_for.is_some(),
        )
    }

    /// Nothing converts a variable, so all of it must mean the same.
    fn variable_agrees(&self, theirs: &Revision, at: usize) -> bool {
        let (Kind::Variable(ours), Kind::Variable(theirs)) = (&self.ours.item.kind, &theirs.item.kind) else {
            return false;
        };
        let mixes = self.context.all_mixes(self.ours.first, at);
        !self.context.is_renumbered(&ours.ty, self.ours.first, at)
            && mixes.iter().all(|mix| mix.fit(&ours.ty, &theirs.ty) != Fit::Clash)
    }

    /// A handwritten adapter is written for the oldest declaration that cannot take our arguments.
    fn signature_for_adapter(&self, declared: &[Revision<'a>]) -> Option<Signature> {
        let ours = self.call()?.ours;
        let differs = |theirs: &Prototype| {
            let mixes = self.context.all_mixes(ours.version, theirs.version);
            !mixes.iter().all(|mix| mix.can_pass(&ours.function.signature, &theirs.function.signature))
        };
        self.respelled(declared.iter().filter_map(|it| self.prototype(it, it.first)).find(differs)?)
    }

    /// Their signature in the types of the portable module.
    fn respelled(&self, theirs: Prototype) -> Option<Signature> {
        respell::in_our_types(
            &self.context.all_mixes(self.context.base?, theirs.version),
            &theirs.function.signature,
        )
    }

    fn prototype(&self, revision: &Revision<'a>, version: usize) -> Option<Prototype<'a>> {
        let Kind::Function(function) = &revision.item.kind else { return None };
        Some(Prototype { version, index: self.context.versions[version].index(), function })
    }

    /// Our side of the call. `None` for a variable.
    fn call(&self) -> Option<Call<'_, 'a>> {
        let target = self.context.spec.about.platforms.first().copied().unwrap_or(Target::Linux);
        let ours = self.prototype(self.ours, self.ours.first)?;
        Some(Call {
            context: self.context,
            name: self.name,
            ours,
            theirs: &[],
            known: &[],
            target,
            is_portable_only: false,
        })
    }
}
