//! Finds new names, removed type names and newly deprecated items. None of these depends on the platform.

use rustc_hash::FxHashSet;

use super::{Finding, Rule, wording};
use crate::compat::layout::{Declarations, constants, is_unnamed};
use crate::model::{Item, Kind, Target, Type};

pub fn findings<'a>(old: &Declarations<'a>, new: &Declarations<'a>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for item in types_only_in(old, new) {
        let is_unbound = new.unbound(&item.name).next().is_some();
        let summary = if is_unbound { "can no longer be bound, nor compared" } else { "removed" };
        findings.push(Finding::new(Rule::NameRemoved, &item.name, summary));
    }
    for item in types_only_in(new, old).into_iter().filter(|it| old.unbound(&it.name).next().is_none()) {
        findings.push(Finding::new(Rule::TypeAdded, &item.name, "new type"));
    }
    for item in new.items() {
        let before =
            if item.is_type() { old.index.type_item(&item.name) } else { old.index.value_item(&item.name) };
        if item.deprecated
            && !matches!(item.kind, Kind::Unbound(_))
            && before.is_some_and(|old| !old.deprecated)
        {
            findings.push(Finding::new(Rule::Deprecated, &item.name, "deprecated"));
        }
        let has_symbol = before.is_some_and(|old| !matches!(old.kind, Kind::Inline(_)));
        match &item.kind {
            // The old side declared it too, in a form that could not be compared.
            _ if before.is_none() && old.unbound(&item.name).next().is_some() => {}
            Kind::Inline(signature) if before.is_none() => {
                let summary = format!("`{}`, inline", signature.prototype(&item.name));
                findings.push(Finding::new(Rule::FunctionAdded, &item.name, summary));
            }
            Kind::Function(function) if !has_symbol && old.symbol(&function.symbol).is_none() => {
                let summary = format!("`{}`", function.signature.prototype(&item.name));
                findings.push(new_symbol(new, item, &function.symbol, summary));
            }
            Kind::Variable(variable) if before.is_none() => {
                let summary = format!("`{}`", variable.ty.declare(&item.name));
                findings.push(new_symbol(new, item, &item.name, summary));
            }
            // A new enum is one finding, so its enumerators are not listed.
            Kind::Enum(_)
                if !is_unnamed(item) && new.names(item).all(|name| old.index.type_item(name).is_none()) => {}
            _ => findings.extend(new_values(item, old, new)),
        }
    }
    findings.extend(dropped_by_library(old, new));
    findings
}

fn new_symbol(new: &Declarations<'_>, item: &Item, symbol: &str, summary: String) -> Finding {
    if new.index.library.exports.missing.contains(symbol) {
        let summary = format!("newly declared, but the library does not export `{symbol}`");
        return Finding::new(Rule::SymbolUnexported, &item.name, summary);
    }
    Finding::new(Rule::FunctionAdded, &item.name, summary)
}

/// The symbols that a library kept for programs of earlier versions, and that the same file now lacks.
fn dropped_by_library(old: &Declarations<'_>, new: &Declarations<'_>) -> Vec<Finding> {
    let (was, is) = (&old.index.library.exports, &new.index.library.exports);
    // With the sides in reverse order, the new one never had these symbols to keep.
    let is_later = old.index.library.precedes(new.index.library);
    let is_declared = |symbol: &str| {
        [old, new].iter().any(|side| side.declares_symbol(symbol) || side.index.value_item(symbol).is_some())
    };
    let gone = was.kept.difference(&is.kept).filter(|_| is.is_read && was.file == is.file && is_later);
    let finding = |symbol: &String| {
        let summary = "the library no longer exports it; an earlier header dropped it";
        Finding::new(Rule::SymbolRemoved, symbol, summary).with_effects(
            "does not find the symbol, if it was built with such an earlier header",
            wording::UNAFFECTED,
        )
    };
    gone.filter(|symbol| !is_declared(symbol)).map(finding).collect()
}

fn new_values<'a>(item: &'a Item, old: &Declarations<'a>, new: &Declarations<'a>) -> Vec<Finding> {
    let names = constants::names_unless_shared(item, &old.index).into_iter();
    names
        .filter(|name| constants::look_up(&old.index, name, Target::Linux).is_none())
        .filter_map(|name| {
            let value = wording::value(&new.index, &constants::look_up(&new.index, name, Target::Linux)?);
            Some(Finding::new(Rule::ConstantAdded, name, format!("new, with the value `{value}`")))
        })
        .collect()
}

/// The types that only `side` has. A tag is left out if its typedef, or the typedef of its handle, is listed.
fn types_only_in<'a>(side: &Declarations<'a>, other: &Declarations<'a>) -> Vec<&'a Item> {
    let mut items: Vec<&Item> = side
        .items()
        .filter(|item| item.is_type() && !is_unnamed(item) && other.index.type_item(&item.name).is_none())
        .collect();
    let mut covered = FxHashSet::default();
    for item in &items {
        match &item.kind {
            Kind::Typedef(Type::Named(inner)) => {
                covered.insert(inner.as_str());
            }
            Kind::Typedef(Type::Pointer { to, .. }) if side.index.layout(to, Target::Linux).is_none() => {
                covered.extend(side.index.definition(to).map(|tag| tag.name.as_str()));
            }
            _ => {}
        }
    }
    items.retain(|item| !covered.contains(item.name.as_str()));
    items
}
