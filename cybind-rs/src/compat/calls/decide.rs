//! What one function of the bindings does on one kind of library.

use std::ptr;
use std::sync::Arc;

use itertools::Itertools;

use super::call::{Call, Prototype, Refusal};
use super::plain::PlainSignature;
use super::plan::{Action, Adaptation, Argument, Change, Count, Effects, Place};
use super::walk::Use;
use super::{agreement, batches, carried, conversion, ids, older, opaque, queries};
use crate::compat::layout::{Fit, Mismatch};
use crate::model::{PerTarget, Target, Type};
use crate::spec::{Access, Role};

/// With `is_handwritten`, code of the spec's passes the arguments on, and only their contents are adapted here.
pub(super) fn decide(call: &Call, is_handwritten: bool) -> Action {
    let platforms = &call.context.spec.about.platforms;
    let mut effects = Effects::default();
    // The first platform's answer stands in for a platform that the library lacks.
    let plans = [Target::Linux, Target::Windows].map(|target| {
        let target = if platforms.contains(&target) { target } else { call.target };
        plan(&Call { target, ..*call }, is_handwritten, &mut effects)
    });
    match plans {
        [Err(why), _] | [_, Err(why)] => Action::Refuse(why),
        [Ok(linux), Ok(windows)] if linux.is_empty() && windows.is_empty() => Action::Call,
        _ if PlainSignature::of(call.ours.index, &call.ours.function.signature).is_none() => Action::Refuse(
            "an argument differs in the library, and no adapter can have this function's signature"
                .to_owned(),
        ),
        [Ok(linux), Ok(windows)] => {
            Action::Adapt(Arc::new(Adaptation { plan: PerTarget::new(linux, windows), effects }))
        }
    }
}

fn plan(call: &Call, is_handwritten: bool, effects: &mut Effects) -> Result<Vec<Argument>, Refusal> {
    let mut plan = carried::plan(call, effects)?;
    let each = call.theirs.iter().map(|theirs| conversions(call, *theirs, is_handwritten, effects));
    let conversions = agreement::of(each.collect::<Result<_, _>>()?)
        .ok_or("the library's version does not tell which of several layouts or numberings it has")?;
    // The loader wants what can refuse first, and the result last, so that the other changes see our own codes.
    let (result, arguments): (Vec<_>, Vec<_>) =
        conversions.into_iter().partition(|it| it.place == Place::Returned);
    // An output may be changed in place, and the caller may pass it as an input too. So the inputs are read first.
    let is_input = |it: &Argument| matches!(&it.change, Change::Convert(it) if !it.library_writes);
    plan.extend(arguments.into_iter().sorted_by_key(|it| !is_input(it)));
    for position in 0..call.ours.function.signature.params.len() {
        let Some(further) = by_spec(call, position, effects)? else { continue };
        // The spec's changes are planned for our layout, and a converted struct has the library's.
        if plan.iter().any(|it| matches!(it.place, Place::Pointer(converted, _) if converted == position)) {
            return Err(
                "a struct differs in the library in more ways than one adapter can translate".to_owned()
            );
        }
        plan.push(further);
    }
    plan.extend(result);
    Ok(plan)
}

/// What the spec's entry for the struct behind a parameter calls for.
fn by_spec(call: &Call, position: usize, effects: &mut Effects) -> Result<Option<Argument>, Refusal> {
    let (Some(entry), Some(ours)) = (call.struct_entry(position), call.ours.pointee(position)) else {
        return Ok(None);
    };
    let change = match (&entry.ids, &entry.batches, &entry.older) {
        (Some(ids), ..) => ids::plan(call, position, (ours, ids), effects)?.map(Change::Renumber),
        (_, Some(batches), _) => batches::plan(call, position, ours, (entry, batches))?.map(Change::Split),
        (.., Some(_)) => older::plan(call, position, ours)?.map(Change::Retry),
        _ => None,
    };
    let place = Place::Pointer(position, call.count(position).unwrap_or(Count::Fixed(1)));
    Ok(change.map(|change| Argument { place, change }))
}

/// The conversions of the arguments and the result, for one declaration that the library may have.
fn conversions<'a>(
    call: &Call<'_, 'a>,
    theirs: Prototype<'a>,
    is_handwritten: bool,
    effects: &mut Effects,
) -> Result<Vec<Argument>, Refusal> {
    if !is_handwritten && theirs.version == call.ours.version && ptr::eq(theirs.function, call.ours.function)
    {
        return Ok(Vec::new());
    }
    let (mix, ours) = (call.mix(theirs), &call.ours.function.signature);
    let their_params = &theirs.function.signature.params;
    // Each of our parameters that the library gets, with the library's type for it and how well that fits.
    let passed: Vec<(usize, &Type, Fit)> = if is_handwritten {
        let twin = |position: usize| their_params.iter().find(|param| param.ty == *call.ours.param(position));
        let twins = (0..ours.params.len()).filter_map(|position| Some((position, &twin(position)?.ty)));
        twins.map(|(position, ty)| (position, ty, mix.fit(ty, ty))).filter(|it| it.2 != Fit::Clash).collect()
    } else {
        let fits = mix.call(ours, &theirs.function.signature).map_err(refusal)?;
        fits.into_iter()
            .enumerate()
            .map(|(position, fit)| (position, &their_params[position].ty, fit))
            .collect()
    };
    let is_renumbered = |ty: &Type| call.context.is_renumbered(ty, call.ours.version, theirs.version);
    let mut plan = Vec::new();
    for (position, their_type, fit) in passed {
        let param = &ours.params[position];
        let is_split = || call.struct_entry(position).is_some_and(|entry| entry.batches.is_some());
        if call.is_portable_only && opaque::has_room(call, theirs, position) {
            continue;
        }
        if fit != Fit::Whole && !is_split() || is_renumbered(&param.ty) {
            let changes = argument(call, theirs, (position, their_type), fit, effects);
            plan.extend(changes.map_err(|why| {
                format!("`{}` differs in the library, and {why}", param.ty.declare(&param.name))
            })?);
        }
    }
    if is_renumbered(&ours.returns) {
        let usage =
            Use { place: Place::Returned, reads: false, writes: true, may_copy: false, must_move: false };
        let types = (&ours.returns, &theirs.function.signature.returns);
        let conversion = conversion::plan(call, theirs.version, types, usage, effects);
        let conversion = conversion.map_err(|why| format!("the result differs in the library, and {why}"))?;
        plan.extend(conversion.map(|it| Argument { place: Place::Returned, change: Change::Convert(it) }));
    }
    Ok(plan)
}

/// The changes to one argument whose type differs in the library.
fn argument(
    call: &Call,
    theirs: Prototype,
    (position, their_type): (usize, &Type),
    fit: Fit,
    effects: &mut Effects,
) -> Result<Vec<Argument>, Refusal> {
    let (index, our_type) = (call.ours.index, call.ours.param(position));
    let must_move = fit == Fit::Clash;
    if opaque::room(call, position).is_some() {
        return Err("only the portable module has a struct that suits every release".to_owned());
    }
    let pointees = index.pointee(our_type).zip(theirs.index.pointee(their_type));
    let by_value =
        Use { place: Place::Value(position), reads: true, writes: false, may_copy: false, must_move };
    let (types, usage) = match pointees.filter(|(to, _)| !matches!(index.resolve(to), Type::Function(_))) {
        Some(types) => (types, use_of_pointer(call, position, by_value)),
        None if must_move => return Err("it is passed by value".to_owned()),
        None => ((our_type, their_type), Some(by_value)),
    };
    // With no role, the call still goes ahead if no use of the value would need a change.
    let assumed = usage.unwrap_or(Use { writes: true, ..by_value });
    let Some(conversion) = conversion::plan(call, theirs.version, types, assumed, effects)? else {
        return Ok(Vec::new());
    };
    let Use { place, reads, .. } = usage.ok_or("the spec gives it no role such as `in` or `out[n]`")?;
    let query = call.struct_entry(position).and_then(|entry| entry.query.as_ref());
    let query = query.filter(|_| !reads && place == Place::Pointer(position, Count::Fixed(1)));
    let query =
        query.map(|query| queries::plan(call, theirs, (types.0, &conversion), query)).transpose()?.flatten();
    effects.absent.retain(|name| query.as_ref().is_none_or(|(_, filled)| !filled.contains(&name.as_str())));
    let changes = query.map(|(query, _)| Change::Ask(query)).into_iter().chain([Change::Convert(conversion)]);
    Ok(changes.map(|change| Argument { place, change }).collect())
}

/// `None` if nothing tells how many values the pointer at `position` leads to, or whether they are inputs.
fn use_of_pointer(call: &Call, position: usize, input: Use) -> Option<Use> {
    if let Some(count) = call.count(position) {
        let (reads, writes) = match call.role(position)? {
            Role::Data { access, .. } => (*access != Access::Out, *access != Access::In),
            _ => (false, true),
        };
        return Some(Use { place: Place::Pointer(position, count), reads, writes, may_copy: true, ..input });
    }
    // A constant pointer leads to one input, unless some parameter could count more. So does a pointer to a struct
    // that states its own size.
    let is_constant =
        matches!(call.ours.index.resolve(call.ours.param(position)), Type::Pointer { constant: true, .. });
    let may_be_counted =
        call.ours.function.signature.params.iter().any(|param| call.integer(&param.ty).is_some());
    let is_input = is_constant && !may_be_counted
        || call.struct_entry(position).is_some_and(|it| it.size_field.is_some());
    let place = Place::Pointer(position, Count::Fixed(1));
    (is_input && !input.must_move).then_some(Use { place, ..input })
}

fn refusal(mismatch: Mismatch) -> Refusal {
    let difference = match mismatch {
        Mismatch::Parameters => "takes other parameters".to_owned(),
        Mismatch::Convention => "has another calling convention".to_owned(),
        Mismatch::Moved(name) => format!("takes `{name}` in another position"),
        Mismatch::Registers(ty) => format!("passes `{ty}` in other registers"),
        Mismatch::Result => "returns another type".to_owned(),
    };
    format!("the library's function {difference}")
}
