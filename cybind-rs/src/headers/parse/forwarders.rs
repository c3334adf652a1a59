//! Inline functions that only pass their arguments on to one that the library exports.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::entry::Entry;
use super::files::Files;
use super::macros::Macro;
use super::tokens::{self, Token};
use crate::model::{AddedSize, Function, Index, Kind, Parameter, Primitive, Signature, Type};

/// How far after a function's name to look for the end of its body.
const MOST_BYTES: usize = 8 << 10;

/// Turns each forwarder into a function that binds its callee's symbol. Functions must already have their
/// documented names.
pub fn bind(entries: &mut Vec<Entry>, index: &Index<'_>, macros: &[Macro<'_>], files: &Files) {
    let hidden: FxHashSet<&str> = macros.iter().map(Macro::name).collect();
    let exported =
        entries.iter().enumerate().filter(|(_, entry)| matches!(entry.item.kind, Kind::Function(_)));
    let mut callees: FxHashMap<String, usize> =
        exported.map(|(at, entry)| (entry.item.name.clone(), at)).collect();
    callees.retain(|name, _| !hidden.contains(name.as_str()));
    let mut merged: FxHashSet<usize> = FxHashSet::default();
    for at in 0..entries.len() {
        let Entry { item, place, .. } = &entries[at];
        let Kind::Inline(signature) = &item.kind else { continue };
        let text = files.text_from(*place, MOST_BYTES);
        let tokens = tokens::lex(&text).tokens;
        let Some((name, arguments)) = only_call(&tokens) else { continue };
        let Some(&callee_at) = callees.get(name) else { continue };
        let Kind::Function(callee) = &entries[callee_at].item.kind else { continue };
        let Some(added_sizes) = added_sizes(signature, &callee.signature, arguments, index) else { continue };
        let (own_name, is_plain) = (item.name.clone(), added_sizes.is_empty());
        let mut function = Function { signature: signature.clone(), added_sizes, ..callee.clone() };
        if !is_plain {
            (function.aliases, function.variants) = (Vec::new(), BTreeMap::new());
        } else if name == callee.symbol && name.contains(&own_name) {
            // As with `#define f f_v2`, the name that the symbol decorates is the documented one.
            callees.insert(name.to_owned(), at);
            merged.insert(callee_at);
        } else if let Kind::Function(callee) = &mut entries[callee_at].item.kind {
            callee.aliases.push(own_name);
            merged.insert(at);
            continue;
        }
        entries[at].item.kind = Kind::Function(function);
    }
    let mut positions = 0..;
    entries.retain(|_| positions.next().is_some_and(|at| !merged.contains(&at)));
}

/// The function and the arguments of `name(…) { return function(arguments); }`.
fn only_call<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<(&'a str, &'t [Token<'a>])> {
    let start = tokens.iter().position(|token| matches!(token.text, "{" | ";" | "#"))?;
    let end = start + tokens[start..].iter().position(|token| token.text == "}")?;
    let body = &tokens[start + 1..end];
    let call = if body.first()?.text == "return" { &body[1..] } else { body };
    let [function, open, arguments @ .., close, last] = call else { return None };
    ([tokens[start].text, open.text, close.text, last.text] == ["{", "(", ")", ";"])
        .then_some((function.text, arguments))
}

/// `None` unless the arguments are the parameters in order, unconverted, and `sizeof(*parameter)`s.
fn added_sizes(
    own: &Signature,
    callee: &Signature,
    arguments: &[Token<'_>],
    index: &Index<'_>,
) -> Option<Vec<AddedSize>> {
    let arguments =
        Vec::from_iter(arguments.split(|token| token.text == ",").filter(|_| !arguments.is_empty()));
    let is_same = |one: &Type, other: &Type| match (index.resolve(one), index.resolve(other)) {
        (Type::Pointer { .. }, Type::Pointer { .. }) => true,
        (one, other) => one == other,
    };
    let is_comparable = |signature: &Signature| !signature.variadic && signature.convention.is_none();
    if arguments.len() != callee.params.len() || !is_same(&own.returns, &callee.returns) {
        return None;
    }
    let (mut unpassed, mut sizes) = (own.params.iter(), Vec::new());
    for (position, (argument, Parameter { ty, .. })) in arguments.iter().zip(&callee.params).enumerate() {
        match Vec::from_iter(argument.iter().map(|token| token.text))[..] {
            [name] => drop(unpassed.next().filter(|param| param.name == name && is_same(&param.ty, ty))?),
            ["sizeof", "(", "*", name, ")"] | ["sizeof", "*", name] => {
                let parameter = own.params.iter().position(|param| param.name == name)?;
                index.primitive(ty).filter(|size| *size == Primitive::Size)?;
                index.record(index.pointee(&own.params[parameter].ty)?)?.layout?;
                sizes.push(AddedSize { position, parameter });
            }
            _ => return None,
        }
    }
    (unpassed.next().is_none() && is_comparable(own) && is_comparable(callee)).then_some(sizes)
}
