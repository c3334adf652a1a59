//! Finds the keys of a spec that a release contradicts, or that can have no effect.

use std::collections::BTreeMap;

use toml::Spanned;

use super::plan::Action;
use super::row::Row;
use super::table::CallTable;
use super::versions::Version;
use super::{carried, opaque};
use crate::base::error::{Error, Result};
use crate::compat::layout::Mix;
use crate::model::{Index, Kind, Target, Type};
use crate::spec::{Abi, LibrarySpec, StructSpec, Unmatched};

pub(super) fn check(table: &CallTable) -> Result<()> {
    let spec = table.spec;
    let pins: Vec<&Version> = table.versions.iter().filter(|version| version.is_pinned).collect();
    let mut errors: Vec<Error> = check_version(spec, &pins).err().into_iter().collect();
    let entries: BTreeMap<&str, &StructSpec> =
        pins.iter().flat_map(|pin| spec.structs_by_key(pin.index())).collect();
    for (name, entry) in entries {
        errors.extend(false_claims(spec, &Type::Named(name.to_owned()), entry, &pins));
        errors.extend(pins.last().and_then(|newest| unknown_name(spec, entry, newest.index())));
    }
    errors.extend(pins.iter().find_map(|pin| opaque::false_claim(spec, pin)));
    Error::check_all(errors)?;
    let Some(newest) = pins.last() else { return Ok(()) };
    let rows = table.rows.iter().filter(|row| row.releases.contains(&newest.release));
    Error::check_all(
        rows.filter_map(|row| unusable_equivalent(spec, row).or_else(|| unusable_adapter(spec, row, newest))),
    )
}

fn false_claims(spec: &LibrarySpec, ty: &Type, entry: &StructSpec, pins: &[&Version]) -> Vec<Error> {
    let mut errors = Vec::new();
    if let Some(stable) = &entry.stable
        && let Some((old, new)) = first_change(spec, ty, pins)
    {
        let message =
            format!("`{ty}` is not stable: its layout changes from {} to {}", old.release, new.release);
        errors.push(spec.source.error(stable.span(), message).help("remove `stable`"));
    }
    for (field, &value) in &entry.absent {
        if let Some(pin) = pins.iter().find(|pin| cannot_hold(pin.index(), ty, field.get_ref(), value)) {
            let message = format!("in {}, `{field}` is not an integer that can hold {value}", pin.release);
            errors
                .push(spec.source.error(field.span(), message).help("correct the number, or remove the key"));
        }
    }
    errors
}

/// Putting reserved space to use is no change. Releases that bind different files never meet.
fn first_change<'s, 'a>(
    spec: &LibrarySpec,
    ty: &Type,
    pins: &[&'s Version<'a>],
) -> Option<(&'s Version<'a>, &'s Version<'a>)> {
    let is_defined = |pin: &&Version| pin.index().record(ty).is_some_and(|record| record.layout.is_some());
    let having: Vec<_> = pins.iter().copied().filter(is_defined).collect();
    having.iter().copied().zip(having.iter().copied().skip(1)).find(|(old, new)| {
        let holds = |&target: &Target| Mix::new(spec, old.index(), new.index(), target).agree(ty, ty);
        old.file == new.file && !spec.about.platforms.iter().all(holds)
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

/// The first name in a struct's keys for adapters that the newest release lacks.
fn unknown_name(spec: &LibrarySpec, entry: &StructSpec, newest: &Index) -> Option<Error> {
    let error = |key: &Spanned<String>, message: String| {
        spec.source.error(key.span(), message).help("correct the name")
    };
    if let Some(older) =
        entry.older.as_ref().filter(|older| newest.definition_named(older.get_ref()).is_none())
    {
        return Some(error(older, format!("`{older}` is no struct in the newest release")));
    }
    let ids = entry.ids.as_ref().filter(|ids| ids.numbering(newest).is_empty())?;
    Some(error(&ids.prefix, format!("no constant starts with `{}`", ids.prefix)))
}

/// The names in `union`, `query` and `[[carried]]` that have no effect in any pinned release.
pub fn unmatched(table: &CallTable) -> Vec<Unmatched> {
    let (spec, pins) = (table.spec, Vec::from_iter(table.versions.iter().filter(|it| it.is_pinned)));
    let entries = || spec.structs.iter().map(|(_, entry)| entry);
    let tags = entries().flat_map(|entry| &entry.union).flat_map(|union| union.members.values());
    let queries = entries().flat_map(|entry| &entry.query);
    let keys = queries.flat_map(|query| query.keys.values().chain([&query.function]).chain(&query.reset));
    let has =
        |index: &Index, name: &str| index.value_item(name).is_some() || index.enumerator(name).is_some();
    let unknown = tags.chain(keys).filter(|name| !pins.iter().any(|pin| has(pin.index(), name.get_ref())));
    let faults = unknown.map(|name| (name, "no release has")).chain(carried::mistakes(spec, &pins));
    let unmatched = |(name, fault): (&Spanned<String>, &str)| {
        let error =
            spec.source.error(name.span(), format!("{fault} `{name}`")).help("correct it, or remove it");
        Unmatched { library: spec.name.clone(), entry: format!("{name}, for an adapter"), error }
    };
    faults.filter(|_| !pins.is_empty()).map(unmatched).collect()
}

fn unusable_equivalent(spec: &LibrarySpec, row: &Row) -> Option<Error> {
    let key = spec.function_in_any_release(&row.name).find_map(|(_, entry)| entry.equivalent.as_ref())?;
    let steps = row.steps.iter().filter(|step| step.symbol == *key.get_ref());
    let mut actions = steps.flat_map(|step| step.actions.iter().flatten());
    (!actions.any(|action| matches!(action, Action::Call | Action::Adapt(_)))).then(|| {
        let error = spec.source.error(key.span(), format!("`{key}` cannot stand in for `{}`", row.name));
        error.help("name a symbol that has this function's signature")
    })
}

/// A struct's key is wrong if it makes the bindings refuse a call on their own release's library.
fn unusable_adapter(spec: &LibrarySpec, row: &Row, newest: &Version) -> Option<Error> {
    let Action::Refuse(why) = &row.steps[0].actions[newest.file][newest.kind] else { return None };
    let params = &newest.declarations.symbol(&row.symbol)?.1.signature.params;
    let key = params.iter().find_map(|param| {
        let entry = newest.entry_behind(&param.ty)?;
        let ids = entry.ids.as_ref().map(|ids| &ids.field);
        ids.or(entry.batches.as_ref().map(|batches| &batches.field)).or(entry.older.as_ref())
    })?;
    let error = spec.source.error(key.span(), format!("`{}` cannot be adapted: {why}", row.name));
    Some(error.help("correct the struct's entry"))
}

/// Checks `[library.version]` as a whole. `releases` holds every release.
fn check_version(spec: &LibrarySpec, releases: &[&Version]) -> Result<()> {
    let mut entries = spec.functions.iter().flat_map(|(_, entries)| entries.iter());
    let is_guarded = spec.about.abi == Abi::PerRelease || entries.any(|entry| entry.guard);
    let is_needed = is_guarded && spec.about.builds.is_none();
    let needed = || {
        Error::new(format!(
            "{} guards against skew, but does not say which version each release has",
            spec.source.path
        ))
        .help("add `[library.version]` with `function`, and `constant` or `package`")
    };
    let Some(version) = &spec.about.version else {
        return if is_needed { Err(needed()) } else { Ok(()) };
    };
    let name = version.function.get_ref();
    let error = |message: &str| spec.source.error(version.function.span(), message);
    if version.scale.contains(&0) || version.scale.len() > 4 {
        return Err(error("`scale` takes up to four numbers above 0").help("write one like `[1000, 10]`"));
    }
    if is_needed && version.constant.is_none() && version.package.is_none() {
        return Err(needed());
    }
    match releases.last() {
        Some(newest) if releases.iter().all(|known| known.index().function(name).is_none()) => {
            Err(error(&format!("no release has a function `{name}`"))
                .help("name the function that reports the library's version")
                .suggest(name, newest.index().library.items.iter().map(|item| item.name.as_str())))
        }
        _ => Ok(()),
    }
}
