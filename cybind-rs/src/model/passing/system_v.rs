//! The classes of the System V ABI for x86-64, as gcc assigns them.

use super::registers::{Class, Passing};
use crate::model::{Exotic, Field, Index, Target, Type};

/// The classes of a value of up to 16 bytes, as its parts are added.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Classes {
    halves: [Class; 2],
    in_memory: bool,
}

impl Classes {
    pub const EMPTY: Self = Self { halves: [Class::Padding; 2], in_memory: false };

    /// Adds `size` bytes at `offset`. Unless that is a multiple of `align`, the value goes to memory.
    pub fn add(&mut self, class: Class, offset: u64, size: u64, align: u64) {
        self.in_memory |= !offset.is_multiple_of(align);
        let touched = offset / 8..offset.saturating_add(size).div_ceil(8);
        for (_, half) in (0..).zip(&mut self.halves).filter(|(half, _)| size > 0 && touched.contains(half)) {
            *half = match (*half, class) {
                (one, other) if one == other => one,
                (Class::Padding, only) | (only, Class::Padding) => only,
                (Class::Integer, _) | (_, Class::Integer) => Class::Integer,
                (one, other) => {
                    self.in_memory |= one == Class::X87 || other == Class::X87;
                    Class::Sse
                }
            };
        }
    }

    pub fn passing(self) -> Passing {
        Passing::Registers(match self.halves {
            _ if self.in_memory => return Passing::Memory,
            [first, Class::X87] if first != Class::X87 => return Passing::Memory,
            [Class::Padding, Class::Padding] => Vec::new(),
            [first, Class::Padding] => vec![first],
            [first, Class::SseUp] if first != Class::Sse => vec![first, Class::Sse],
            both => both.to_vec(),
        })
    }
}

pub(super) fn passing(index: &Index<'_>, ty: &Type) -> Option<Passing> {
    if index.layout(ty, Target::Linux)?.size > 16 {
        return Some(Passing::Memory);
    }
    let [with, without] = [true, false].map(|with_doubtful| {
        let mut classes = Classes::EMPTY;
        Classifier { index, with_doubtful }.add(&mut classes, ty, 0).map(|()| classes.passing())
    });
    with.filter(|with| Some(with) == without.as_ref())
}

struct Classifier<'a> {
    index: &'a Index<'a>,
    /// gcc's class for a few members depends on its version, or on facts that the model lacks: `[0]` or `[]`,
    /// and whether one bitfield is packed. So the type is classified both ways, and the results must agree.
    with_doubtful: bool,
}

impl Classifier<'_> {
    fn add(&self, classes: &mut Classes, ty: &Type, offset: u64) -> Option<()> {
        let size = self.index.layout(ty, Target::Linux)?.size;
        match self.index.resolve(ty) {
            Type::Primitive(primitive) if primitive.is_float() => classes.add(Class::Sse, offset, size, size),
            Type::Array { of, .. } => self.add_array(classes, of, offset, size)?,
            Type::Exotic(exotic) => match &**exotic {
                Exotic::Aligned { of, .. } | Exotic::Atomic(of) => self.add(classes, of, offset)?,
                Exotic::Complex(part) => {
                    self.add(classes, part, offset)?;
                    self.add(classes, part, offset + size / 2)?;
                }
                Exotic::LongDouble => classes.add(Class::X87, offset, size, size),
                Exotic::Vector { .. } if size >= 8 => {
                    classes.add(Class::Sse, offset, 8, size);
                    classes.add(Class::SseUp, offset + 8, size - 8, 8);
                }
                _ => return None,
            },
            named if let Some(record) = self.index.record(named) => {
                for field in &record.fields {
                    self.add_field(classes, field, offset, record.union)?;
                }
            }
            _ => classes.add(Class::Integer, offset, size, size),
        }
        Some(())
    }

    /// gcc looks at the first element alone, and repeats its classes.
    fn add_array(&self, classes: &mut Classes, element: &Type, offset: u64, size: u64) -> Option<()> {
        if size == 0 && (!self.with_doubtful || offset.is_multiple_of(8)) {
            return Some(());
        }
        let mut first = Classes::EMPTY;
        let (start, element_size) = (offset % 8, self.index.layout(element, Target::Linux)?.size);
        self.add(&mut first, element, start)?;
        classes.in_memory |= first.in_memory || start + element_size > 16;
        let period = (start + element_size).div_ceil(8).clamp(1, 2);
        for half in 0..(start + size).div_ceil(8).min(2) {
            classes.add(first.halves[(half % period) as usize], offset - start + half * 8, 8, 1);
        }
        Some(())
    }

    fn add_field(&self, classes: &mut Classes, field: &Field, record: u64, in_union: bool) -> Option<()> {
        let bit = *field.bit_offset.on(Target::Linux);
        let offset = record.checked_add(bit / 8).filter(|offset| *offset <= 16)?;
        let Some(width) = field.bit_width.map(u64::from) else {
            return self.add(classes, &field.ty, offset);
        };
        // gcc may treat a bitfield as a whole integer, which must then be aligned.
        let whole = width.div_ceil(8).next_power_of_two();
        let may_be_whole = in_union || width == whole * 8 && bit.is_multiple_of(width);
        let align = if self.with_doubtful && may_be_whole { whole } else { 1 };
        match width {
            0 if self.with_doubtful && in_union => classes.add(Class::Integer, offset, 1, 1),
            0 => {}
            _ => classes.add(Class::Integer, offset, (bit % 8 + width).div_ceil(8), align),
        }
        Some(())
    }
}
