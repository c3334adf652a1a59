//! What one function of the bindings does on one kind of library.

use super::batches::{self, Batches};
use super::call::{Call, Count, Prototype, Refusal};
use super::ids::{self, Renumbering};
use super::older::{self, OlderVersions};
use super::{PlainSignature, Translation, translate};
use crate::compat::layout::{Fit, Mismatch, Mix};
use crate::model::PerTarget;
use crate::spec::{Access, Role};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    Adapt(PlainSignature, Adaptation),
    /// With what differs.
    Refuse(String),
    /// The library may export the symbol all the same, with any signature.
    Undeclared,
}

/// What an adapter does. Parameters go by their position.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Adaptation {
    Outputs(Vec<Output>),
    Ids { position: usize, count: usize, table: PerTarget<Renumbering> },
    Batches { position: usize, table: PerTarget<Batches> },
    Older { position: usize, table: PerTarget<OlderVersions> },
}

/// Structs that the library writes in another layout.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    pub position: usize,
    pub count: Count,
    pub table: PerTarget<Translation>,
}

/// `None` if the symbol itself will do.
pub(super) fn decide(call: &Call) -> Option<Action> {
    if call.theirs.is_empty() {
        return Some(Action::Undeclared);
    }
    adapter(call).unwrap_or_else(|why| Some(Action::Refuse(why)))
}

/// Whether their function can stand in for ours, with no adapter.
pub(super) fn can_stand_in<'a>(call: &Call<'a>, theirs: Prototype<'a>) -> bool {
    fits(call, theirs).is_ok_and(|fits| fits.iter().all(|fit| *fit == Fit::Whole))
}

fn adapter(call: &Call) -> Result<Option<Action>, Refusal> {
    let signature = &call.ours.function.signature;
    let mut outputs =
        call.theirs.iter().map(|theirs| outputs(call, *theirs)).collect::<Result<Vec<_>, _>>()?;
    outputs.dedup();
    if outputs.len() > 1 {
        return Err("the library's version does not tell which of several layouts it has".to_owned());
    }
    let mut needed: Vec<Adaptation> =
        outputs.pop().filter(|outputs| !outputs.is_empty()).map(Adaptation::Outputs).into_iter().collect();
    for position in 0..signature.params.len() {
        needed.extend(by_spec(call, position)?);
    }
    let Some(adaptation) = needed.pop() else { return Ok(None) };
    if !needed.is_empty() {
        return Err("it differs in the library in more ways than one adapter can translate".to_owned());
    }
    let signature = PlainSignature::of(call.ours.index, signature)
        .ok_or("an argument differs in the library, and no adapter can have this function's signature")?;
    Ok(Some(Action::Adapt(signature, adaptation)))
}

/// What the spec's entry for the struct behind a parameter calls for.
fn by_spec(call: &Call, position: usize) -> Result<Option<Adaptation>, Refusal> {
    let (Some(entry), Some(ours)) = (call.struct_entry(position), call.ours.pointee(position)) else {
        return Ok(None);
    };
    match (&entry.ids, &entry.batches, &entry.older) {
        (Some(ids), ..) => ids::adaptation(call, position, ours, ids),
        (_, Some(batches), _) => batches::adaptation(call, position, ours, (entry, batches)),
        (.., Some(_)) => older::adaptation(call, position),
        _ => Ok(None),
    }
}

fn outputs<'a>(call: &Call<'a>, theirs: Prototype<'a>) -> Result<Vec<Output>, Refusal> {
    let needs_translation = |&(position, fit): &(usize, Fit)| {
        let entry = call.struct_entry(position);
        let name = |prototype: Prototype<'a>| prototype.struct_at(position).map(|item| &item.name);
        let is_retried = entry.is_some_and(|entry| entry.older.is_some()) && name(call.ours) != name(theirs);
        match fit {
            Fit::Whole => false,
            Fit::Partial if is_retried => false,
            _ => entry.is_none_or(|entry| entry.batches.is_none()),
        }
    };
    let differing = fits(call, theirs)?.into_iter().enumerate().filter(needs_translation);
    differing.map(|(position, _)| output(call, theirs, position)).collect()
}

fn output<'a>(call: &Call<'a>, theirs: Prototype<'a>, position: usize) -> Result<Output, Refusal> {
    let (our, their) =
        (&call.ours.function.signature.params[position], &theirs.function.signature.params[position]);
    let differs = |why: &str| format!("`{}` differs in the library, and {why}", our.ty.declare(&our.name));
    let is_output =
        matches!(call.role(position), Some(Role::Data { access: Access::Out, .. } | Role::Fetch { .. }));
    let count = call.count(position).filter(|_| is_output);
    let count = count.ok_or_else(|| differs("only output structs can be translated"))?;
    let table = call.per_target(|target| {
        let mix = Mix::new(call.spec, call.ours.index, theirs.index, target);
        translate::output(call.spec, &mix, (&our.ty, &their.ty), count).map_err(|why| differs(&why))
    })?;
    Ok(Output { position, count, table })
}

/// The worst fit of each argument on any platform, if the call is otherwise right.
fn fits<'a>(call: &Call<'a>, theirs: Prototype<'a>) -> Result<Vec<Fit>, Refusal> {
    let ours = call.ours;
    let mut worst = vec![Fit::Whole; ours.function.signature.params.len()];
    if std::ptr::eq(ours.index, theirs.index) && std::ptr::eq(ours.function, theirs.function) {
        return Ok(worst);
    }
    for &target in &call.spec.about.platforms {
        let mix = Mix::new(call.spec, ours.index, theirs.index, target);
        let fits = mix.call(&ours.function.signature, &theirs.function.signature).map_err(refusal)?;
        worst.iter_mut().zip(fits).for_each(|(worst, fit)| *worst = fit.max(*worst));
    }
    Ok(worst)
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
