//! Ids in an array of structs, which the library numbers differently from the bindings.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use itertools::Itertools;

use super::call::{Call, Refusal, layout, word_offset};
use super::enums;
use super::plan::{Count, Effects, Renumbering};
use crate::model::Type;
use crate::spec::IdsSpec;

/// Each of our ids that the library numbers differently, with the library's number if it has one.
pub(super) type IdChanges = BTreeMap<i64, Option<i64>>;

/// `None` if every id means the same to the library. `entry` is the struct at `position`.
pub(super) fn plan(
    call: &Call,
    position: usize,
    (entry, ids): (&Type, &IdsSpec),
    effects: &mut Effects,
) -> Result<Option<Renumbering>, Refusal> {
    if !matches!(call.count(position), Some(Count::Passed(..))) {
        return Err("no parameter counts the structs that hold its ids".to_owned());
    }
    let (context, index, family) = (call.context, call.ours.index, ids.prefix.span().start);
    let numbering = |at: usize| {
        context.memos.ids.get((family, at), || Rc::new(ids.numbering(context.versions[at].index())))
    };
    let (ours, theirs) =
        (numbering(call.ours.version), Vec::from_iter(call.theirs.iter().map(|it| it.version)));
    let moved = context.memos.id_changes.get((family, call.ours.version, theirs.clone()), || {
        let theirs = theirs.into_iter().map(numbering).dedup().map(|it| (*it).clone());
        Rc::new(enums::changes(&ours, &Vec::from_iter(theirs)))
    });
    let mut changes: Vec<(RangeInclusive<u32>, Option<u32>)> = Vec::new();
    for (&id, &to) in moved.iter() {
        if to.is_none() {
            effects.refused.extend(enums::names_of(&ours, id).map(str::to_owned));
        }
        let (id, to) = (id as u32, to.map(|to| to as u32));
        match changes.last_mut() {
            Some((run, first))
                if id == run.end().wrapping_add(1)
                    && to == first.map(|first| first.wrapping_add(id - run.start())) =>
            {
                *run = *run.start()..=id;
            }
            _ => changes.push((id..=id, to)),
        }
    }
    let renumbering = Renumbering {
        layout: layout(index, entry, call.target)?,
        id_offset: word_offset(index, entry, ids.field.get_ref(), call.target)?,
        status_offset: word_offset(index, entry, ids.status.get_ref(), call.target)?,
        success: call.success()?,
        refusal: call.code(ids.refused.get_ref())?,
        changes,
    };
    Ok(Some(renumbering).filter(|renumbering| !renumbering.changes.is_empty()))
}
