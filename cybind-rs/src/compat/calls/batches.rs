//! A struct that ends in a counted array, whose length differs between releases.

use super::call::{Call, Prototype, Refusal, layout, word_offset};
use super::plan::Batches;
use crate::model::{Target, Type};
use crate::spec::{BatchesSpec, StructSpec};

/// The array at the end of one release's struct.
struct Tail<'a> {
    offset: u64,
    entry: &'a Type,
    length: u64,
    /// The whole struct's.
    layout: (u64, u64),
}

/// One plan serves every release, so it needs no knowledge of the loaded one.
/// `None` if all releases have one length. `ours` is the struct at `position`.
pub(super) fn plan(
    call: &Call<'_, '_>,
    position: usize,
    ours: &Type,
    (entry, batches): (&StructSpec, &BatchesSpec),
) -> Result<Option<Batches>, Refusal> {
    let (index, field, target) = (call.ours.index, batches.field.get_ref().as_str(), call.target);
    let count = entry.counted.get(field).ok_or_else(|| format!("nothing counts `{field}` in `{ours}`"))?;
    let own = tail(call.ours, position, field, target)
        .ok_or_else(|| format!("`{ours}` does not end in an array `{field}`"))?;
    if !call.theirs.iter().all(|theirs| tail_like_ours(call, *theirs, position, field).is_some()) {
        return Err(format!("`{ours}` differs in the library in more than the length of `{field}`"));
    }
    let (mut per_call, mut scratch) = (own.length, own.layout);
    for other in call.known.iter().filter_map(|other| tail_like_ours(call, *other, position, field)) {
        per_call = per_call.min(other.length);
        scratch = (scratch.0.max(other.layout.0), scratch.1.max(other.layout.1));
    }
    let batches = Batches {
        count_offset: word_offset(index, ours, count.get_ref(), target)?,
        array_offset: own.offset,
        entry_size: layout(index, own.entry, target)?.0,
        capacity: own.length,
        per_call,
        scratch,
        success: call.success()?,
        too_many: call.code(batches.too_many.get_ref())?,
    };
    Ok(((per_call, scratch) != (own.length, own.layout)).then_some(batches))
}

fn tail<'a>(prototype: Prototype<'a>, position: usize, field: &str, target: Target) -> Option<Tail<'a>> {
    let (index, record) = (prototype.index, prototype.pointee(position)?);
    let last = index.record(record)?.fields.last().filter(|last| last.name.as_deref() == Some(field))?;
    let Type::Array { of, len: length @ 1.. } = index.resolve(&last.ty) else { return None };
    let offset = last.bit_offset.on(target) / 8;
    Some(Tail { offset, entry: of, length: *length, layout: layout(index, record, target).ok()? })
}

/// Their array, if its length is all that differs from our struct.
fn tail_like_ours<'a>(
    call: &Call<'_, 'a>,
    theirs: Prototype<'a>,
    position: usize,
    field: &str,
) -> Option<Tail<'a>> {
    let target = call.target;
    let (our_tail, their_tail) =
        (tail(call.ours, position, field, target)?, tail(theirs, position, field, target)?);
    let mix = call.mix(theirs);
    let members = |prototype: Prototype<'a>| {
        Some(prototype.index.members(prototype.index.record(prototype.pointee(position)?)?, target))
    };
    let (our_members, their_members) = (members(call.ours)?, members(theirs)?);
    let alike = our_members.len() == their_members.len()
        && our_members.iter().zip(&their_members).all(|(our, their)| {
            (our.name, our.bit_offset, our.field.bit_width)
                == (their.name, their.bit_offset, their.field.bit_width)
                && (our.name == field || mix.agree(&our.field.ty, &their.field.ty))
        });
    (alike && mix.agree(our_tail.entry, their_tail.entry)).then_some(their_tail)
}
