//! Compares two structs or unions, field by field.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::graph::{Graph, Likeness, Outcome, Shape, Usage};
use super::{Bits, Change, FieldChange, Place, Rule};
use crate::model::naming;
use crate::model::{Index, Record, Target, Type};

const WORD: u64 = 8;

/// A field as C code reaches it. Records without a name are opened up, so they compare by structure.
struct Leaf<'a> {
    path: String,
    ty: &'a Type,
    bits: Range<u64>,
    bitfield: bool,
    in_union: bool,
    reserved: bool,
}

struct Judge<'g, 'a> {
    graph: &'g mut Graph<'a>,
    old: &'g [Leaf<'a>],
    new: &'g [Leaf<'a>],
    old_bits: u64,
    same_size: bool,
    outcome: Outcome,
    /// Whether a field changed in a way that no embedded type explains.
    has_own_change: bool,
}

pub fn compare<'a>(graph: &mut Graph<'a>, old: &'a Record, new: &'a Record) -> Outcome {
    let target = graph.target;
    let only = |rule| Outcome { rules: vec![rule], ..Outcome::default() };
    let (old_layout, new_layout) = match (&old.layout, &new.layout) {
        (Some(old), Some(new)) => (*old.on(target), *new.on(target)),
        (Some(_), None) => return only(Rule::TypeRespelled),
        (None, Some(_)) => return only(Rule::TypeAdded),
        (None, None) => return Outcome::default(),
    };
    // A record that has a name on one side stays whole on the other.
    let old_opened = leaves(&graph.old.index, old, target, &[]);
    let new = leaves(&graph.new.index, new, target, &old_opened);
    let old = leaves(&graph.old.index, old, target, &new);

    let mut judge = Judge {
        graph,
        old: &old,
        new: &new,
        old_bits: old_layout.size.saturating_mul(8),
        same_size: old_layout.size == new_layout.size,
        outcome: Outcome::default(),
        has_own_change: false,
    };
    judge.fields();
    if old_layout.size != new_layout.size {
        judge.rule(Rule::SizeChanged, Shape::Extended);
    }
    // A pointer that takes over reserved `char`s raises the alignment, but no target faults on that.
    let is_side_effect =
        judge.same_size && new_layout.align <= WORD && judge.outcome.rules.contains(&Rule::ReservedUsed);
    if old_layout.align != new_layout.align && !is_side_effect {
        judge.rule(Rule::AlignmentChanged, Shape::Extended);
    }
    let breaks = judge.outcome.rules.iter().any(|rule| *rule <= Rule::PaddingUsed);
    if breaks && judge.outcome.cause.is_some() && !judge.has_own_change {
        judge.outcome.rules.push(Rule::EmbeddedChanged);
    }
    judge.outcome
}

impl<'a> Judge<'_, 'a> {
    fn fields(&mut self) {
        let (old, new) = (self.old, self.new);
        let mut unmatched: FxHashMap<&str, &Leaf<'a>> = old.iter().map(|leaf| (&*leaf.path, leaf)).collect();
        let namesakes: Vec<_> = new.iter().map(|leaf| unmatched.remove(&*leaf.path)).collect();
        let mut gone: Vec<&Leaf<'a>> =
            old.iter().filter(|leaf| unmatched.contains_key(&*leaf.path)).collect();
        for (leaf, namesake) in new.iter().zip(namesakes) {
            let before = namesake.or_else(|| self.take_renamed(leaf, &mut gone));
            let change = match before {
                Some(before) if !leaf.reserved || !before.reserved => self.kept(before, leaf),
                Some(before) if before.bits == leaf.bits && before.ty == leaf.ty => Change::Same,
                _ if leaf.reserved => self.reserved(),
                _ => self.added(leaf),
            };
            self.outcome.fields.push(FieldChange { change, old: before.map(place), new: Some(place(leaf)) });
        }
        for leaf in gone {
            let change = if leaf.reserved { self.reserved() } else { self.removed(leaf) };
            self.outcome.fields.push(FieldChange { change, old: Some(place(leaf)), new: None });
        }
    }

    fn take_renamed<'l>(&mut self, leaf: &Leaf<'a>, gone: &mut Vec<&'l Leaf<'a>>) -> Option<&'l Leaf<'a>> {
        let position = gone.iter().position(|old| {
            !old.reserved
                && !leaf.reserved
                && old.bits == leaf.bits
                && self.graph.relate(old.ty, leaf.ty, Usage::Embedded, &mut Vec::new()) != Likeness::Different
        })?;
        Some(gone.remove(position))
    }

    fn kept(&mut self, old: &Leaf<'a>, new: &Leaf<'a>) -> Change {
        let mut links = Vec::new();
        let (likeness, longer) = match (old.ty, new.ty) {
            (Type::Array { of: old, len: old_len }, Type::Array { of: new, len }) if len > old_len => {
                (self.graph.relate(old, new, Usage::Element, &mut links), true)
            }
            _ => (self.graph.relate(old.ty, new.ty, Usage::Embedded, &mut links), false),
        };
        let grown = old.bits.end..new.bits.end;
        let has_room = self.same_size
            && old.bits.start == new.bits.start
            && (old.in_union || overlapping(self.old, &grown).any(|leaf| leaf.reserved));
        for link in &links {
            match self.graph.shape_as(*link) {
                Shape::Intact => {}
                Shape::Extended if has_room => self.outcome.holds.push(link.node),
                shape => {
                    self.outcome.shape = self.outcome.shape.max(shape);
                    self.outcome.cause.get_or_insert(link.node);
                }
            }
        }
        self.outcome.links.append(&mut links);

        let resized = old.bits.end - old.bits.start != new.bits.end - new.bits.start;
        let mut change = if resized { Change::Resized } else { Change::Same };
        if longer {
            self.has_own_change = true;
            if has_room {
                self.rule(Rule::ReservedUsed, Shape::Intact);
            } else if self.same_size {
                self.rule(Rule::PaddingUsed, Shape::Extended);
            }
        }
        if old.in_union != new.in_union {
            self.rule(Rule::FieldRegrouped, Shape::Intact);
            change = Change::Regrouped;
        }
        if likeness == Likeness::Respelled {
            self.rule(Rule::FieldRespelled, Shape::Intact);
            change = Change::Retyped;
        }
        if old.path != new.path {
            self.rule(Rule::FieldRenamed, Shape::Intact);
            change = Change::Renamed;
        }
        if old.bits.start != new.bits.start {
            self.rule(Rule::FieldMoved, Shape::Broken);
            change = Change::Moved;
        }
        if likeness == Likeness::Different || resized && (old.bitfield || new.bitfield) {
            self.has_own_change = true;
            self.rule(Rule::FieldRetyped, Shape::Broken);
            change = Change::Retyped;
        }
        change
    }

    fn added(&mut self, leaf: &Leaf<'a>) -> Change {
        let covers = |reserved| overlapping(self.old, &leaf.bits).any(|old| old.reserved == reserved);
        match (covers(false), covers(true)) {
            (true, _) if leaf.in_union => self.rule(Rule::UnionExtended, Shape::Intact),
            (false, true) => self.rule(Rule::ReservedUsed, Shape::Intact),
            // A flexible array takes no room.
            _ if leaf.bits.is_empty() => self.rule(Rule::ReservedUsed, Shape::Intact),
            (false, false) if leaf.bits.end <= self.old_bits => {
                self.has_own_change = true;
                self.rule(Rule::PaddingUsed, Shape::Extended);
            }
            // The field that it displaces, or the new size, gives the verdict.
            _ => {
                self.has_own_change = true;
                self.rule(Rule::UnionExtended, Shape::Intact);
            }
        }
        Change::Added
    }

    fn removed(&mut self, leaf: &Leaf<'a>) -> Change {
        let mut successors = overlapping(self.new, &leaf.bits).peekable();
        let retired = successors.peek().is_some()
            && successors.all(|new| new.reserved || leaf.in_union && new.in_union);
        if retired {
            self.rule(Rule::FieldRetired, Shape::Intact);
        } else {
            self.has_own_change = true;
            self.rule(Rule::FieldRemoved, Shape::Broken);
        }
        Change::Removed
    }

    fn reserved(&mut self) -> Change {
        self.rule(Rule::ReservedUsed, Shape::Intact);
        Change::Reserved
    }

    fn rule(&mut self, rule: Rule, shape: Shape) {
        if !self.outcome.rules.contains(&rule) {
            self.outcome.rules.push(rule);
        }
        self.outcome.shape = self.outcome.shape.max(shape);
    }
}

fn overlapping<'l, 'a>(leaves: &'l [Leaf<'a>], bits: &'l Range<u64>) -> impl Iterator<Item = &'l Leaf<'a>> {
    leaves.iter().filter(|leaf| leaf.bits.start < bits.end && bits.start < leaf.bits.end)
}

fn leaves<'a>(index: &Index<'a>, record: &'a Record, target: Target, whole: &[Leaf<'_>]) -> Vec<Leaf<'a>> {
    let members = |record, parent: Option<&Leaf<'a>>| -> Vec<Leaf<'a>> {
        let members = index.members(record, target).into_iter().rev();
        members
            .map(|member| {
                let ty = &member.field.ty;
                let start = parent.map_or(0, |parent| parent.bits.start) + member.bit_offset;
                let type_bits = index.layout(ty, target).map_or(0, |layout| layout.size.saturating_mul(8));
                let width = member.field.bit_width.map_or(type_bits, u64::from);
                Leaf {
                    path: match parent {
                        Some(parent) => format!("{}.{}", parent.path, member.name),
                        None => member.name.to_owned(),
                    },
                    ty,
                    bits: start..start.saturating_add(width),
                    bitfield: member.field.bit_width.is_some(),
                    in_union: member.in_union || parent.is_some_and(|parent| parent.in_union),
                    reserved: naming::is_reserved(member.name, ty)
                        || parent.is_some_and(|parent| parent.reserved),
                }
            })
            .collect()
    };
    let (mut leaves, mut pending) = (Vec::new(), members(record, None));
    while let Some(leaf) = pending.pop() {
        match index.record(leaf.ty) {
            Some(inner) if inner.spelling.is_none() && !whole.iter().any(|other| other.path == leaf.path) => {
                pending.extend(members(inner, Some(&leaf)));
            }
            _ => leaves.push(leaf),
        }
    }
    leaves
}

fn place(leaf: &Leaf<'_>) -> Place {
    let Range { start, end } = leaf.bits;
    Place {
        name: leaf.path.clone(),
        ty: leaf.ty.to_string(),
        offset: start / 8,
        size: end.div_ceil(8) - start / 8,
        bits: leaf.bitfield.then_some(Bits { offset: start, width: end - start }),
        reserved: leaf.reserved,
        in_union: leaf.in_union,
    }
}
