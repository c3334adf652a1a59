//! The verdict on each enumerator and macro constant of the old side. One may turn into the other.

use super::graph::{Graph, is_same};
use super::reach::Users;
use super::side::Side;
use super::{Finding, Rule, Sides, wording};
use crate::model::naming;
use crate::model::{Item, Kind, Target, Type, Value};

/// An enumerator or a macro.
pub struct Named<'a> {
    pub value: Value,
    /// `None` for an enumerator.
    pub ty: Option<&'a Type>,
    /// The macro, or the enumerator's enum.
    pub item: &'a Item,
}

pub fn look_up<'a>(side: &Side<'a>, name: &str, target: Target) -> Option<Named<'a>> {
    match side.index.value_item(name) {
        Some(item @ Item { kind: Kind::Constant(constant), .. }) => {
            Some(Named { value: constant.value.on(target).clone(), ty: Some(&constant.ty), item })
        }
        _ => {
            let (item, enumerator) = side.index.enumerator(name)?;
            Some(Named { value: Value::Int(enumerator.value), ty: None, item })
        }
    }
}

/// The names of the values that `item` declares, unless `other` has the very same item.
pub fn names_unless_shared<'a>(item: &'a Item, other: &Side<'_>) -> Vec<&'a str> {
    let differs = |twin: Option<&Item>| twin.is_none_or(|twin| !is_same(item, twin));
    match &item.kind {
        Kind::Constant(_) if differs(other.index.value_item(&item.name)) => vec![&item.name],
        Kind::Enum(definition) if differs(other.index.type_item(&item.name)) => {
            definition.enumerators.iter().map(|enumerator| enumerator.name.as_str()).collect()
        }
        _ => Vec::new(),
    }
}

pub fn compare(graph: &Graph<'_>, users: &Users<'_, '_>, name: &str) -> Option<Finding> {
    let old = look_up(graph.old, name, graph.target)?;
    let Some(new) = look_up(graph.new, name, graph.target) else {
        let summary = match heir(graph, &old) {
            Some(heir) => format!("removed; `{heir}` now has its value"),
            None => "removed".to_owned(),
        };
        return Some(Finding::new(Rule::NameRemoved, name, summary));
    };
    if old.value == new.value {
        let spell = |named: &Named<'_>| named.ty.map_or("an enumerator".to_owned(), |ty| format!("`{ty}`"));
        return (old.ty != new.ty).then(|| {
            Finding::new(Rule::ConstantRetyped, name, format!("{} → {}", spell(&old), spell(&new)))
        });
    }

    let rule = match (&old.value, &new.value) {
        _ if new.ty.is_some() && naming::sounds_like_version(name) => Rule::VersionBumped,
        (Value::Int(old), Value::Int(new)) if naming::sounds_like_mask(name) && old & new == *old => {
            Rule::MaskWidened
        }
        (Value::Int(_), Value::Int(_))
            if naming::sounds_like_limit(name)
                && !has_successor(graph.old, name, &old, graph.target)
                && !has_successor(graph.new, name, &new, graph.target) =>
        {
            Rule::SentinelMoved
        }
        _ => Rule::ValueChanged,
    };
    let values = Sides { old: wording::value(graph.old, &old), new: wording::value(graph.new, &new) };
    let mut finding = Finding::new(rule, name, format!("`{}` → `{}`", values.old, values.new));
    finding.declaration = Some(values);
    if rule == Rule::ValueChanged {
        const EFFECT: &str = "uses a value that means something else there, or nothing";
        finding = finding.with_effects(EFFECT, EFFECT);
        let of_enum = (0..graph.nodes.len()).filter(|id| std::ptr::eq(graph.nodes[*id].old, old.item));
        finding.functions = of_enum.flat_map(|id| users.reach(id).functions).collect();
        finding.functions.sort_unstable();
        finding.functions.dedup();
    }
    Some(finding)
}

/// The new enumerator that has a removed one's value.
fn heir<'a>(graph: &Graph<'a>, old: &Named<'_>) -> Option<&'a str> {
    let Kind::Enum(definition) = &graph.new.index.type_item(&old.item.name)?.kind else { return None };
    let heir = definition.enumerators.iter().find(|enumerator| {
        Value::Int(enumerator.value) == old.value && graph.old.index.enumerator(&enumerator.name).is_none()
    })?;
    Some(&heir.name)
}

/// Whether the next declaration has the next number. Then a name such as `FIELD_POWER_MAX` is an
/// ordinary member of its series, not the end of it.
fn has_successor(side: &Side<'_>, name: &str, named: &Named<'_>, target: Target) -> bool {
    let next = match &named.item.kind {
        Kind::Enum(definition) => {
            let mut rest = definition.enumerators.iter().skip_while(|enumerator| enumerator.name != name);
            rest.nth(1).map(|enumerator| enumerator.name.as_str())
        }
        _ => {
            let mut rest = side.items().skip_while(|item| !std::ptr::eq(*item, named.item));
            rest.nth(1).map(|item| item.name.as_str())
        }
    };
    let next_value = next.and_then(|next| side.index.integer(next, target));
    matches!((&named.value, next_value), (Value::Int(value), Some(next)) if value.checked_add(1) == Some(next))
}
