//! The verdict on each enumerator and macro constant of the old version. One may turn into the other.

use super::declarations::is_same;
use super::graph::Graph;
use super::series::Neighbours;
use super::{Rule, Users};
use crate::model::{Index, Item, Kind, Primitive, Target, Type, Value, naming};
use crate::spec::ConstantKind;

/// An enumerator or a macro.
pub struct NamedValue<'a> {
    pub name: &'a str,
    pub value: Value,
    /// `None` for an enumerator.
    pub ty: Option<&'a Type>,
    /// The macro, or the enumerator's enum.
    pub item: &'a Item,
}

pub struct Verdict<'a> {
    pub rule: Rule,
    pub old: NamedValue<'a>,
    pub new: Option<NamedValue<'a>>,
    /// The new name of the old value, or the struct whose size it is.
    pub related: Option<&'a str>,
    /// Those that take a renumbered enumerator's enum.
    pub functions: Vec<String>,
}

pub fn look_up<'a>(index: &Index<'a>, name: &str, target: Target) -> Option<NamedValue<'a>> {
    match index.value_item(name) {
        Some(item @ Item { name, kind: Kind::Constant(constant), .. }) => {
            Some(NamedValue { name, value: constant.value.on(target).clone(), ty: Some(&constant.ty), item })
        }
        _ => {
            let (item, enumerator) = index.enumerator(name)?;
            Some(NamedValue { name: &enumerator.name, value: Value::Int(enumerator.value), ty: None, item })
        }
    }
}

/// The names of the values that `item` declares, unless `other` has the very same item.
pub fn names_unless_shared<'a>(item: &'a Item, other: &Index<'_>) -> Vec<&'a str> {
    let differs = |twin: Option<&Item>| twin.is_none_or(|twin| !is_same(item, twin));
    match &item.kind {
        Kind::Constant(_) if differs(other.value_item(&item.name)) => vec![&item.name],
        Kind::Enum(definition) if differs(other.type_item(&item.name)) => {
            definition.enumerators.iter().map(|enumerator| enumerator.name.as_str()).collect()
        }
        _ => Vec::new(),
    }
}

pub fn verdict<'a>(users: &Users<'_, 'a>, name: &str) -> Option<Verdict<'a>> {
    let graph = users.graph;
    let old = look_up(graph.old, name, graph.target)?;
    let new = look_up(graph.new, name, graph.target);
    let (rule, related) = match &new {
        None => (Rule::NameRemoved, heirs(graph, &old).next()),
        Some(new) if old.value != new.value && !has_same_bits(graph, &old, new) => changed(graph, &old, new),
        Some(new) if old.ty != new.ty || old.value != new.value => (Rule::ConstantRetyped, None),
        Some(_) => return None,
    };
    let mut functions = Vec::new();
    if rule == Rule::ValueChanged {
        let of_enum = (0..graph.nodes.len()).filter(|id| std::ptr::eq(graph.nodes[*id].old, old.item));
        functions.extend(of_enum.flat_map(|id| users.reach(id).functions));
        functions.sort_unstable();
        functions.dedup();
    }
    Some(Verdict { rule, old, new, related, functions })
}

/// The rule for a constant that both versions have with different values.
pub fn rule_of_change<'a>(graph: &Graph<'a>, name: &str) -> Option<Rule> {
    let (old, new) = (look_up(graph.old, name, graph.target)?, look_up(graph.new, name, graph.target)?);
    (old.value != new.value && !has_same_bits(graph, &old, &new)).then(|| changed(graph, &old, &new).0)
}

/// `-1` and `(uint32_t)0xFFFFFFFF` fill a field or an argument alike.
fn has_same_bits(graph: &Graph<'_>, old: &NamedValue<'_>, new: &NamedValue<'_>) -> bool {
    let bits = |index: &Index<'_>, value: &NamedValue<'_>| {
        let is_32_bits = index.layout(value.ty?, graph.target)?.size == 4;
        value.integer().filter(|_| is_32_bits).map(|number| number as u32)
    };
    bits(graph.old, old).is_some_and(|old| Some(old) == bits(graph.new, new))
}

/// What the spec says comes first, and then what the name and its neighbours suggest.
fn changed<'a>(graph: &Graph<'a>, old: &NamedValue<'a>, new: &NamedValue<'a>) -> (Rule, Option<&'a str>) {
    let name = old.name;
    let numbers = old.integer().zip(new.integer());
    let gains_bits = numbers.is_some_and(|(old, new)| old & new == old);
    if let Some(kind) =
        graph.spec.and_then(|spec| spec.constants.covering(name).find_map(|(_, entry)| entry.kind))
    {
        let rule = match kind {
            ConstantKind::Version => Rule::VersionBumped,
            ConstantKind::Count => Rule::SentinelMoved,
            ConstantKind::Size => Rule::SizeFollowed,
            ConstantKind::Mask if gains_bits => Rule::MaskWidened,
            ConstantKind::Mask | ConstantKind::Value => Rule::ValueChanged,
        };
        return (rule, None);
    }
    // An initialiser follows its struct and the version, and programs built with the old one keep that.
    if matches!((&old.value, &new.value), (Value::Members(_), Value::Members(_))) {
        return (Rule::VersionBumped, None);
    }
    if let Some(heir) = older_name(graph, old, new) {
        return (Rule::ConstantSuperseded, Some(heir));
    }
    if let Some(record) = sized_struct(graph, old, new) {
        return (Rule::SizeFollowed, Some(record));
    }
    let neighbours =
        || [Neighbours::of(graph.old, old, graph.target), Neighbours::of(graph.new, new, graph.target)];
    let rule = if new.ty.is_some()
        && naming::sounds_like_version(name)
        && neighbours().iter().all(Neighbours::allow_version)
    {
        Rule::VersionBumped
    } else if gains_bits && naming::sounds_like_mask(name) {
        Rule::MaskWidened
    } else if numbers.is_some()
        && naming::may_be_count(name)
        && neighbours().iter().all(Neighbours::allow_count)
    {
        Rule::SentinelMoved
    } else {
        Rule::ValueChanged
    };
    (rule, None)
}

/// The new enumerators that have an old one's value.
fn heirs<'a>(graph: &Graph<'a>, old: &NamedValue<'_>) -> impl Iterator<Item = &'a str> {
    let enumerators = match graph.new.type_item(&old.item.name).map(|item| &item.kind) {
        Some(Kind::Enum(definition)) => &definition.enumerators[..],
        _ => &[],
    };
    let (value, before) = (old.integer(), graph.old);
    let heirs =
        enumerators.iter().filter(move |it| Some(it.value) == value && before.enumerator(&it.name).is_none());
    heirs.map(|heir| heir.name.as_str())
}

/// `NAME_V1`, if that now has the old value of the enumerator `NAME`, and the new value meant nothing
/// or `NAME_V2` before. Then both numbers keep their meanings.
fn older_name<'a>(graph: &Graph<'a>, old: &NamedValue<'_>, new: &NamedValue<'_>) -> Option<&'a str> {
    let Kind::Enum(before) = &old.item.kind else { return None };
    let mut earlier_owners = before.enumerators.iter().filter(|it| Some(it.value) == new.integer());
    let heir = heirs(graph, old).find(|heir| naming::is_version_of(heir, old.name))?;
    earlier_owners.all(|owner| naming::is_version_of(&owner.name, old.name)).then_some(heir)
}

/// The struct whose size a macro is in both versions, with or without its final padding. One that is
/// named after its struct may also stop at an earlier field.
fn sized_struct<'a>(graph: &Graph<'a>, old: &NamedValue<'_>, new: &NamedValue<'_>) -> Option<&'a str> {
    let is_size_t = graph.new.primitive(new.ty?) == Some(Primitive::Size);
    if !is_size_t && !naming::sounds_like_size(new.name) {
        return None;
    }
    let measures = |index: &Index<'_>, name: &str, value: &NamedValue<'_>| -> Option<bool> {
        let (ty, bytes) = (Type::Named(name.to_owned()), value.integer()?.cast_unsigned());
        let (end, size) =
            (index.end_of_fields(index.record(&ty)?, graph.target)?, index.layout(&ty, graph.target)?.size);
        Some(bytes == end || bytes == size || bytes < size && naming::is_size_of(value.name, name))
    };
    let types = graph.new.library.items.iter().rev().filter(|item| item.is_type());
    types.map(|item| item.name.as_str()).find(|name| {
        measures(graph.new, name, new) == Some(true) && measures(graph.old, name, old) == Some(true)
    })
}

impl NamedValue<'_> {
    pub(super) fn integer(&self) -> Option<i64> {
        match self.value {
            Value::Int(value) => Some(value),
            _ => None,
        }
    }
}
