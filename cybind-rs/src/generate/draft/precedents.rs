//! What the specs say about other functions, as evidence for a new one.
//!
//! A *twin* is the same function in another revision or library, such as `cudaMemcpy` for `cuMemcpy`. A *sibling* is
//! a parameter of the same name and type in another function of the library. A *convention* is one reason for a
//! guess, and its record is how often the spec agrees with that guess.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::function::{self, Function, Param, Pointee, Reader, Verb};
use super::{guess, memory};
use crate::headers::parse::Comments;
use crate::model::{Catalog, Index, Kind, Target};
use crate::spec::{Role, Specs};

/// A parameter that has a role, as the position in its function.
pub type Case<'a> = (&'a Function<'a>, usize);

/// A convention's reason, and what it was applied to.
type Convention = (&'static str, Option<Pointee>, Verb);

pub struct Precedents<'a> {
    pub index: &'a Index<'a>,
    pub uses_device_memory: bool,
    /// The functions of the release that is being drafted.
    functions: &'a [Function<'a>],
    /// The functions of other releases and libraries that share a stem with a function that is being drafted.
    relatives: Vec<Function<'a>>,
    /// For each convention, the roles that it would have guessed, and those that the spec has.
    record: FxHashMap<Convention, Vec<(String, String)>>,
}

impl<'a> Precedents<'a> {
    pub fn new(
        specs: &'a Specs,
        catalog: &'a Catalog,
        index: &'a Index<'a>,
        functions: &'a [Function<'a>],
        unwrapped: &[&Function<'_>],
    ) -> Self {
        let mut record: FxHashMap<Convention, Vec<(String, String)>> = FxHashMap::default();
        for (function, position) in cases(functions) {
            let param = &function.params[position];
            if let Ok(guess) = guess::role(function, position, index) {
                let convention = (guess.reason, param.pointee(), function.verb);
                record.entry(convention).or_default().push((guess.role, param.role_text.to_owned()));
            }
        }
        let uses_device_memory = memory::is_used_by(functions);
        Self { index, uses_device_memory, functions, relatives: relatives(specs, catalog, unwrapped), record }
    }

    /// The parameter at `position` in each other revision of the function, and in its namesakes elsewhere.
    pub fn twins(&self, function: &Function<'_>, position: usize) -> Vec<(&Function<'a>, String)> {
        let twins = self.functions.iter().chain(&self.relatives).filter(|twin| twin.stem == function.stem);
        let role =
            |twin: &Function<'_>| self.translate((twin, counterpart(function, position, twin)?), function);
        twins.filter_map(|twin| Some((twin, role(twin)?))).collect()
    }

    /// The library's parameters of the same name and type. A role is `None` if it names a parameter that `function` lacks.
    pub fn siblings(&self, function: &Function<'_>, position: usize) -> Vec<(Case<'a>, Option<String>)> {
        let param = &function.params[position];
        let alike = cases(self.functions).filter(|(other, at)| {
            other.params[*at].declared.ty == param.declared.ty && other.params[*at].words == param.words
        });
        alike.map(|case| (case, self.translate(case, function))).collect()
    }

    /// What the convention guessed and what the spec says, for the cases that `is_alike` accepts.
    pub fn record(
        &self,
        reason: &str,
        is_alike: impl Fn(Option<Pointee>, Verb) -> bool,
    ) -> Vec<&(String, String)> {
        let alike =
            self.record.iter().filter(|((it, pointee, verb), _)| *it == reason && is_alike(*pointee, *verb));
        alike.flat_map(|(_, cases)| cases).collect()
    }

    /// The role that a parameter of `from` has, with the names that `to` has for the parameters that the role names.
    fn translate(&self, (from, position): Case<'_>, to: &Function<'_>) -> Option<String> {
        spelling(&from.params[position], |name| match from.position(name) {
            Some(position) => counterpart(from, position, to).map(|at| to.params[at].name().to_owned()),
            None => self.index.integer(name, Target::Linux).map(|_| name.to_owned()),
        })
    }
}

fn cases<'a>(functions: &'a [Function<'a>]) -> impl Iterator<Item = Case<'a>> {
    let all = functions.iter().flat_map(|function| (0..function.params.len()).map(move |at| (function, at)));
    all.filter(|(function, at)| {
        function.params[*at].role.is_some() && function.params[*at].pointee().is_some()
    })
}

/// The library's other releases, newest first, then the newest of each other library. They get no notes.
fn relatives<'a>(specs: &'a Specs, catalog: &'a Catalog, unwrapped: &[&Function<'_>]) -> Vec<Function<'a>> {
    let Some(drafted) = unwrapped.first() else { return Vec::new() };
    let stems = BTreeSet::from_iter(unwrapped.iter().map(|function| &function.stem));
    let (mut relatives, no_comments) = (Vec::new(), Comments::default());
    for spec in &specs.libraries {
        let is_own = spec.name == drafted.spec.name;
        let mut seen = BTreeSet::new();
        for (release, library) in
            catalog.pins_of(&spec.name).iter().rev().take(if is_own { usize::MAX } else { 1 })
        {
            let functions = library.items.iter().filter(|item| matches!(item.kind, Kind::Function(_)));
            // Releases share the items that did not change.
            let unseen = functions.filter(|item| seen.insert(std::sync::Arc::as_ptr(item)));
            let related =
                Vec::from_iter(unseen.filter(|item| stems.contains(&function::stem(spec, &item.name))));
            if !related.is_empty() && (!is_own || *release != drafted.release) {
                let index = Index::new(library);
                let reader = Reader::new(spec, *release, &index, &no_comments);
                relatives.extend(related.into_iter().filter_map(|item| reader.function(item)));
            }
        }
    }
    relatives
}

/// The position in `to` of the parameter at `position` in `from`.
fn counterpart(from: &Function<'_>, position: usize, to: &Function<'_>) -> Option<usize> {
    let is_same_library = from.spec.name == to.spec.name;
    let fits = |one: &Param<'_>, other: &Param<'_>| match (one.pointee(), other.pointee()) {
        // Another revision of a struct may have gained inputs, and another library's has no notes here.
        (Some(Pointee::Struct(_)), Some(Pointee::Struct(_))) if is_same_library => {
            one.declared.ty == other.declared.ty
        }
        (Some(Pointee::Struct(_)), Some(Pointee::Struct(_))) => one.constant == other.constant,
        _ => one.class == other.class && one.constant == other.constant,
    };
    let param = &from.params[position];
    let by_name = to.params.iter().position(|other| other.name() == param.name() && !param.name().is_empty());
    let by_words =
        || to.params.iter().position(|other| other.words == param.words && !param.words.is_empty());
    let [ours, theirs] = [from, to].map(|it| it.params.iter().map(|param| param.pointee().is_some()));
    let is_parallel = from.stem == to.stem && ours.eq(theirs);
    by_name.or_else(by_words).or(is_parallel.then_some(position)).filter(|at| fits(param, &to.params[*at]))
}

/// The role of `param` as the spec writes it, with each name in its brackets passed through `rename`.
fn spelling(param: &Param<'_>, rename: impl Fn(&str) -> Option<String>) -> Option<String> {
    match param.role_text.split_once('[') {
        // A struct's fields have the same names in every function.
        Some((word, inside)) if !matches!(param.role?, Role::FetchInStruct { .. }) => {
            let names = inside.trim_end().trim_end_matches(']').split(';').map(str::trim);
            let renamed = names
                .map(|name| if name.parse::<u32>().is_ok() { Some(name.to_owned()) } else { rename(name) });
            Some(format!("{word}[{}]", renamed.collect::<Option<Vec<_>>>()?.join("; ")))
        }
        _ => param.role.map(|_| param.role_text.to_owned()),
    }
}
