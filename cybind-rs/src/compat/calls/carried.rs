//! Types and constants that a call passes without naming them, such as the records in a buffer.

use rustc_hash::FxHashMap;
use toml::Spanned;

use super::Version;
use super::call::{Call, Context, Refusal};
use super::plan::{Argument, Change, Conversion, Effects, EnumField, Integer, Place};
use crate::base::error::Error;
use crate::compat::layout::{later_version, record_item};
use crate::model::{Index, Item, Kind, Target, Type};
use crate::spec::{LibrarySpec, matches};

/// What each name of the spec's `[[carried]]` stands for in one version. Of numbered records, that is the newest.
pub(super) fn items<'a>(spec: &'a LibrarySpec, index: &Index<'a>) -> FxHashMap<&'a str, &'a Item> {
    let meaning = |name: &'a Spanned<String>| {
        let name = name.get_ref().as_str();
        let is_numbered = spec.structs.covering(name).any(|(_, entry)| entry.newest_only);
        let newest = is_numbered.then(|| later_version(index, name)).flatten();
        let constant = || index.value_item(name).or(index.enumerator(name).map(|(item, _)| item));
        Some((name, newest.or(index.definition_named(name)).or_else(constant)?))
    };
    spec.carried.iter().flat_map(|entry| entry.items()).filter_map(meaning).collect()
}

/// The checks that refuse each enumerator for which the library would hand out something that we misread.
pub(super) fn plan(call: &Call, effects: &mut Effects) -> Result<Vec<Argument>, Refusal> {
    let Call { context, ours, .. } = *call;
    let mut misread = |names: &[Spanned<String>]| {
        let is_wrong = |name: &&str| call.theirs.iter().any(|theirs| is_misread(call, name, theirs.version));
        let wrong: Vec<&str> = names.iter().map(|name| name.get_ref().as_str()).filter(is_wrong).collect();
        effects.refused.extend(wrong.iter().map(|name| (*name).to_owned()));
        wrong.first().map(|name| (*name).to_owned())
    };
    let mut plan: Vec<Argument> = Vec::new();
    for entry in context.spec.carried_by(call.name) {
        if let Some(name) = misread(&entry.always) {
            return Err(format!("the bindings would misread the library's `{name}`"));
        }
        for position in 0..ours.function.signature.params.len() {
            let Some(Kind::Enum(definition)) = ours.index.definition(ours.param(position)).map(|it| &it.kind)
            else {
                continue;
            };
            let refusals = definition.enumerators.iter().filter_map(|enumerator| {
                let name = misread(entry.with.get(enumerator.name.as_str())?)?;
                let needs = context.needed(ours.version, |version| !is_misread(call, &name, version));
                let message = format!(
                    "the bindings would misread the library's `{name}`, so `{}` needs {needs}",
                    enumerator.name
                );
                Some((enumerator.value, message))
            });
            let integer = Integer { size: definition.size, is_signed: false };
            let field = EnumField { integer, refused: refusals.collect(), ..EnumField::default() };
            if !field.refused.is_empty() {
                let check = Conversion {
                    size: integer.size,
                    library_reads: true,
                    enums: vec![field],
                    ..Conversion::default()
                };
                plan.push(Argument { place: Place::Value(position), change: Change::Convert(check) });
            }
        }
    }
    Ok(plan)
}

/// A record that the library hands out may have further fields at its end. Any other item must be the same.
fn is_misread(call: &Call, name: &str, theirs: usize) -> bool {
    let (Context { versions, enums, .. }, ours) = (call.context, call.ours.version);
    let (Some(our_item), Some(their_item)) =
        (versions[ours].carried.get(name), versions[theirs].carried.get(name))
    else {
        return false;
    };
    let mix = call.context.mix(ours, theirs, call.target);
    let [our_type, their_type] = [our_item, their_item].map(|item| Type::Named(item.name.clone()));
    if record_item(mix.bindings, &our_type).is_none() {
        return mix.bindings.integer(name, call.target) != mix.loaded.integer(name, call.target);
    }
    let is_handed_out = call.context.spec.structs.covering(name).any(|(_, entry)| entry.newest_only);
    let starts_alike = || {
        let matched = mix.match_members(our_item, their_item);
        let mut shared = matched.shared.iter();
        matched.absent.is_empty()
            && shared.all(|(our, their)| our.bits == their.bits && mix.agree(our.ty(), their.ty()))
    };
    let is_same = mix.agree(&our_type, &their_type) || is_handed_out && starts_alike();
    !is_same || enums.differ_in(mix.bindings, &our_type, (ours, theirs))
}

/// The names in `[[carried]]` that no pinned release has.
pub(super) fn mistakes(spec: &LibrarySpec, pins: &[&Version]) -> Vec<Error> {
    let mut errors = Vec::new();
    for entry in &spec.carried {
        let mut items = pins.iter().flat_map(|pin| pin.declarations.items());
        let has_function = items.any(|item| matches(entry.functions.get_ref(), &item.name));
        let is_known = |name: &&Spanned<String>| {
            let name = name.get_ref().as_str();
            pins.iter().any(|pin| {
                pin.carried.contains_key(name) || pin.index().integer(name, Target::Linux).is_some()
            })
        };
        let unknown = entry.items().chain(entry.with.keys()).filter(|name| !is_known(name));
        errors.extend(unknown.chain((!has_function).then_some(&entry.functions)).map(|name| {
            spec.source
                .error(name.span(), format!("no release has `{name}`"))
                .help("correct the name, or remove it")
        }));
    }
    errors
}
