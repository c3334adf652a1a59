//! What is new, which type names are gone, and what is newly deprecated. None depends on the platform.

use rustc_hash::FxHashSet;

use super::side::{Side, is_unnamed};
use super::{Finding, Rule, values, wording};
use crate::model::{Item, Kind, Target, Type};

pub fn findings<'a>(old: &Side<'a>, new: &Side<'a>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for item in types_only_in(old, new) {
        findings.push(Finding::new(Rule::NameRemoved, &item.name, "removed"));
    }
    for item in types_only_in(new, old) {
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
        match &item.kind {
            Kind::Function(function) if before.is_none() && old.symbol(&function.symbol).is_none() => {
                let summary = format!("`{}`", function.signature.prototype(&item.name));
                findings.push(Finding::new(Rule::FunctionAdded, &item.name, summary));
            }
            Kind::Variable(variable) if before.is_none() => {
                let summary = format!("`{}`", variable.ty.declare(&item.name));
                findings.push(Finding::new(Rule::FunctionAdded, &item.name, summary));
            }
            // A new enum stands for its enumerators.
            Kind::Enum(_)
                if !is_unnamed(item) && new.names(item).all(|name| old.index.type_item(name).is_none()) => {}
            _ => findings.extend(new_values(item, old, new)),
        }
    }
    findings
}

fn new_values<'a>(item: &'a Item, old: &Side<'a>, new: &Side<'a>) -> Vec<Finding> {
    let names = values::names_unless_shared(item, old).into_iter();
    names
        .filter(|name| values::look_up(old, name, Target::Linux).is_none())
        .filter_map(|name| {
            let value = wording::value(new, &values::look_up(new, name, Target::Linux)?);
            Some(Finding::new(Rule::ConstantAdded, name, format!("new, with the value `{value}`")))
        })
        .collect()
}

/// One name for each type: a tag is left out if its typedef, or its handle's, is there too.
fn types_only_in<'a>(side: &Side<'a>, other: &Side<'a>) -> Vec<&'a Item> {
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
