//! Which functions a library of an unknown version could overrun a caller's struct in.

use rustc_hash::FxHashSet;

use super::call::Call;
use super::memos::StructEntries;
use crate::compat::layout::record_item;
use crate::model::{Index, Type};
use crate::spec::{Access, Role};

/// A struct that the call may write through a pointer, and that the spec does not vouch for.
pub(super) fn unvouched_struct(call: &Call) -> Option<String> {
    let index = call.ours.index;
    let mut walk = Walk { index, entries: &call.structs(), seen: FxHashSet::default() };
    call.ours.function.signature.params.iter().enumerate().find_map(|(position, param)| {
        let only_read = matches!(call.role(position), Some(Role::Data { access: Access::In, .. }));
        match index.resolve(&param.ty) {
            Type::Pointer { to, .. } if only_read => walk.find(to, false),
            _ => walk.find(&param.ty, false),
        }
    })
}

struct Walk<'w, 'a> {
    index: &'w Index<'a>,
    entries: &'w StructEntries<'a>,
    seen: FxHashSet<&'a str>,
}

impl Walk<'_, '_> {
    /// `written` says whether the library may fill in the value of type `ty` itself.
    fn find(&mut self, ty: &Type, written: bool) -> Option<String> {
        match self.index.resolve(ty) {
            Type::Pointer { to, constant } => self.find(to, written || !constant),
            Type::Array { of, .. } => self.find(of, written),
            resolved => {
                // A foreign struct's layout is not this library's to change.
                let (item, record) = record_item(self.index, resolved)
                    .filter(|(item, record)| !item.foreign && record.layout.is_some())?;
                if written && self.entries.get(item.name.as_str()).is_none_or(|entry| entry.stable.is_none())
                {
                    return Some(ty.to_string());
                }
                if !self.seen.insert(&item.name) {
                    return None;
                }
                record.fields.iter().find_map(|field| self.find(&field.ty, false))
            }
        }
    }
}
