//! Ids in an array of structs, which the library numbers differently from the bindings.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::Adaptation;
use super::call::{Call, Count, Refusal, layout, word_offset};
use crate::model::{Index, Type};
use crate::spec::{IdsSpec, Numbering};

/// The loader's table of the same name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Renumbering {
    /// The size and alignment of one struct.
    pub layout: (u64, u64),
    pub id_offset: u64,
    pub status_offset: u64,
    pub success: i32,
    pub refusal: i32,
    /// Runs of ids, each with the library's number for its first. `None` refuses them.
    pub changes: Vec<(RangeInclusive<u32>, Option<u32>)>,
}

/// `None` if every id means the same to the library. `entry` is the struct at `position`.
pub(super) fn adaptation(
    call: &Call,
    position: usize,
    entry: &Type,
    ids: &IdsSpec,
) -> Result<Option<Adaptation>, Refusal> {
    let index = call.ours.index;
    let theirs: Vec<Numbering> = call.theirs.iter().map(|theirs| ids.numbering(theirs.index)).collect();
    let changes = changes(&ids.numbering(index), &theirs);
    let Some(Count::Argument(count)) = call.count(position) else {
        return Err("no parameter counts the structs that hold its ids".to_owned());
    };
    let table = call.per_target(|target| {
        Ok(Renumbering {
            layout: layout(index, entry, target)?,
            id_offset: word_offset(index, entry, ids.field.get_ref(), target)?,
            status_offset: word_offset(index, entry, ids.status.get_ref(), target)?,
            success: call.success()?,
            refusal: call.code(ids.refused.get_ref())?,
            changes: changes.clone(),
        })
    })?;
    Ok((!changes.is_empty()).then_some(Adaptation::Ids { position, count, table }))
}

/// The ids whose number means something else to the library, which has none for them.
pub(super) fn refused<'a>(ids: &IdsSpec, bindings: &Index<'a>, loaded: &Index) -> BTreeSet<&'a str> {
    let ours = ids.numbering(bindings);
    let changes = changes(&ours, &[ids.numbering(loaded)]);
    let is_refused = |id: i64| changes.iter().any(|(run, to)| run.contains(&(id as u32)) && to.is_none());
    ours.into_iter().filter(|(_, id)| is_refused(*id)).map(|(name, _)| name).collect()
}

fn changes(ours: &Numbering, theirs: &[Numbering]) -> Vec<(RangeInclusive<u32>, Option<u32>)> {
    let mut names: BTreeMap<i64, Vec<&str>> = BTreeMap::new();
    for (name, id) in ours {
        names.entry(*id).or_default().push(name);
    }
    let in_use: Vec<BTreeSet<i64>> = theirs.iter().map(|theirs| theirs.values().copied().collect()).collect();
    let mut runs: Vec<(RangeInclusive<u32>, Option<u32>)> = Vec::new();
    for (id, names) in names {
        let (id, to) = (id as u32, their_number(id, &names, theirs, &in_use).map(|to| to as u32));
        match runs.last_mut() {
            _ if to == Some(id) => {}
            Some((run, first))
                if id == run.end().wrapping_add(1)
                    && to == first.map(|first| first.wrapping_add(id - run.start())) =>
            {
                *run = *run.start()..=id;
            }
            _ => runs.push((id..=id, to)),
        }
    }
    runs
}

/// The number that means `names`, or nothing at all, in each of `theirs`.
fn their_number(id: i64, names: &[&str], theirs: &[Numbering], in_use: &[BTreeSet<i64>]) -> Option<i64> {
    let numbers_in = |theirs: &Numbering| -> Vec<i64> {
        names.iter().filter_map(|name| theirs.get(name).copied()).collect()
    };
    let number = theirs.iter().flat_map(numbers_in).next().unwrap_or(id);
    let holds = |(theirs, in_use): (&Numbering, &BTreeSet<i64>)| match numbers_in(theirs).as_slice() {
        [] => !in_use.contains(&number),
        numbers => numbers.iter().all(|other| *other == number),
    };
    theirs.iter().zip(in_use).all(holds).then_some(number)
}
