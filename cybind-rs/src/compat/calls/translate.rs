//! Maps an output struct of the bindings to the library's layout of it.

use std::collections::BTreeMap;

use super::Count;
use crate::compat::layout::{Mix, record_item};
use crate::model::{Index, Member, Type};
use crate::spec::{LibrarySpec, StructSpec};

/// Keeps an array of thousands of changed structs from flooding the generated tables.
const MOST_RUNS: usize = 4096;

/// The loader's table of the same name. Offsets and lengths are in bytes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Translation {
    /// The size of the bindings' struct.
    pub size: u64,
    /// The size and alignment of the library's struct. `None` if the bindings' own will do.
    pub scratch: Option<(u64, u64)>,
    /// Our offset, their offset, the length.
    pub shared: Vec<(u64, u64, u64)>,
    /// Our offset, the length, the number to store.
    pub absent: Vec<(u64, u64, i64)>,
}

/// `ours` and `theirs` are a parameter's types. The error completes "it differs, and …".
pub fn output(
    spec: &LibrarySpec,
    mix: &Mix,
    (ours, theirs): (&Type, &Type),
    count: Count,
) -> Result<Translation, String> {
    let not_a_struct = || "it does not point to a struct in both".to_owned();
    let (Type::Pointer { to: ours, .. }, Type::Pointer { to: theirs, .. }) =
        (mix.bindings.resolve(ours), mix.loaded.resolve(theirs))
    else {
        return Err(not_a_struct());
    };
    mix.bindings.record(ours).ok_or_else(not_a_struct)?;
    let our_layout = mix.bindings.layout(ours, mix.target).ok_or_else(not_a_struct)?;
    let their_layout = mix.loaded.layout(theirs, mix.target).ok_or_else(not_a_struct)?;

    let mut plan = by_name(mix, spec.structs_in(mix.bindings), None, (ours, theirs))?;
    let holds_pointer = holds_pointer(mix.bindings, ours) || holds_pointer(mix.loaded, theirs);
    // With no copy to give it, the library may still fill the start of one larger struct.
    let is_start = holds_pointer && count == Count::Fixed(1) && our_layout.size > their_layout.size;
    let in_place = (our_layout.size == their_layout.size || is_start)
        && our_layout.align >= their_layout.align
        && plan.shared.iter().all(|(our, their, _)| our == their);
    if in_place {
        plan.shared.clear();
    } else if holds_pointer {
        // A pointer may be an input, or lead back into the struct.
        return Err("it holds a pointer".to_owned());
    } else {
        plan.scratch = Some((their_layout.size, their_layout.align));
    }
    Ok(plan)
}

/// Between two versions of one struct. The spec vouches that fields of one name mean the same.
pub fn to_older_version(
    spec: &LibrarySpec,
    mix: &Mix,
    ours: &Type,
    theirs: &Type,
) -> Result<Translation, String> {
    let layout = mix.loaded.layout(theirs, mix.target).ok_or("it has no size")?;
    let versioned = mix.bindings.definition(ours).map(|item| item.name.as_str());
    let plan = by_name(mix, spec.structs_in(mix.bindings), versioned, (ours, theirs))?;
    Ok(Translation { scratch: Some((layout.size, layout.align)), ..plan })
}

fn by_name<'p>(
    mix: &'p Mix,
    entries: BTreeMap<&'p str, &'p StructSpec>,
    versioned: Option<&'p str>,
    (ours, theirs): (&Type, &Type),
) -> Result<Translation, String> {
    let mut walk = Walk { mix, entries, versioned, plan: Translation::default() };
    walk.plan.size = walk.size(mix.bindings, ours);
    walk.value("it", (ours, 0), (theirs, 0))?;
    // Zeros first: a member with a value may share a union with one that has none.
    walk.plan.absent.sort_by_key(|&(_, _, value)| value != 0);
    Ok(walk.plan)
}

struct Walk<'p, 'a> {
    mix: &'p Mix<'a>,
    entries: BTreeMap<&'p str, &'p StructSpec>,
    /// The struct whose version field the adapter sets itself.
    versioned: Option<&'p str>,
    plan: Translation,
}

/// A type, and its offset in the outermost struct.
type Placed<'t> = (&'t Type, u64);

impl Walk<'_, '_> {
    fn value(
        &mut self,
        label: &str,
        (ours, our_at): Placed,
        (theirs, their_at): Placed,
    ) -> Result<(), String> {
        let Mix { bindings, loaded, .. } = *self.mix;
        if self.plan.shared.len() + self.plan.absent.len() > MOST_RUNS {
            return Err("too many of its fields moved".to_owned());
        }
        if let Type::Array { len: 0, .. } = bindings.resolve(ours) {
            return Err(format!("{label} has no fixed length"));
        }
        if self.mix.agree(ours, theirs) && !self.ends_open(ours) {
            self.share(our_at, their_at, self.size(bindings, ours));
            return Ok(());
        }
        if let (Type::Array { of: ours, len }, Type::Array { of: theirs, len: their_len }) =
            (bindings.resolve(ours), loaded.resolve(theirs))
        {
            if len != their_len {
                return Err(format!("{label} has another length"));
            }
            let (our_step, their_step) = (self.size(bindings, ours), self.size(loaded, theirs));
            return (0..*len).try_for_each(|element| {
                self.value(
                    label,
                    (ours, our_at + element * our_step),
                    (theirs, their_at + element * their_step),
                )
            });
        }
        let (Some((item, _)), Some((their_item, _))) =
            (record_item(bindings, ours), record_item(loaded, theirs))
        else {
            return Err(format!("{label} has another type"));
        };
        let states_version =
            self.entries.get(item.name.as_str()).is_some_and(|entry| entry.version.is_some());
        if states_version && self.versioned != Some(&item.name) {
            return Err(format!("{label} states its own version"));
        }

        let matched = self.mix.match_members(item, their_item);
        for (our, their) in &matched.shared {
            let label = format!("its field `{}`", our.name);
            let (our_at, their_at) = (our_at + our.bit_offset / 8, their_at + their.bit_offset / 8);
            if our.field.bit_width.or(their.field.bit_width).is_some() {
                return Err(format!("{label} is a bitfield"));
            }
            if (our.in_union || their.in_union) && !self.mix.agree(&our.field.ty, &their.field.ty) {
                return Err(format!("{label} changed inside a union"));
            }
            self.value(&label, (&our.field.ty, our_at), (&their.field.ty, their_at))?;
        }
        for (owner, our) in &matched.absent {
            if our.field.bit_width.is_some() {
                return Err(format!("its field `{}` is a bitfield", our.name));
            }
            self.absent_member(&owner.name, our, our_at)?;
        }
        Ok(())
    }

    fn absent_member(&mut self, record: &str, member: &Member, record_at: u64) -> Result<(), String> {
        let bindings = self.mix.bindings;
        let (ty, at) = (&member.field.ty, record_at + member.bit_offset / 8);
        if self.ends_open(ty) {
            return Err(format!("its field `{}` has no fixed length", member.name));
        }
        let value = self.entries.get(record).and_then(|entry| entry.absent.get(member.name)).copied();
        let (length, value) = (self.size(bindings, ty), value.unwrap_or(0));
        match self.plan.absent.last_mut() {
            Some((start, run, 0)) if value == 0 && (*start..=*start + *run).contains(&at) => {
                *run = (*run).max(at + length - *start);
            }
            _ => self.plan.absent.push((at, length, value)),
        }
        // The fields of an absent struct may have values of their own.
        if let Some((item, inner)) = record_item(bindings, ty) {
            for member in bindings.members(inner, self.mix.target) {
                if member.field.bit_width.is_none() {
                    self.absent_member(&item.name, &member, at)?;
                }
            }
        }
        Ok(())
    }

    fn share(&mut self, our_at: u64, their_at: u64, length: u64) {
        match self.plan.shared.last_mut() {
            Some((our, their, run)) if (*our + *run, *their + *run) == (our_at, their_at) => *run += length,
            _ => self.plan.shared.push((our_at, their_at, length)),
        }
    }

    /// Whether `ty` is, or ends in, a flexible array.
    fn ends_open(&self, ty: &Type) -> bool {
        let last = self.mix.bindings.record(ty).and_then(|record| record.fields.last());
        matches!(self.mix.bindings.resolve(ty), Type::Array { len: 0, .. })
            || last.is_some_and(|field| self.ends_open(&field.ty))
    }

    fn size(&self, index: &Index, ty: &Type) -> u64 {
        index.layout(ty, self.mix.target).map_or(0, |layout| layout.size)
    }
}

fn holds_pointer(index: &Index, ty: &Type) -> bool {
    match index.resolve(ty) {
        Type::Pointer { .. } | Type::Array { len: 0, .. } => true,
        Type::Array { of, .. } => holds_pointer(index, of),
        ty => index
            .record(ty)
            .is_some_and(|record| record.fields.iter().any(|field| holds_pointer(index, &field.ty))),
    }
}
