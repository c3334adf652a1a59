//! How Rust sets the members that a struct's initialiser names.

use super::layout::{self, Slot};
use super::names;
use crate::model::{Index, Kind, Target, Type, Value};

pub struct Assignment<'a> {
    pub place: Destination,
    pub ty: &'a Type,
    pub value: &'a Value,
}

pub enum Destination {
    Path(Vec<Step>),
    /// Where no public field leads: a bitfield, or an integer in an anonymous member.
    Bits {
        offset: u64,
        width: u64,
    },
}

pub enum Step {
    Field(String),
    Element(u64),
    /// Into the crate's `Unaligned`.
    Unwrap,
}

/// Fails with the reason if a Rust constant cannot have these `members`.
pub fn assignments<'a>(
    index: &Index<'a>,
    ty: &'a Type,
    members: &'a [(String, Value)],
    target: Target,
) -> Result<Vec<Assignment<'a>>, String> {
    let assign = |(path, value): &'a (String, Value)| {
        assignment(index, ty, path, value, target)
            .ok_or_else(|| format!("A Rust constant cannot set `{path}` as it does."))
    };
    members.iter().map(assign).collect()
}

fn assignment<'a>(
    index: &Index<'a>,
    mut ty: &'a Type,
    path: &str,
    value: &'a Value,
    target: Target,
) -> Option<Assignment<'a>> {
    let (mut steps, mut offset, mut width, mut is_public) = (Vec::new(), 0, None, true);
    for step in path.split(['.', '[']) {
        if let (Some(position), Type::Array { of, .. }) = (step.strip_suffix(']'), index.resolve(ty)) {
            let position: u64 = position.parse().ok()?;
            (ty, offset) = (of, offset + position * index.layout(of, target)?.size * 8);
            steps.push(Step::Element(position));
            continue;
        }
        let parent = index.definition(ty)?;
        let Kind::Record(record) = &parent.kind else { return None };
        let member = index.members(record, target).into_iter().find(|member| member.name == step)?;
        let is_it = |field: &&_| std::ptr::eq(*field, member.field);
        is_public &= record.fields.iter().any(|field| is_it(&field));
        steps.push(Step::Field(names::field(&parent.name, record, member.field)));
        let (_, slots) = layout::plan_for(index, record, target)?;
        let is_unaligned = slots.iter().any(|slot| matches!(slot, Slot::Unaligned(field) if is_it(field)));
        steps.extend(is_unaligned.then_some(Step::Unwrap));
        (ty, offset, width) = (&member.field.ty, offset + member.bit_offset, member.field.bit_width);
    }
    let is_callback = index.pointee(ty).is_some_and(|to| matches!(index.resolve(to), Type::Function(_)));
    let place = match value {
        _ if is_callback => return None,
        _ if is_public && width.is_none() => Destination::Path(steps),
        Value::Int(_) => {
            Destination::Bits { offset, width: width.map_or(index.layout(ty, target)?.size * 8, u64::from) }
        }
        _ => return None,
    };
    Some(Assignment { place, ty, value })
}
