//! Fills in the table: for each revision of a function, the symbols that may serve it, and what to do with each.

use std::collections::BTreeMap;

use super::call::{Call, Context, Prototype};
use super::enums::Enums;
use super::plan::Action;
use super::revisions::{self, Revision};
use super::{LibraryFile, PlainSignature, Row, Step, Version, decide, guards, respell, writes};
use crate::compat::layout::Fit;
use crate::model::{Kind, Signature, Target};
use crate::spec::{Abi, LibrarySpec, Specs, matches};

struct Planner<'p, 'a> {
    context: &'p Context<'a>,
    files: &'p [LibraryFile],
    revisions: &'p BTreeMap<&'a str, Vec<Revision<'a>>>,
    /// The position of the version whose API the portable module has.
    base: Option<usize>,
}

/// A symbol that may serve a call.
struct Candidate<'a> {
    symbol: &'a str,
    is_portable_only: bool,
    /// The handwritten `module::function` that calls the symbol.
    handwritten: Option<&'a str>,
}

/// In the order of the symbols, and oldest first for each.
pub(super) fn plan<'a>(
    specs: &'a Specs,
    spec: &'a LibrarySpec,
    (versions, files): (&'a [Version<'a>], &[LibraryFile]),
    enums: Enums<'a>,
) -> Vec<Row> {
    let product = specs.product(spec);
    let context = &Context { spec, product, versions, enums, mixes: Default::default() };
    let base = specs
        .portable_base(spec)
        .and_then(|base| versions.iter().position(|it| it.is_pinned && it.release >= base));
    let planner = Planner { context, files, revisions: &revisions::by_symbol(context), base };
    let all = planner
        .revisions
        .iter()
        .flat_map(|(symbol, all)| all.iter().map(move |revision| (*symbol, revision)));
    all.map(|(symbol, revision)| planner.row(symbol, revision)).collect()
}

impl<'a> Planner<'_, 'a> {
    fn row(&self, symbol: &'a str, revision: &Revision<'a>) -> Row {
        let (Context { spec, versions, .. }, name) = (self.context, revision.item.name.as_str());
        let own = revision
            .versions
            .iter()
            .copied()
            .find(|at| versions[*at].is_pinned)
            .unwrap_or(revision.versions[0]);
        let is_guarded = guards(spec, name);
        let steps = self.candidates(symbol, revision).into_iter();
        let steps: Vec<Step> =
            steps.filter_map(|candidate| self.step(symbol, revision, own, is_guarded, &candidate)).collect();
        let call = self.prototype(revision, own).map(|ours| self.call(name, ours));
        let is_adapted = steps
            .iter()
            .flat_map(|step| step.actions.iter().flatten())
            .any(|it| matches!(it, Action::Adapt(_)));
        let adapter = call.filter(|_| is_adapted).and_then(|call| {
            Some((PlainSignature::of(call.ours.index, &call.ours.function.signature)?, call.failure()))
        });
        let may_be_unknown = is_guarded && spec.about.builds.is_none();
        let writes = call
            .filter(|_| may_be_unknown)
            .and_then(|call| writes::unvouched_struct(spec, name, call.ours.index, call.ours.function));
        let releases = revision.versions.iter().map(|at| versions[*at].release).collect();
        let listed =
            spec.carried_by(name).flat_map(|entry| entry.items()).map(|name| name.get_ref().as_str());
        let carried = listed.chain(revision.ids()).map(str::to_owned).collect();
        Row {
            name: name.to_owned(),
            symbol: symbol.to_owned(),
            releases,
            first: versions[own].release,
            carried,
            writes,
            adapter,
            steps,
        }
    }

    /// The function's own symbol, then the spec's equivalents, then those that handwritten adapters call.
    fn candidates(&self, symbol: &'a str, revision: &Revision<'a>) -> Vec<Candidate<'a>> {
        let (spec, name) = (self.context.spec, revision.item.name.as_str());
        // The spec names plain symbols. A variant's call goes to the same variant of each.
        let candidate = |plain: &'a str, is_portable_only: bool, handwritten: Option<&'a str>| {
            let Kind::Function(newest) = &self.revisions.get(plain)?.last()?.item.kind else { return None };
            let symbol = revision
                .variant
                .and_then(|variant| newest.variants.get(variant))
                .map_or(plain, String::as_str);
            Some(Candidate { symbol, is_portable_only, handwritten })
        };
        let mut candidates = vec![Candidate { symbol, is_portable_only: false, handwritten: None }];
        let equivalent = spec.function_in_any_release(name).find_map(|(_, entry)| entry.equivalent.as_ref());
        let mut others = Vec::from_iter(equivalent.and_then(|other| candidate(other.get_ref(), false, None)));
        let entry = spec.portable.functions.get(name).filter(|_| self.base.is_some());
        for pattern in entry.iter().flat_map(|entry| &entry.equivalent) {
            let pattern = pattern.get_ref().replace("{name}", name);
            let mut meant: Vec<_> = self
                .revisions
                .iter()
                .filter(|(other, all)| all[0].variant.is_none() && matches(&pattern, other))
                .collect();
            meant.sort_by_key(|(_, all)| {
                std::cmp::Reverse(all.iter().filter_map(|it| it.versions.last()).max())
            });
            others.extend(meant.into_iter().filter_map(|(other, _)| candidate(other, true, None)));
        }
        candidates.extend(others.into_iter().filter(|other| other.symbol != symbol));
        let adapters = entry.filter(|_| self.base.is_some_and(|base| revision.versions.contains(&base)));
        let adapters = adapters.into_iter().flat_map(|entry| &entry.adapters);
        candidates.extend(
            adapters.filter_map(|(other, adapter)| candidate(other.get_ref(), true, Some(adapter.get_ref()))),
        );
        candidates
    }

    /// `None` for a handwritten adapter that no version needs. `own` is the first pin that has the revision `ours`.
    fn step(
        &self,
        symbol: &str,
        ours: &Revision<'a>,
        own: usize,
        is_guarded: bool,
        candidate: &Candidate<'a>,
    ) -> Option<Step> {
        let Context { spec, versions, .. } = self.context;
        let declared = &self.revisions[candidate.symbol];
        let written_for = match candidate.handwritten {
            Some(_) => Some(self.signature_for_adapter(ours, own, declared)?),
            None => None,
        };
        // A stable library keeps the meaning of a symbol, whichever of its headers declare it.
        let is_trusted = spec.about.abi == Abi::Stable && !(is_guarded && candidate.symbol == symbol);
        let declares = |at: usize| declared.iter().any(|revision| revision.versions.contains(&at));

        let mut decided: BTreeMap<Vec<(usize, usize)>, Action> = BTreeMap::new();
        let mut action_on = |possible: &[usize]| {
            let theirs = self.representatives(ours, declared, possible);
            let decide = |theirs: &Vec<(usize, usize)>| {
                self.action(ours, own, (declared, theirs), written_for.as_ref())
            };
            decided.entry(theirs).or_insert_with_key(decide).clone()
        };
        let on_file = |file: &LibraryFile| {
            let actions: Vec<Action> = file.kinds.iter().map(|(_, possible)| action_on(possible)).collect();
            let nearest = |position: usize| {
                let mut others = actions[..=position].iter().rev().chain(&actions[position..]);
                others
                    .find(|action| !is_trusted || **action != Action::Undeclared)
                    .cloned()
                    .unwrap_or(Action::Undeclared)
            };
            (0..actions.len()).map(nearest).collect()
        };
        let actions = self.files.iter().map(on_file).collect();

        // The vendor keeps the old symbol of a name that moves to a new one.
        let name = ours.item.name.as_str();
        let is_kept = |at: usize| {
            (0..at).any(|earlier| versions[earlier].file == versions[at].file && declares(earlier))
                && (versions[at].index().function(name).is_some()
                    || spec.function_in_any_release(name).any(|(_, entry)| entry.still_exported.is_some()))
        };
        let is_exported = (0..versions.len())
            .map(|at| declares(at) || is_trusted && candidate.symbol == symbol && is_kept(at));
        Some(Step {
            symbol: candidate.symbol.to_owned(),
            is_portable_only: candidate.is_portable_only,
            handwritten: candidate.handwritten.map(str::to_owned).zip(written_for),
            is_exported: is_exported.collect(),
            actions,
        })
    }

    /// For each of the `declared` revisions that one of the `possible` versions has: its position, and a version to
    /// compare with. One version stands for all of a revision, unless the caller's enumerators or a query matter.
    fn representatives(
        &self,
        ours: &Revision<'a>,
        declared: &[Revision<'a>],
        possible: &[usize],
    ) -> Vec<(usize, usize)> {
        let mut found = Vec::new();
        for (nth, revision) in declared.iter().enumerate() {
            let mut having = revision.versions.iter().filter(|at| possible.contains(at));
            if std::ptr::eq(revision, ours) {
                found.extend(having.next().map(|_| (nth, revision.versions[0])));
            } else {
                found.extend(having.map(|at| (nth, *at)));
            }
        }
        found
    }

    fn action(
        &self,
        ours: &Revision<'a>,
        own: usize,
        (declared, theirs): (&[Revision<'a>], &[(usize, usize)]),
        written_for: Option<&Signature>,
    ) -> Action {
        if theirs.is_empty() {
            return Action::Undeclared;
        }
        let Some(prototype) = self.prototype(ours, own) else {
            let is_alike =
                theirs.iter().all(|&(nth, at)| self.variable_agrees((ours, own), (&declared[nth], at)));
            return if is_alike {
                Action::Call
            } else {
                Action::Refuse("the library's variable has another type".to_owned())
            };
        };
        let theirs: Option<Vec<Prototype>> =
            theirs.iter().map(|&(nth, at)| self.prototype(&declared[nth], at)).collect();
        let Some(theirs) = theirs else {
            return Action::Refuse("the library has a variable of this name".to_owned());
        };
        let is_meant = |signature: &Signature| {
            theirs.iter().all(|theirs| {
                self.respelled(own, *theirs).is_some_and(|theirs| theirs.types().eq(signature.types()))
            })
        };
        if written_for.is_some_and(|signature| !is_meant(signature)) {
            return Action::Refuse("no adapter has the library's parameters".to_owned());
        }
        let known: Vec<Prototype> =
            declared.iter().filter_map(|it| self.prototype(it, it.versions[0])).collect();
        decide::decide(
            &Call { theirs: &theirs, known: &known, ..self.call(&ours.item.name, prototype) },
            written_for.is_some(),
        )
    }

    /// Nothing converts a variable, so all of it must mean the same.
    fn variable_agrees(&self, (ours, own): (&Revision, usize), (theirs, at): (&Revision, usize)) -> bool {
        let (Kind::Variable(ours), Kind::Variable(theirs)) = (&ours.item.kind, &theirs.item.kind) else {
            return false;
        };
        self.context.all_mixes(own, at).iter().all(|mix| {
            mix.fit(&ours.ty, &theirs.ty) != Fit::Clash
                && !self.context.enums.differ_in(mix.bindings, &ours.ty, (own, at))
        })
    }

    /// A handwritten adapter is written for the oldest declaration that cannot take our arguments.
    fn signature_for_adapter(
        &self,
        ours: &Revision<'a>,
        own: usize,
        declared: &[Revision<'a>],
    ) -> Option<Signature> {
        let ours = &self.prototype(ours, own)?.function.signature;
        let mut all = declared.iter().filter_map(|revision| self.prototype(revision, revision.versions[0]));
        let differs = |theirs: &Prototype| {
            !self
                .context
                .all_mixes(own, theirs.version)
                .iter()
                .all(|mix| mix.can_pass(ours, &theirs.function.signature))
        };
        self.respelled(own, all.find(differs)?)
    }

    /// Their signature in the types of the portable module.
    fn respelled(&self, own: usize, theirs: Prototype) -> Option<Signature> {
        let mixes = self.context.all_mixes(self.base.unwrap_or(own), theirs.version);
        respell::in_our_types(&mixes, &theirs.function.signature)
    }

    fn prototype(&self, revision: &Revision<'a>, version: usize) -> Option<Prototype<'a>> {
        let Kind::Function(function) = &revision.item.kind else { return None };
        Some(Prototype { version, index: self.context.versions[version].index(), function })
    }

    fn call(&self, name: &'a str, ours: Prototype<'a>) -> Call<'_, 'a> {
        let target = self.context.spec.about.platforms.first().copied().unwrap_or(Target::Linux);
        Call { context: self.context, name, ours, theirs: &[], known: &[], target }
    }
}
