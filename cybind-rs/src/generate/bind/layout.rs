//! Finds the Rust fields and `repr` that give a record the layout that C gave it.

use std::ops::Range;

use crate::model::{Field, Index, Layout, PerTarget, Record, Target, Type};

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
    /// A field in the crate's `Unaligned`, as no `repr` of its record would put it where C did.
    Unaligned(&'a Field),
    /// Holds bitfields, or room that Rust's own rules would not leave.
    Bytes {
        offset: u64,
        size: u64,
    },
    /// An empty array of integers, which moves the next slot to `offset` and leaves true padding.
    Aligner {
        offset: u64,
        align: u64,
    },
}

/// Records up to this size may pass in registers, where bytes that stand for padding count as integers.
pub const MOST_BYTES_IN_REGISTERS: u64 = 16;

/// Fails with the reason if Rust cannot express the layout.
pub fn plan<'a>(
    index: &Index<'a>,
    record: &'a Record,
    targets: &[Target],
) -> Result<RecordLayout<'a>, String> {
    let plan_for = |target: Target| plan_for(index, record, target).ok_or("A field's type has no size.");
    let (linux, slots) = plan_for(Target::Linux)?;
    if !targets.contains(&Target::Windows) {
        return Ok(RecordLayout { packing: PerTarget::Same(linux), slots });
    }
    let (windows, windows_slots) = plan_for(Target::Windows)?;
    if windows_slots != slots {
        return Err("Its bitfields or padding differ between Linux and Windows.".to_owned());
    }
    Ok(RecordLayout { packing: PerTarget::new(linux, windows), slots })
}

/// `None` if the record or one of its fields has no size.
pub fn plan_for<'a>(
    index: &Index<'a>,
    record: &'a Record,
    target: Target,
) -> Option<(Packing, Vec<Slot<'a>>)> {
    let layout = *record.layout?.on(target);
    let whole_fields = || record.fields.iter().filter(|field| field.bit_width.is_none());
    let is_packed =
        whole_fields().any(|field| index.layout(&field.ty, target).is_some_and(|it| it.align > layout.align));
    let mut placer = Placer {
        align: layout.align.max(1),
        keeps_padding: record.layout?.on(Target::Linux).size <= MOST_BYTES_IN_REGISTERS,
        slots: Vec::new(),
        end: 0,
        bits: None,
    };
    let mut natural_align = 1;
    for field in &record.fields {
        let bit_offset = *field.bit_offset.on(target);
        if let Some(width) = field.bit_width {
            placer.add_bits(bit_offset, width);
            continue;
        }
        let Layout { size, align } = index.layout(&field.ty, target)?;
        let offset = bit_offset / 8;
        // rustc refuses to pack a type that states its own alignment.
        let is_unaligned = !offset.is_multiple_of(align.min(layout.align))
            || is_packed && has_align_attribute(index, &field.ty, target);
        let (slot, align) =
            if is_unaligned { (Slot::Unaligned(field), 1) } else { (Slot::Field(field), align) };
        natural_align = natural_align.max(align);
        if !record.union {
            placer.advance_to(offset, align);
        }
        placer.slots.push(slot);
        placer.end = placer.end.max(offset + size);
    }
    let packing = match layout.align {
        align if align > natural_align => Packing::Aligned(align),
        align if align < natural_align => Packing::Packed(align),
        _ => Packing::Natural,
    };
    Some((packing, placer.finish(layout.size, record.union)))
}

/// Fills the gaps between a record's whole fields.
struct Placer<'a> {
    /// The record's alignment.
    align: u64,
    /// Whether to leave padding as padding where that can be done.
    keeps_padding: bool,
    slots: Vec<Slot<'a>>,
    /// Where the slots end so far.
    end: u64,
    /// The bytes of the bitfields that still need storage.
    bits: Option<Range<u64>>,
}

impl<'a> Placer<'a> {
    fn add_bits(&mut self, bit_offset: u64, width: u32) {
        let (start, end) = (bit_offset / 8, (bit_offset + u64::from(width)).div_ceil(8));
        if width > 0 {
            self.bits = Some(self.bits.take().map_or(start..end, |bits| bits.start..bits.end.max(end)));
        }
    }

    /// Makes `offset` the place of the next slot, which is aligned to `align`.
    fn advance_to(&mut self, offset: u64, align: u64) {
        let has_bits = self.start_bits().is_some();
        if has_bits || offset > self.end.next_multiple_of(align.clamp(1, self.align)) && !self.pad_to(offset)
        {
            self.fill_to(offset);
        }
    }

    /// Moves to the bitfields that need storage, if padding can lead there. Gives their end.
    fn start_bits(&mut self) -> Option<u64> {
        let bits = self.bits.take()?;
        if bits.start > self.end {
            self.pad_to(bits.start);
        }
        Some(bits.end)
    }

    fn pad_to(&mut self, offset: u64) -> bool {
        let align = (1 << offset.trailing_zeros().min(3)).min(self.align);
        let reaches = self.keeps_padding && self.end.next_multiple_of(align) == offset;
        if reaches {
            self.slots.push(Slot::Aligner { offset, align });
            self.end = offset;
        }
        reaches
    }

    fn fill_to(&mut self, offset: u64) {
        self.slots.push(Slot::Bytes { offset: self.end, size: offset.saturating_sub(self.end) });
    }

    fn finish(mut self, size: u64, is_union: bool) -> Vec<Slot<'a>> {
        let bits_end = self.start_bits();
        let lacks_tail = size > self.end.max(bits_end.unwrap_or(0)).next_multiple_of(self.align);
        if is_union {
            self.end = 0;
        }
        match bits_end {
            Some(end) if self.keeps_padding && !lacks_tail => self.fill_to(end),
            None if !(lacks_tail || is_union && self.slots.is_empty()) => {}
            _ => self.fill_to(size),
        }
        self.slots
    }
}

/// Whether the Rust form of `ty` holds a `repr(align)` outside any `Unaligned`.
fn has_align_attribute(index: &Index<'_>, ty: &Type, target: Target) -> bool {
    if let Type::Array { of, .. } = index.resolve(ty) {
        return has_align_attribute(index, of, target);
    }
    match index.record(ty).and_then(|record| plan_for(index, record, target)) {
        Some((Packing::Aligned(_), _)) => true,
        Some((Packing::Natural, slots)) => slots
            .iter()
            .any(|slot| matches!(slot, Slot::Field(field) if has_align_attribute(index, &field.ty, target))),
        Some((Packing::Packed(_), _)) | None => false,
    }
}
