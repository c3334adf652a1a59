//! The procedure call standard of AArch64.

use super::registers::{Class, Passing};
use crate::model::{Exotic, Index, Target, Type};

/// Floats or short vectors of one size, with no padding between them.
#[derive(Clone, Copy)]
struct Floats {
    count: u64,
    /// Each one's size, and whether they are vectors.
    member: (u64, bool),
}

pub fn passing(index: &Index<'_>, ty: &Type) -> Option<Passing> {
    let size = index.layout(ty, Target::Linux)?.size;
    Some(match floats(index, ty) {
        Some(Floats { count, member: (size, _) }) => Passing::Floats { count, size },
        None if size > 16 => Passing::Memory,
        None => Passing::Registers(vec![Class::Integer; size.div_ceil(8) as usize]),
    })
}

fn floats(index: &Index<'_>, ty: &Type) -> Option<Floats> {
    let size = index.layout(ty, Target::Linux)?.size;
    let one = |is_vector: bool| Floats { count: 1, member: (size, is_vector) };
    let times = |of: &Type, len: u64| {
        floats(index, of).map(|it| Floats { count: it.count.saturating_mul(len), ..it })
    };
    let found = match index.resolve(ty) {
        Type::Primitive(primitive) if primitive.is_float() => one(false),
        Type::Array { of, len } => times(of, *len)?,
        Type::Exotic(exotic) => match &**exotic {
            Exotic::LongDouble => one(false),
            Exotic::Other { spelling, .. } if !spelling.contains("Int") => one(false),
            Exotic::Vector { .. } if matches!(size, 8 | 16) => one(true),
            Exotic::Complex(part) => times(part, 2)?,
            Exotic::Aligned { of, .. } | Exotic::Atomic(of) => floats(index, of)?,
            _ => return None,
        },
        named => {
            let record = index.record(named)?;
            let mut fields = record.fields.iter().filter(|field| field.bit_width != Some(0));
            let first = floats(index, &fields.next()?.ty)?;
            fields.try_fold(first, |all, field| {
                let next = floats(index, &field.ty).filter(|next| next.member == all.member)?;
                let count = if record.union { all.count.max(next.count) } else { all.count + next.count };
                Some(Floats { count, ..all })
            })?
        }
    };
    ((1..=4).contains(&found.count) && found.count * found.member.0 == size).then_some(found)
}
