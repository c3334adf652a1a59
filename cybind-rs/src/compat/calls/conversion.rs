//! Plans how a struct or an enum of the caller's is converted to the library's, and back.

use super::call::{Call, Prototype, Refusal, layout};
use super::plan::{Conversion, Count, Effects, Place, Shared};
use super::walk::{Use, Walk};
use crate::model::{Index, Type};

/// `None` if the library can get the value as it is. The error completes "it differs in the library, and …".
pub(super) fn plan(
    call: &Call<'_, '_>,
    library: usize,
    (ours, theirs): (&Type, &Type),
    usage: Use,
    effects: &mut Effects,
) -> Result<Option<Conversion>, Refusal> {
    let mix = call.context.mix(call.ours.version, library, call.target);
    let mut plan = Walk::run(call, library, (ours, theirs), usage, None, effects)?;
    let (our_layout, their_layout) =
        (layout(mix.bindings, ours, mix.target)?, layout(mix.loaded, theirs, mix.target)?);
    let holds_pointer = holds_pointer(mix.bindings, ours) || holds_pointer(mix.loaded, theirs);
    let is_single = matches!(usage.place, Place::Pointer(_, Count::Fixed(1)));
    // A library can use the start of one larger struct. An output is rather copied, so that nothing else lands in it.
    let is_start = is_single && our_layout.0 > their_layout.0 && (holds_pointer || !usage.writes);
    let stays = !usage.must_move
        || plan.copy.is_none()
            && (our_layout.0 == their_layout.0 || is_start)
            && our_layout.1 >= their_layout.1
            && plan.shared.iter().all(|run| run.ours == run.theirs);
    // The caller's input may be read-only, or shared with other threads.
    let changes_input = matches!(usage.place, Place::Pointer(..))
        && !usage.writes
        && plan.enums.iter().any(|field| !field.to_library.is_empty());
    if stays && !changes_input {
        plan.shared.clear();
    } else if !usage.may_copy {
        return Err("only a pointer with a role such as `in` or `out[n]` can be translated".to_owned());
    } else if holds_pointer && usage.writes {
        // The library may store an address inside the copy.
        return Err("it holds a pointer".to_owned());
    } else if stays {
        plan.shared = vec![Shared { ours: 0, theirs: 0, length: our_layout.0 }];
        plan.copy = Some(our_layout);
    } else {
        plan.copy = Some(their_layout);
    }
    Ok(Some(plan).filter(|plan| plan.copy.is_some() || !plan.missing.is_empty() || !plan.enums.is_empty()))
}

/// Between two versions of one struct, both ours. The spec vouches that fields of one name mean the same.
pub(super) fn to_older_version(
    call: &Call,
    (ours, older): (&Type, &Type),
    reads: bool,
) -> Result<Conversion, Refusal> {
    let Prototype { version, index, .. } = call.ours;
    let usage = Use { place: Place::Returned, reads, writes: true, may_copy: true, must_move: true };
    let mut plan =
        Walk::run(call, version, (ours, older), usage, index.definition(ours), &mut Effects::default())?;
    plan.missing.iter_mut().for_each(|field| field.refusal.clear());
    Ok(Conversion { copy: Some(layout(index, older, call.target)?), ..plan })
}

fn holds_pointer(index: &Index, ty: &Type) -> bool {
    match index.resolve(ty) {
        Type::Pointer { .. } | Type::Array { len: 0, .. } => true,
        Type::Array { of, .. } => holds_pointer(index, of),
        ty => index
            .record(ty)
            .is_some_and(|record| record.fields.iter().any(|field| holds_pointer(index, &field.ty))),
    }
}
