//! Whether rustc passes a record by value as C does.
//!
//! The two can only differ under System V. Windows decides by size, and AArch64 by whether a record is all floats.

use super::layout::{self, MOST_BYTES_IN_REGISTERS, Slot};
use crate::model::passing::system_v::Classes;
use crate::model::passing::{Abi, Class, Passing};
use crate::model::{Index, Layout, Signature, Target, Type};

pub fn agrees_with_c(index: &Index<'_>, signature: &Signature) -> bool {
    let mut records = signature.types().filter(|ty| index.record(ty).is_some());
    // A record with no Rust form is left out anyway, and so are the functions that use it.
    records.all(|ty| in_rust(index, ty).is_none_or(|rust| index.passing(ty, Abi::SystemV) == Some(rust)))
        && signature.params.iter().all(|param| has_same_stack_alignment(index, &param.ty))
}

/// gcc aligns an argument on the stack without regard to its typedef's attribute.
fn has_same_stack_alignment(index: &Index<'_>, ty: &Type) -> bool {
    let aligns =
        index.record(ty).and_then(|record| Some((record.own_align?, record.layout?.on(Target::Linux).align)));
    aligns.is_none_or(|(in_c, in_rust)| in_c.max(8) == in_rust.max(8))
}

fn in_rust(index: &Index<'_>, ty: &Type) -> Option<Passing> {
    if index.layout(ty, Target::Linux)?.size > MOST_BYTES_IN_REGISTERS {
        return Some(Passing::Memory);
    }
    let mut classes = Classes::EMPTY;
    add(index, &mut classes, ty, 0)?;
    Some(classes.passing())
}

/// Unlike gcc, rustc wants each record and each element of an array to be aligned.
fn add(index: &Index<'_>, classes: &mut Classes, ty: &Type, offset: u64) -> Option<()> {
    let Layout { size, align } = index.layout(ty, Target::Linux)?;
    if size == 0 || offset >= MOST_BYTES_IN_REGISTERS {
        return Some(());
    }
    classes.add(Class::Padding, offset, size, align);
    match index.resolve(ty) {
        Type::Exotic(_) => return None,
        Type::Primitive(primitive) if primitive.is_float() => classes.add(Class::Sse, offset, size, 1),
        Type::Array { of, len } => {
            for position in 0..MOST_BYTES_IN_REGISTERS.min(*len) {
                add(index, classes, of, offset + position * (size / len))?;
            }
        }
        named if let Some(record) = index.record(named) => {
            for slot in layout::plan_for(index, record, Target::Linux)?.1 {
                match slot {
                    Slot::Field(field) | Slot::Unaligned(field) => {
                        add(index, classes, &field.ty, offset + field.bit_offset.on(Target::Linux) / 8)?;
                    }
                    Slot::Bytes { offset: start, size } => {
                        classes.add(Class::Integer, offset + start, size, 1)
                    }
                    Slot::Aligner { .. } => {}
                }
            }
        }
        _ => classes.add(Class::Integer, offset, size, 1),
    }
    Some(())
}
