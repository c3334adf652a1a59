//! Finds the Rust fields and `repr` that give a record the layout that C gave it.

use crate::model::{Field, Index, Kind, Layout, PerTarget, Record, Target, Type};

pub struct RecordLayout<'a> {
    pub packing: PerTarget<Packing>,
    pub slots: Vec<Slot<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    Natural,
    Aligned(u64),
    Packed(u64),
}

#[derive(Debug, PartialEq)]
pub enum Slot<'a> {
    Field(&'a Field),
    /// Holds bitfields, or room that Rust's own rules would not leave.
    Bytes {
        offset: u64,
        size: u64,
    },
}

/// Fails with the reason if Rust cannot express the layout.
pub fn plan<'a>(
    index: &Index<'a>,
    record: &'a Record,
    layout: PerTarget<Layout>,
    targets: &[Target],
) -> Result<RecordLayout<'a>, String> {
    let (linux, slots) = plan_for(index, record, *layout.on(Target::Linux), Target::Linux)?;
    if !targets.contains(&Target::Windows) {
        return Ok(RecordLayout { packing: PerTarget::Same(linux), slots });
    }
    let (windows, windows_slots) = plan_for(index, record, *layout.on(Target::Windows), Target::Windows)?;
    if windows_slots != slots {
        return Err("Its bitfields or padding differ between Linux and Windows.".to_owned());
    }
    Ok(RecordLayout { packing: PerTarget::new(linux, windows), slots })
}

fn plan_for<'a>(
    index: &Index<'a>,
    record: &'a Record,
    layout: Layout,
    target: Target,
) -> Result<(Packing, Vec<Slot<'a>>), String> {
    let field_layout = |field: &Field| index.layout(&field.ty, target).ok_or("A field's type has no size.");
    let whole_fields = || record.fields.iter().filter(|field| field.bit_width.is_none());
    let mut natural_align = 1;
    for field in whole_fields() {
        natural_align = natural_align.max(field_layout(field)?.align);
    }
    let packing = match layout.align {
        align if align > natural_align => Packing::Aligned(align),
        align if align < natural_align => Packing::Packed(align),
        _ => Packing::Natural,
    };
    if matches!(packing, Packing::Packed(_))
        && whole_fields().any(|field| has_align_attribute(index, &field.ty, target))
    {
        return Err("Rust cannot pack a type that states its own alignment.".to_owned());
    }

    let mut slots = Vec::new();
    // Where Rust's fields end so far, and where the bitfields that still need storage end.
    let (mut end, mut bits_end) = (0, 0);
    for field in &record.fields {
        let bit_offset = *field.bit_offset.on(target);
        if let Some(width) = field.bit_width {
            bits_end = (bit_offset + u64::from(width)).div_ceil(8).max(bits_end);
            continue;
        }
        let Layout { size, align } = field_layout(field)?;
        let offset = bit_offset / 8;
        let align = align.min(layout.align).max(1);
        if offset % align != 0 {
            return Err("Rust cannot pack some fields of a struct and align others.".to_owned());
        }
        if !record.union && (bits_end > end || offset > end.next_multiple_of(align)) {
            slots.push(Slot::Bytes { offset: end, size: offset.saturating_sub(end) });
        }
        slots.push(Slot::Field(field));
        end = end.max(offset + size);
    }
    let needs_tail = layout.size > end.next_multiple_of(layout.align.max(1));
    if record.union && (bits_end > 0 || needs_tail || slots.is_empty()) {
        slots.push(Slot::Bytes { offset: 0, size: layout.size });
    } else if bits_end > end || needs_tail {
        slots.push(Slot::Bytes { offset: end, size: layout.size.saturating_sub(end) });
    }
    Ok((packing, slots))
}

/// Whether the Rust form of `ty` holds a `repr(align)` anywhere.
fn has_align_attribute(index: &Index<'_>, ty: &Type, target: Target) -> bool {
    match (index.resolve(ty), index.definition(ty).map(|item| &item.kind)) {
        (Type::Array { of, .. }, _) => has_align_attribute(index, of, target),
        (_, Some(Kind::Record(record))) => {
            let whole = || record.fields.iter().filter(|field| field.bit_width.is_none());
            let natural =
                whole().filter_map(|field| index.layout(&field.ty, target)).map(|layout| layout.align).max();
            record.layout.is_some_and(|layout| layout.on(target).align > natural.unwrap_or(1))
                || whole().any(|field| has_align_attribute(index, &field.ty, target))
        }
        _ => false,
    }
}
