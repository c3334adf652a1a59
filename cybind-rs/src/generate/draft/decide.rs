//! Weighs the evidence for each parameter, and leaves out the role where it is thin or divided.

use std::collections::BTreeMap;

use super::function::{Function, Pointee, Verb};
use super::guess::{self, Guess};
use super::lengths::{self, Extent};
use super::memory::{self, Memory};
use super::precedents::{Case, Precedents};
use crate::base::console::counted;
use crate::spec::{Access, Capacity, Role};

/// The fewest cases that show what a library does.
const ENOUGH_CASES: usize = 3;

/// A firm convention counts as this many cases in its favour, so that one odd function does not undo it.
const CREDIT: usize = 8;

pub struct Decision {
    pub position: usize,
    /// The role as a spec writes it, or `None` if the evidence does not settle it.
    pub role: Option<String>,
    pub evidence: String,
}

/// A role with its evidence.
type Finding = (String, String);

/// One decision for each parameter that lacks a role.
pub fn roles(function: &Function<'_>, precedents: &Precedents<'_>) -> Vec<Decision> {
    let params = &function.params;
    let lacking =
        (0..params.len()).filter(|at| params[*at].pointee().is_some() && params[*at].role.is_none());
    let mut found = Vec::from_iter(lacking.map(|position| (position, role(function, position, precedents))));

    // A count needs no role of its own if an array's role names it. It also stays undecided while an array that it
    // may count is undecided.
    let drafted = found.iter().filter_map(|(_, it)| Role::parse(&it.as_ref().ok()?.0).ok());
    let roles = Vec::from_iter(drafted.chain(params.iter().filter_map(|param| param.role.cloned())));
    found.retain(|(at, _)| !roles.iter().any(|role| count_of(role) == Some(params[*at].name())));
    let open = found.iter().filter(|(_, finding)| finding.is_err());
    let is_raw = |at: &usize| {
        params[*at].role == Some(&Role::Raw)
            || found
                .iter()
                .any(|(it, finding)| it == at && finding.as_ref().is_ok_and(|(role, _)| role == "raw"))
    };
    let open = open.map(|(at, _)| *at).chain((0..params.len()).filter(is_raw));
    let open = Vec::from_iter(open.map(|at| (at, lengths::extent(function, at))));
    let decision = |(position, finding): (usize, Result<Finding, String>)| {
        let param = &params[position];
        let may_count = |(array, extent): &(usize, Extent)| {
            *array != position
                && (*extent == Extent::Counted(position)
                    || *extent != Extent::One && lengths::is_length(param))
        };
        let shares_key = param.name().is_empty()
            && params.iter().filter(|it| it.declared.ty == param.declared.ty).count() > 1;
        let (role, evidence) = match finding {
            _ if shares_key => (None, "it has no name, and shares its type with another".to_owned()),
            _ if open.iter().any(may_count) => (None, "it may be the length of another".to_owned()),
            Ok((role, evidence)) => (Some(role), evidence),
            Err(doubt) => (None, doubt),
        };
        Decision { position, role, evidence }
    };
    found.into_iter().map(decision).collect()
}

fn count_of(role: &Role) -> Option<&str> {
    match role {
        Role::Fetch { count, .. } | Role::FetchUpTo { count } | Role::Copy { count } => Some(count),
        Role::StringBuffer { size_param, .. } => size_param.as_deref(),
        Role::Data { length: Some(Capacity::Named(count)), .. } => Some(count),
        _ => None,
    }
}

/// The error says what is in doubt.
fn role(function: &Function<'_>, position: usize, precedents: &Precedents<'_>) -> Result<Finding, String> {
    let fits = |(role, _): &Finding| fits(function, position, role);
    if let Some(finding) = by_twins(function, position, precedents).filter(fits) {
        return Ok(finding);
    }
    let guess = guess::role(function, position, precedents.index);
    by_siblings(function, position, precedents, guess.as_ref().ok())
        .unwrap_or_else(|| by_convention(function, position, precedents, guess?))
}

/// Whether a twin's or a sibling's `role` agrees with what is known about this parameter.
fn fits(function: &Function<'_>, position: usize, role: &str) -> bool {
    let param = &function.params[position];
    let (access, length) = match (Role::parse(role), memory::of(param)) {
        (Ok(Role::Data { .. }), Memory::Device(_)) | (Ok(Role::Device), Memory::Host) => return false,
        (Ok(Role::Data { access, length, .. }), _) => (access, length),
        _ => return true,
    };
    let is_several = !matches!(lengths::extent(function, position), Extent::One | Extent::Unclear);
    let is_opposed = matches!(
        (access, guess::stated_direction(param)),
        (Access::In | Access::InOut, Some(Access::Out)) | (Access::Out, Some(Access::In | Access::InOut))
    );
    // A buffer that is only written is `inout[n]` too.
    let is_buffer = access == Access::InOut && length.is_some();
    (!is_opposed || is_buffer) && (length.is_some() || !is_several)
}

fn by_twins(function: &Function<'_>, position: usize, precedents: &Precedents<'_>) -> Option<Finding> {
    let mut twins = precedents.twins(function, position);
    let is_own = |twin: &Function<'_>| twin.spec.name == function.spec.name;
    if twins.iter().any(|(twin, _)| is_own(twin)) {
        twins.retain(|(twin, _)| is_own(twin));
    }
    let (twin, role) = twins.first()?;
    let name = if twin.name == function.name {
        format!("itself in {}", twin.release)
    } else {
        format!("`{}`", twin.name)
    };
    twins.iter().all(|(_, other)| other == role).then(|| (role.clone(), format!("as in its twin, {name}")))
}

/// Returns `None` if there are too few siblings, or if they do not contradict the guess.
fn by_siblings(
    function: &Function<'_>,
    position: usize,
    precedents: &Precedents<'_>,
    guess: Option<&Guess>,
) -> Option<Result<Finding, String>> {
    let mut siblings = precedents.siblings(function, position);
    siblings.retain(|(sibling, role)| {
        is_comparable(*sibling, (function, position))
            && role.as_ref().is_none_or(|role| fits(function, position, role))
    });
    let same_params = |other: &Function<'_>| other.signature.params == function.signature.params;
    if siblings.iter().any(|((other, _), _)| same_params(other)) {
        siblings.retain(|((other, _), _)| same_params(other));
    }
    let ((example, _), first) = siblings.first()?;
    let is_guessed = |role: &Option<String>| guess.is_some_and(|guess| role.as_ref() == Some(&guess.role));
    let is_unanimous = siblings.iter().all(|(_, role)| role == first);
    match first {
        Some(role)
            if is_unanimous
                && (siblings.len() > 1 || is_guessed(first) || same_params(example) && guess.is_none()) =>
        {
            let others = match siblings.len() - 1 {
                0 => String::new(),
                others => format!(" and {}", counted(others, "other")),
            };
            let evidence = format!("as the parameter of this name and type in `{}`{others}", example.name);
            Some(Ok((role.clone(), evidence)))
        }
        _ if guess.is_none() || siblings.iter().all(|(_, role)| role.is_none() || is_guessed(role)) => None,
        _ if siblings.iter().filter(|(_, role)| is_guessed(role)).count() * 4 >= siblings.len() * 3 => None,
        _ => Some(Err("parameters of its name and type have several roles".to_owned())),
    }
}

/// Whether nothing about the two functions suggests that their parameters differ.
fn is_comparable((sibling, theirs): Case<'_>, (function, ours): Case<'_>) -> bool {
    let (theirs, ours) = (&sibling.params[theirs], &function.params[ours]);
    let directions = guess::direction(sibling, theirs).zip(guess::direction(function, ours));
    let is_as_asynchronous = sibling.is_asynchronous() == function.is_asynchronous();
    match theirs.role {
        Some(Role::Device | Role::Scalar) => true,
        Some(Role::Retained) => is_as_asynchronous && sibling.has_callback() == function.has_callback(),
        Some(Role::Raw) => is_as_asynchronous,
        // A getter writes what a setter reads.
        _ => {
            is_as_asynchronous
                && directions.is_none_or(|(theirs, ours)| theirs == ours)
                && (ours.constant || (sibling.verb == Verb::Gets) == (function.verb == Verb::Gets))
        }
    }
}

/// Accepts a guess only if the same reasoning is right for most of the library's other functions.
fn by_convention(
    function: &Function<'_>,
    position: usize,
    precedents: &Precedents<'_>,
    guess: Guess,
) -> Result<Finding, String> {
    let Guess { role, reason, needs_precedent } = guess;
    let (param, pointee) = (&function.params[position], function.params[position].pointee());
    let may_be_on_device = memory::of(param) == Memory::Doubtful
        || precedents.uses_device_memory && memory::may_be_on_device(function, param, &role);
    let is_struct = |pointee: Option<Pointee>| matches!(pointee, Some(Pointee::Struct(_)));
    let mut cases = precedents.record(reason, |other, verb| other == pointee && verb == function.verb);
    if cases.len() < ENOUGH_CASES {
        cases =
            precedents.record(reason, |other, _| other == pointee || is_struct(other) && is_struct(pointee));
    }
    let is_rule = |count: usize| count * 10 >= cases.len() * 9;
    let credit = if needs_precedent { 0 } else { CREDIT };
    let kept = cases.iter().filter(|(guessed, actual)| guessed == actual).count();
    let mut roles: BTreeMap<&str, usize> = BTreeMap::new();
    for (_, actual) in cases.iter().filter(|(_, actual)| !actual.contains('[')) {
        *roles.entry(actual).or_default() += 1;
    }
    let tally = |count: usize| format!("{count} of {} such in this spec", cases.len());
    match roles.into_iter().find(|(_, count)| *count > ENOUGH_CASES && is_rule(*count)) {
        _ if may_be_on_device && (cases.len() < ENOUGH_CASES || role != "raw" && !is_rule(kept)) => {
            Err(format!("perhaps `{role}`, but it may be in a device's memory"))
        }
        _ if needs_precedent && cases.len() < ENOUGH_CASES => Err(format!("perhaps `{role}`: {reason}")),
        _ if cases.is_empty() => Ok((role, reason.to_owned())),
        _ if (kept + credit) * 10 >= (cases.len() + credit) * 9 => {
            Ok((role, format!("{reason}; true of {}", tally(kept))))
        }
        Some((usual, count)) => Ok((usual.to_owned(), format!("{reason}; the role of {}", tally(count)))),
        None => Err(format!("perhaps `{role}`: {reason}; but true of only {}", tally(kept))),
    }
}
