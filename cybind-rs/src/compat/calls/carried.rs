//! Types and constants that a call passes without naming them, such as the records in a buffer.

use std::collections::BTreeSet;

use toml::Spanned;

use super::call::{Call, Context, Refusal};
use super::plan::{Argument, Change, Conversion, Effects, EnumField, Integer, Place};
use super::versions::Version;
use crate::compat::layout::record_item;
use crate::model::{Item, Kind, Type};
use crate::spec::{LibrarySpec, matches};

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
        for (position, param) in ours.function.signature.params.iter().enumerate() {
            let Some(taken @ Item { kind: Kind::Enum(definition), .. }) = ours.index.definition(&param.ty)
            else {
                continue;
            };
            // Later releases share our revision until what it carries changes, so their enumerators count too.
            let refusals = entry.with.iter().filter_map(|(key, items)| {
                let mut versions = context.versions[ours.version..].iter();
                let enumerator = versions.find_map(|it| it.index().enumerator(key.get_ref()));
                let (number, name) =
                    (enumerator.filter(|it| it.0.name == taken.name)?.1.value, misread(items)?);
                let needs = context.needed(ours.version, |version| !is_misread(call, &name, version));
                Some((
                    number,
                    format!("the bindings would misread the library's `{name}`, so `{key}` needs {needs}"),
                ))
            });
            let (size, refused) = (definition.size, Vec::from_iter(refusals));
            if !refused.is_empty() {
                let field =
                    EnumField { integer: Integer { size, is_signed: false }, refused, ..Default::default() };
                let check =
                    Conversion { size, library_reads: true, enums: vec![field], ..Default::default() };
                plan.push(Argument { place: Place::Value(position), change: Change::Convert(check) });
            }
        }
    }
    Ok(plan)
}

fn is_misread(call: &Call, name: &str, theirs: usize) -> bool {
    let key = (name.to_owned(), (call.ours.version, theirs, call.target));
    theirs != call.ours.version && call.context.memos.misread.get(key, || differs(call, name, theirs))
}

/// A record that the library hands out may have further fields at its end. Any other item must be the same.
fn differs(call: &Call, name: &str, theirs: usize) -> bool {
    let (Context { versions, .. }, ours) = (call.context, call.ours.version);
    let (Some(our_item), Some(their_item)) =
        (versions[ours].carried.get(name), versions[theirs].carried.get(name))
    else {
        return false;
    };
    let mix = call.context.mix(ours, theirs, call.target);
    let [our_type, their_type] = [our_item, their_item].map(|item| Type::Named(item.name.clone()));
    let is_renumbered = call.context.is_renumbered(&our_type, ours, theirs);
    if record_item(mix.bindings, &our_type).is_none() {
        return is_renumbered
            || mix.bindings.integer(name, call.target) != mix.loaded.integer(name, call.target);
    }
    let is_handed_out = call.context.spec.structs.covering(name).any(|(_, entry)| entry.newest_only);
    let starts_alike = || {
        let matched = mix.match_members(our_item, their_item);
        let mut shared = matched.shared.iter();
        matched.absent.is_empty()
            && shared.all(|(our, their)| our.bits == their.bits && mix.agree(our.ty(), their.ty()))
    };
    is_renumbered || !(mix.agree(&our_type, &their_type) || is_handed_out && starts_alike())
}

/// The names in `[[carried]]` that can have no effect, each with the start of a sentence that says why.
pub(super) fn mistakes<'s>(
    spec: &'s LibrarySpec,
    pins: &[&Version],
) -> Vec<(&'s Spanned<String>, &'static str)> {
    let mut mistakes = Vec::new();
    for entry in &spec.carried {
        let (mut has_function, mut enumerators) = (false, BTreeSet::new());
        for (pin, item) in pins.iter().flat_map(|pin| pin.declarations.items().map(move |item| (pin, item))) {
            if let Kind::Function(function) = &item.kind
                && matches(entry.functions.get_ref(), &item.name)
            {
                let taken = function.signature.types().filter_map(|ty| pin.index().definition(ty));
                enumerators.extend(taken.flat_map(Item::enumerators).map(|it| &it.name));
                has_function = true;
            }
        }
        let unknown =
            entry.items().filter(|name| pins.iter().all(|pin| !pin.carried.contains_key(&**name.get_ref())));
        mistakes.extend(
            unknown.chain((!has_function).then_some(&entry.functions)).map(|name| (name, "no release has")),
        );
        let untaken = entry.with.keys().filter(|key| !enumerators.contains(key.get_ref()));
        mistakes.extend(untaken.map(|key| (key, "none of the functions takes the enum of")));
    }
    mistakes
}
