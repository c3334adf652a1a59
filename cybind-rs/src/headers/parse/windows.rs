//! Adds what differs on Windows to the types that were parsed for Linux.

use super::entry::{Entry, unbound};
use crate::model::{Declared, Index, Item, Kind, PerTarget, Primitive, Record, Target, Type};

/// `linux` and `windows` hold the types of each parse.
pub fn merge(entries: &mut [Entry], linux: &Index<'_>, windows: &Index<'_>) {
    for Entry { item, .. } in entries {
        let agrees = match (&mut item.kind, windows.type_item(&item.name)) {
            (Kind::Record(record), Some(Item { kind: Kind::Record(other), .. })) => add_layout(record, other),
            (Kind::Typedef(ty), Some(Item { kind: Kind::Typedef(other), .. })) => {
                match (linux.primitive(ty), windows.primitive(other)) {
                    (Some(primitive), Some(other)) => reconcile(ty, primitive, other),
                    _ => true,
                }
            }
            _ => true,
        };
        if !agrees {
            item.kind = unbound(Declared::Type, "Linux and Windows define it differently");
        }
    }
}

fn add_layout(record: &mut Record, windows: &Record) -> bool {
    let (Some(layout), Some(other)) = (&mut record.layout, &windows.layout) else { return true };
    *layout = PerTarget::new(*layout.on(Target::Linux), *other.on(Target::Windows));
    for (field, other) in record.fields.iter_mut().zip(&windows.fields) {
        field.bit_offset =
            PerTarget::new(*field.bit_offset.on(Target::Linux), *other.bit_offset.on(Target::Windows));
    }
    record.fields.iter().map(|field| &field.name).eq(windows.fields.iter().map(|field| &field.name))
}

/// Makes `ty` an integer type that has the header's width on both targets. Returns false if there is none.
fn reconcile(ty: &mut Type, linux: Primitive, windows: Primitive) -> bool {
    let agree_on = |target| linux.layout(target) == windows.layout(target);
    if !agree_on(Target::Windows) && agree_on(Target::Linux) {
        *ty = Type::Primitive(windows);
    }
    agree_on(Target::Windows) || agree_on(Target::Linux)
}
