//! A record's fields as C code reaches them.

use std::ops::Range;

use crate::model::{Index, Item, Kind, Member, Record, Target, Type, naming};

use super::record_item;

/// One field. Records without a name are opened up, so that they compare by structure.
#[derive(Debug, Clone)]
pub struct Leaf<'a> {
    /// `at.x`
    pub path: String,
    /// Its offset and `in_union` count from the outermost record.
    pub member: Member<'a>,
    /// The record in which C names it by the last part of its path.
    pub owner: &'a Item,
    pub bits: Range<u64>,
    pub reserved: bool,
}

impl<'a> Leaf<'a> {
    pub fn ty(&self) -> &'a Type {
        &self.member.field.ty
    }

    pub fn is_bitfield(&self) -> bool {
        self.member.field.bit_width.is_some()
    }

    pub fn in_union(&self) -> bool {
        self.member.in_union
    }

    pub fn width(&self) -> u64 {
        self.bits.end - self.bits.start
    }

    /// Whether reading it, as a bitfield, extends its top bit.
    pub(super) fn is_signed(&self, index: &Index<'_>, target: Target) -> bool {
        match index.definition(self.ty()).map(|item| &item.kind) {
            Some(Kind::Enum(it)) => target == Target::Windows || it.enumerators.iter().any(|it| it.value < 0),
            _ => index.primitive(self.ty()).is_some_and(|primitive| !primitive.is_unsigned()),
        }
    }
}

pub(super) fn overlapping<'l, 'a>(
    leaves: &'l [Leaf<'a>],
    bits: &'l Range<u64>,
) -> impl Iterator<Item = &'l Leaf<'a>> {
    leaves.iter().filter(|leaf| leaf.bits.start < bits.end && bits.start < leaf.bits.end)
}

/// In the order of their declarations. A record is not opened if `whole` has a leaf of its path.
pub(super) fn leaves<'a>(
    index: &Index<'a>,
    record: (&'a Item, &'a Record),
    target: Target,
    whole: &[Leaf<'_>],
) -> Vec<Leaf<'a>> {
    let members = |(owner, record): (&'a Item, &'a Record), parent: Option<&Leaf<'a>>| -> Vec<Leaf<'a>> {
        let leaf = |member: Member<'a>| {
            let ty = &member.field.ty;
            let start = parent.map_or(0, |parent| parent.bits.start) + member.bit_offset;
            let type_bits = index.layout(ty, target).map_or(0, |layout| layout.size.saturating_mul(8));
            let width = member.field.bit_width.map_or(type_bits, u64::from);
            let in_union = member.in_union || parent.is_some_and(Leaf::in_union);
            Leaf {
                path: match parent {
                    Some(parent) => format!("{}.{}", parent.path, member.name),
                    None => member.name.to_owned(),
                },
                member: Member { bit_offset: start, in_union, ..member },
                owner,
                bits: start..start.saturating_add(width),
                reserved: naming::is_reserved(member.name, ty)
                    || parent.is_some_and(|parent| parent.reserved),
            }
        };
        index.members(record, target).into_iter().rev().map(leaf).collect()
    };
    let (mut leaves, mut pending) = (Vec::new(), members(record, None));
    while let Some(leaf) = pending.pop() {
        match record_item(index, leaf.ty()) {
            Some(inner)
                if inner.1.spelling.is_none() && !whole.iter().any(|other| other.path == leaf.path) =>
            {
                pending.extend(members(inner, Some(&leaf)));
            }
            _ => leaves.push(leaf),
        }
    }
    leaves
}
