//! A struct that states its version, on a library that may know only an older one.

use super::call::{Call, Refusal, word_offset};
use super::conversion;
use super::plan::{Count, OlderVersions};
use crate::model::{Index, Target, Type};
use crate::spec::{Access, LibrarySpec, Role, StructSpec};

/// The struct called `name`, then each older version of it that the spec names and `index` has.
fn versions<'a>(spec: &'a LibrarySpec, index: &Index<'a>, name: &'a str) -> Vec<(&'a str, &'a StructSpec)> {
    let mut entries = spec.structs_in(index);
    let mut next = Some(name);
    // Taking each entry out ends a circle.
    std::iter::from_fn(|| {
        let (name, entry) = entries.remove_entry(next?)?;
        next = entry
            .older
            .as_ref()
            .and_then(|older| Some(index.definition_named(older.get_ref())?.name.as_str()));
        Some((name, entry))
    })
    .collect()
}

/// `None` if the bindings' release declares no older version of `ours`, the struct at `position`.
pub(super) fn plan(call: &Call, position: usize, ours: &Type) -> Result<Option<OlderVersions>, Refusal> {
    let (spec, index, target) = (call.context.spec, call.ours.index, call.target);
    let versions = index.definition(ours).map(|ours| versions(spec, index, &ours.name));
    let Some([current, older @ ..]) = versions.as_deref().filter(|versions| versions.len() > 1) else {
        return Ok(None);
    };
    call.success()?;
    if call.count(position) != Some(Count::Fixed(1)) {
        return Err("only a single struct can be retried in an older version".to_owned());
    }
    let wrong_version = spec.status.as_ref().and_then(|status| status.wrong_version.as_ref());
    let wrong_version =
        call.code(wrong_version.ok_or("the spec's `[status]` has no `wrong_version`")?.get_ref())?;
    let (ours, version_offset, current) = version_field(index, *current, target)?;
    let is_output = matches!(call.role(position), Some(Role::Data { access: Access::Out, .. }));
    let converted = |&older: &(&str, &StructSpec)| {
        let (theirs, offset, number) = version_field(index, older, target)?;
        if offset != version_offset {
            return Err(format!("`{ours}` and `{theirs}` state their versions in different places"));
        }
        let conversion = conversion::to_older_version(call, (&ours, &theirs), !is_output);
        Ok((number, conversion.map_err(|why| format!("`{ours}` differs from `{theirs}`, and {why}"))?))
    };
    let older = older.iter().map(converted).collect::<Result<_, Refusal>>()?;
    Ok(Some(OlderVersions { version_offset, current, wrong_version, older }))
}

/// The struct's type, and the offset and value of its version field.
fn version_field(
    index: &Index,
    (name, entry): (&str, &StructSpec),
    target: Target,
) -> Result<(Type, u64, u32), Refusal> {
    let ty = Type::Named(name.to_owned());
    let version = entry.version.as_ref().ok_or_else(|| format!("the spec gives `{name}` no `version`"))?;
    let offset = word_offset(index, &ty, version.field.get_ref(), target)?;
    let value = index.integer(version.value.get_ref(), target);
    Ok((ty, offset, value.ok_or_else(|| format!("the bindings' release has no `{}`", version.value))? as u32))
}
