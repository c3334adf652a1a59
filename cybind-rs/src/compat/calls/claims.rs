//! Checks what a spec claims about skew against the pinned releases.

use std::collections::BTreeMap;

use super::headers::Headers;
use super::versions;
use crate::base::error::{Error, Result};
use crate::compat::layout::Mix;
use crate::model::{Index, Kind, Target, Type};
use crate::spec::{LibrarySpec, StructSpec};

pub(super) fn check(spec: &LibrarySpec, files: &[Vec<&Headers>]) -> Result<()> {
    let all: Vec<&Headers> = files.concat();
    let mut errors: Vec<Error> = versions::check(spec, &all).err().into_iter().collect();
    let entries: BTreeMap<&str, &StructSpec> =
        all.iter().flat_map(|side| spec.structs_by_key(&side.index)).collect();
    for (name, entry) in entries {
        let ty = Type::Named(name.to_owned());
        if let Some(stable) = &entry.stable
            && let Some((old, new)) = files.iter().find_map(|releases| first_change(spec, &ty, releases))
        {
            let message =
                format!("`{ty}` is not stable: its layout changes from {} to {}", old.release, new.release);
            errors.push(spec.source.error(stable.span(), message).help("remove `stable`"));
        }
        for (field, &value) in &entry.absent {
            if let Some(headers) =
                all.iter().find(|headers| cannot_hold(&headers.index, &ty, field.get_ref(), value))
            {
                let message = format!(
                    "in {}, `{}` is not an integer that can hold {value}",
                    headers.release,
                    field.get_ref()
                );
                errors.push(
                    spec.source.error(field.span(), message).help("correct the number, or remove the key"),
                );
            }
        }
    }
    Error::check_all(errors)
}

/// Putting reserved space to use is no change. Releases that bind different files never meet.
fn first_change<'s, 'a>(
    spec: &LibrarySpec,
    ty: &Type,
    releases: &[&'s Headers<'a>],
) -> Option<(&'s Headers<'a>, &'s Headers<'a>)> {
    let is_defined =
        |headers: &&Headers| headers.index.record(ty).is_some_and(|record| record.layout.is_some());
    let having: Vec<_> = releases.iter().copied().filter(is_defined).collect();
    having.iter().zip(having.iter().skip(1)).find_map(|(&old, &new)| {
        let holds = |&target: &Target| Mix::new(spec, &old.index, &new.index, target).agree(ty, ty);
        (!spec.about.platforms.iter().all(holds)).then_some((old, new))
    })
}

/// False if the release has no such field.
fn cannot_hold(index: &Index, record: &Type, field: &str, value: i64) -> bool {
    let members = index.record(record).map(|record| index.members(record, Target::Linux)).unwrap_or_default();
    members.iter().filter(|member| member.name == field).any(|member| {
        let ty = &member.field.ty;
        let is_integer = index.primitive(ty).is_some_and(|primitive| !primitive.is_float())
            || index.definition(ty).is_some_and(|item| matches!(item.kind, Kind::Enum(_)));
        let bits = index.layout(ty, Target::Linux).map_or(0, |layout| layout.size.min(8) * 8);
        !is_integer || !(-(1i128 << bits) / 2..1i128 << bits).contains(&value.into())
    })
}
