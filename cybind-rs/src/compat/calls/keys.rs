//! Finds the keys about skew that would do nothing, or refuse a call on its own release's library.

use toml::Spanned;

use super::call::{Call, Prototype};
use super::decide::{Action, decide};
use super::{FileTables, equivalent_symbol, guards};
use crate::base::error::{Error, Result};
use crate::model::{Catalog, Index, Kind};
use crate::spec::{LibrarySpec, StructSpec};

pub(super) fn check(spec: &LibrarySpec, catalog: &Catalog, tables: &[FileTables]) -> Result<()> {
    let Some(newest) = catalog.pins_of(&spec.name).values().next_back().map(Index::new) else {
        return Ok(());
    };
    let mut errors: Vec<Error> = Vec::new();
    let has_adapter_keys = spec.structs.iter().any(|(_, entry)| adapter_key(entry).is_some());
    for item in &newest.library.items {
        let Kind::Function(function) = &item.kind else { continue };
        let ours = Prototype { index: &newest, function };
        let call = Call { spec, name: &item.name, ours, theirs: &[ours], known: &[ours] };
        errors.extend(unusable_equivalent(&call, tables));
        if has_adapter_keys {
            errors.extend(
                (0..function.signature.params.len()).find_map(|position| unusable_adapter(&call, position)),
            );
        }
    }
    Error::check_all(errors)
}

fn adapter_key(entry: &StructSpec) -> Option<&Spanned<String>> {
    let ids = entry.ids.as_ref().map(|ids| &ids.field);
    ids.or(entry.batches.as_ref().map(|batches| &batches.field)).or(entry.older.as_ref())
}

fn unusable_equivalent(call: &Call, tables: &[FileTables]) -> Option<Error> {
    let Call { spec, name, ours, .. } = *call;
    let symbol = equivalent_symbol(spec, name, ours.function)?;
    let key = spec.function_in_any_release(name).find_map(|(_, entry)| entry.equivalent.as_ref())?;
    let mut guards = tables.iter().flat_map(|file| &file.guards);
    let is_used = guards.any(|guard| guard.symbol == ours.function.symbol && guard.equivalent.is_some());
    (!is_used).then(|| {
        let error = spec.source.error(key.span(), format!("`{symbol}` cannot stand in for `{name}`"));
        error.help("name a symbol that has this function's signature in every release that declares it")
    })
}

fn unusable_adapter(call: &Call, position: usize) -> Option<Error> {
    let Call { spec, name, ours, .. } = *call;
    let entry = call.struct_entry(position)?;
    let key = adapter_key(entry)?;
    let error = |key: &Spanned<String>, message: String, help: &str| {
        Some(spec.source.error(key.span(), message).help(help))
    };
    if !guards(spec, name) {
        return error(
            key,
            format!("`{name}` takes this struct, and is not guarded"),
            "give it `guard = true`",
        );
    }
    if let Some(older) =
        entry.older.as_ref().filter(|older| ours.index.definition_named(older.get_ref()).is_none())
    {
        return error(older, format!("`{older}` is no struct in the newest release"), "correct the name");
    }
    if let Some(ids) = entry.ids.as_ref().filter(|ids| ids.numbering(ours.index).is_empty()) {
        return error(&ids.prefix, format!("no constant starts with `{}`", ids.prefix), "correct the prefix");
    }
    let Some(Action::Refuse(why)) = decide(call) else { return None };
    error(key, format!("`{name}` cannot be adapted: {why}"), "correct the struct's entry")
}
