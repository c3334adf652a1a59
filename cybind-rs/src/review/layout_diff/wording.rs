//! The sentences of findings about types and values.

use std::fmt::Write;

use itertools::Itertools;

use super::{Change, Directions, FieldChange, Finding, Rule, Sides};
use crate::compat::layout::constants::NamedValue;
use crate::model::{Index, Item, Kind, Layout, Value};

/// The effect in a direction that does no harm.
pub const UNAFFECTED: &str = "is not affected";

/// "`a`, `b` and 3 more"
pub fn listed<S: AsRef<str>>(names: &[S], most: usize) -> String {
    let shown = if names.len() > most.saturating_add(1) { most } else { names.len() };
    let mut parts: Vec<String> = names[..shown].iter().map(|name| format!("`{}`", name.as_ref())).collect();
    if shown < names.len() {
        parts.push(format!("{} more", names.len() - shown));
    }
    match parts.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => parts.concat(),
    }
}

/// "512 → 624 bytes", with the alignment if it changes. Empty if neither does.
pub fn layout_change(Sides { old, new }: Sides<Layout>) -> String {
    let size = (old.size != new.size).then(|| format!("{} → {} bytes", old.size, new.size));
    let align = (old.align != new.align).then(|| format!("alignment {} → {}", old.align, new.align));
    size.into_iter().chain(align).join(", ")
}

pub fn definition(item: &Item) -> String {
    match &item.kind {
        Kind::Typedef(target) => format!("typedef {}", target.declare_with_lens(&item.name)),
        Kind::Record(record) if record.union => format!("union {}", item.name),
        Kind::Record(_) => format!("struct {}", item.name),
        _ => format!("enum {}", item.name),
    }
}

/// The value as C writes it. A string's backticks and unprintable bytes are escaped, so it is safe inside a
/// sentence.
pub fn value(index: &Index<'_>, named: &NamedValue<'_>) -> String {
    match &named.value {
        Value::Int(value) => match named.ty.and_then(|ty| index.primitive(ty)) {
            Some(primitive) if primitive.is_unsigned() => value.cast_unsigned().to_string(),
            _ => value.to_string(),
        },
        Value::Float(bits) => format!("{:?}", f64::from_bits(*bits)),
        Value::Text(text) => {
            let mut literal = String::from('"');
            for letter in text.chars() {
                match letter {
                    '"' | '\\' => literal.extend(['\\', letter]),
                    ' '..='~' if letter != '`' => literal.push(letter),
                    _ => _ = write!(literal, "\\{:03o}", u32::from(letter)),
                }
            }
            literal + "\""
        }
        Value::Members(members) => {
            let member = |(path, member): &(String, Value)| {
                let member = NamedValue { value: member.clone(), ty: None, ..*named };
                format!(".{path} = {}", value(index, &member))
            };
            format!("{{ {} }}", members.iter().map(member).join(", "))
        }
    }
}

/// `successor` is the other type that the item now stands for, if any.
pub fn type_summary(finding: &Finding, successor: Option<&str>) -> String {
    let mut parts: Vec<String> = successor.map(|name| format!("now `{name}`")).into_iter().collect();
    parts.extend(finding.layout.map(layout_change).filter(|change| !change.is_empty()));
    if let Some((first, rest)) = finding.caused_by.split_first() {
        let chain: String = rest.iter().map(|name| format!(", which embeds `{name}`")).collect();
        parts.push(format!("embeds `{first}`{chain}"));
    }
    for (change, verb) in [
        (Change::Added, "adds"),
        (Change::Removed, "removes"),
        (Change::Retyped, "retypes"),
        (Change::Resized, "resizes"),
        (Change::Moved, "moves"),
    ] {
        let names = field_names(finding, change);
        match names.len() {
            0 => {}
            _ if change == Change::Resized && !finding.caused_by.is_empty() => {}
            1..=3 => parts.push(format!("{verb} {}", listed(&names, 3))),
            count => parts.push(format!("{verb} {count} fields")),
        }
    }
    for (in_union, way) in [(true, "into"), (false, "out of")] {
        let regrouped = finding.fields.iter().filter(|field| field.change == Change::Regrouped);
        let places =
            regrouped.filter_map(|field| field.new.as_ref()).filter(|place| place.in_union == in_union);
        let names: Vec<&str> = places.map(|place| place.name.as_str()).collect();
        parts.extend((!names.is_empty()).then(|| format!("takes {} {way} a union", listed(&names, 3))));
    }
    for field in finding.fields.iter().filter(|field| field.change == Change::Renamed) {
        parts.extend(field.old.as_ref().map(|old| format!("renames `{}` to `{}`", old.name, field.name())));
    }
    if let Some(Sides { old, new }) = finding.declaration.as_ref().filter(|sides| sides.old != sides.new) {
        parts.push(format!("`{old}` → `{new}`"));
    }
    let only_reserved =
        finding.fields.iter().all(|field| matches!(field.change, Change::Same | Change::Reserved));
    if only_reserved && !field_names(finding, Change::Reserved).is_empty() {
        let resized = finding.layout.is_some_and(|layout| layout.old.size != layout.new.size);
        let text = if resized { "the difference is reserved space" } else { "reserved space is rearranged" };
        parts.push(text.to_owned());
    }
    if !finding.held_by.is_empty() {
        let holders: Vec<&str> = finding.held_by.iter().map(|holder| holder.item.as_str()).collect();
        parts.push(format!("held by {}", listed(&holders, 3)));
    }
    match (finding.rule, parts.last()) {
        (Rule::TypeRespelled, None) => "now opaque".to_owned(),
        (Rule::TypeAdded, None) => "no longer opaque".to_owned(),
        (Rule::GrowthSized, Some(_)) => parts.join("; ") + "; it carries its size",
        (Rule::ReservedUsed, Some(_)) if !only_reserved => parts.join("; ") + " in reserved space",
        (Rule::PaddingUsed, Some(_)) => parts.join("; ") + " in former padding",
        _ => parts.join("; "),
    }
}

fn field_names(finding: &Finding, change: Change) -> Vec<&str> {
    finding.fields.iter().filter(|field| field.change == change).map(FieldChange::name).collect()
}

/// Each completes "Code built for one side, on the other's library, …".
pub fn type_effects(finding: &Finding, writable: bool) -> Directions<String> {
    let effect = |layout: Option<Sides<Layout>>, unknown_to_library: Change| {
        let mut parts = Vec::new();
        if let Some(Sides { old: code, new: library }) = layout {
            if library.size > code.size {
                let access = if writable { "written" } else { "read" };
                parts.push(format!("has up to {} bytes {access} past its buffer", library.size - code.size));
            }
            if library.align > code.align {
                parts.push(format!("may pass it {}-aligned where {} is needed", code.align, library.align));
            }
        }
        let moved = field_names(finding, Change::Moved);
        if !moved.is_empty() {
            let (verb, preposition) = if writable { ("reads", "from") } else { ("puts", "in") };
            parts.push(format!("{verb} {} {preposition} the wrong place", listed(&moved, 3)));
        }
        let retyped = field_names(finding, Change::Retyped);
        if finding.rule == Rule::FieldRetyped {
            parts.push(format!("disagrees with it on the bytes of {}", listed(&retyped, 3)));
        }
        let unknown = field_names(finding, unknown_to_library);
        if !unknown.is_empty() {
            let verb = if writable { "never gets" } else { "is not heard on" };
            parts.push(format!("{verb} {}", listed(&unknown, 2)));
        }
        if parts.is_empty() {
            let shorter = layout.is_some_and(|layout| layout.new.size < layout.old.size);
            parts.push(String::from(match finding.rule {
                Rule::TypeChanged => "passes or reads values that the library understands differently",
                Rule::PaddingUsed => "may leave bytes uninitialised that the library uses",
                _ if shorter => "has the end of its struct ignored",
                _ => UNAFFECTED,
            }));
        }
        parts.join(", and ")
    };
    let reversed = finding.layout.map(|Sides { old, new }| Sides { old: new, new: old });
    let old_code = effect(finding.layout, Change::Removed);
    Directions { old_code, new_code: effect(reversed, Change::Added) }
}
