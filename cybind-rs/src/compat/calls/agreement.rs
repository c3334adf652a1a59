//! Finds one plan for a library whose version does not tell which of several declarations it has.

use super::plan::{Argument, Change, Conversion, Count, Place, Shared};

/// `plans` has one plan for each declaration. `None` if no plan is right for them all.
pub(super) fn of(mut plans: Vec<Vec<Argument>>) -> Option<Vec<Argument>> {
    plans.dedup();
    if plans.len() <= 1 {
        return plans.pop();
    }
    // Only plans that convert the fields of one and the same argument are merged.
    let place = plans.iter().flatten().next()?.place;
    let conversion = |plan: &Vec<Argument>| match &plan[..] {
        [Argument { place: own, change: Change::Convert(one) }] if *own == place && one.enums.is_empty() => {
            Some(one.clone())
        }
        _ => None,
    };
    let all: Vec<Conversion> =
        plans.iter().filter(|plan| !plan.is_empty()).map(conversion).collect::<Option<_>>()?;
    let merged = if all[0].library_reads { checked_input(all)? } else { grown_output(place, &all)? };
    Some(vec![Argument { place, change: Change::Convert(merged) }])
}

/// An input that needs no copy suits every library, if no field is set that one of them lacks.
fn checked_input(all: Vec<Conversion>) -> Option<Conversion> {
    let mut merged = Conversion { missing: Vec::new(), ..all[0].clone() };
    for one in all {
        if one.copy.is_some() {
            return None;
        }
        let further = Vec::from_iter(one.missing.into_iter().filter(|field| !merged.missing.contains(field)));
        merged.missing.extend(further);
    }
    Some(merged)
}

/// An output that only grows at its end or uses reserved space suits every library, if a library that may write
/// more gets a copy as large as any.
fn grown_output(place: Place, all: &[Conversion]) -> Option<Conversion> {
    let (size, mut copy) = (all[0].size, None);
    for one in all {
        let their_size = one.copy.map_or(0, |(size, _)| size);
        let mut missing = one.missing.iter().map(|field| field.default);
        if one.shared.iter().any(|run| run.ours != run.theirs)
            || missing.any(|it| it.offset < their_size || it.value != 0)
            || one.copy.is_some() && !matches!(place, Place::Pointer(_, Count::Fixed(1)))
        {
            return None;
        }
        // Our struct's alignment divides its size.
        let layout = copy.unwrap_or((size, 1 << size.trailing_zeros().min(12)));
        copy = one.copy.map(|(size, align)| (layout.0.max(size), layout.1.max(align))).or(copy);
    }
    let shared = Vec::from_iter(copy.map(|_| Shared { ours: 0, theirs: 0, length: size }));
    Some(Conversion { size, copy, library_writes: true, shared, ..Conversion::default() })
}
