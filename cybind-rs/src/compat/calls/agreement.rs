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

/// One output that only grows at its end suits every library, if the library gets a copy as large as any.
fn grown_output(place: Place, all: &[Conversion]) -> Option<Conversion> {
    // Our struct's alignment divides its size.
    let size = all[0].size;
    let mut layout = (size, 1 << size.trailing_zeros().min(12));
    for one in all {
        let (their_size, their_align) =
            one.copy.filter(|_| matches!(place, Place::Pointer(_, Count::Fixed(1))))?;
        let mut missing = one.missing.iter().map(|field| field.default);
        if one.shared.iter().any(|run| run.ours != run.theirs)
            || missing.any(|it| it.offset < their_size || it.value != 0)
        {
            return None;
        }
        layout = (layout.0.max(their_size), layout.1.max(their_align));
    }
    let shared = vec![Shared { ours: 0, theirs: 0, length: size }];
    Some(Conversion { size, copy: Some(layout), library_writes: true, shared, ..Conversion::default() })
}
