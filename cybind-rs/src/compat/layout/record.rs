//! Compares two structs or unions, field by field.
//!
//! The call table compares in the order caller, library, and the layout diff in the order of time. So a change and its
//! undoing must do the same damage, though they go by different rules.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Rule;
use super::graph::{Damage, Difference, Graph, Link, Usage};
use super::leaves::{Leaf, leaves, overlapping};
use super::relate::Likeness;
use crate::model::{Item, Layout, Record, Type, naming};
use crate::spec::StructSpec;

/// No target faults on a value that is aligned to less than this.
const WORD: u64 = 8;

/// A field in either record or both.
#[derive(Debug, Clone)]
pub struct FieldMatch<'a> {
    pub change: Change,
    pub old: Option<Leaf<'a>>,
    pub new: Option<Leaf<'a>>,
    /// Whether the old field holds data that the new record knows nothing of.
    pub(super) is_lost: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Same,
    Added,
    Removed,
    Moved,
    Resized,
    Retyped,
    Renamed,
    Regrouped,
    Reserved,
}

struct Judge<'g, 'a> {
    graph: &'g mut Graph<'a>,
    old: &'g [Leaf<'a>],
    new: &'g [Leaf<'a>],
    old_layout: Layout,
    new_layout: Layout,
    /// Where the fields of the shorter record end, in bits.
    shared_end: u64,
    difference: Difference<'a>,
    /// Whether a field changed in a way that no embedded type explains.
    has_own_change: bool,
    /// Whether bytes before `shared_end` are put to another use.
    has_inner_change: bool,
    /// Whether reserved space is used or given up, here or in an embedded type.
    trades_reserve: bool,
}

pub(super) fn compare<'a>(
    graph: &mut Graph<'a>,
    old: (&'a Item, &'a Record),
    new: (&'a Item, &'a Record),
) -> Difference<'a> {
    let target = graph.target;
    let only = |rule| Difference { rules: vec![rule], ..Difference::default() };
    let (old_layout, new_layout) = match (&old.1.layout, &new.1.layout) {
        (Some(old), Some(new)) => (*old.on(target), *new.on(target)),
        (Some(_), None) => return only(Rule::TypeRespelled),
        (None, Some(_)) => return only(Rule::TypeAdded),
        (None, None) => return Difference::default(),
    };
    let entry = graph.spec_entry(new.0);
    // A record that has a name on one side stays whole on the other.
    let old_opened = leaves(graph.old, old, target, &[]);
    let new = leaves(graph.new, new, target, &old_opened);
    let old = leaves(graph.old, old, target, &new);
    let end = |leaves: &[Leaf<'_>]| leaves.iter().map(|leaf| leaf.bits.end).max().unwrap_or(0);

    let mut judge = Judge {
        graph,
        old: &old,
        new: &new,
        old_layout,
        new_layout,
        shared_end: end(&old).min(end(&new)),
        difference: Difference::default(),
        has_own_change: false,
        has_inner_change: false,
        trades_reserve: false,
    };
    judge.fields();
    judge.layout(entry);
    let breaks = judge.difference.rules.iter().any(|rule| *rule <= Rule::PaddingUsed);
    if breaks && judge.difference.cause.is_some() && !judge.has_own_change {
        judge.difference.rules.push(Rule::EmbeddedChanged);
    }
    judge.difference
}

impl<'a> Judge<'_, 'a> {
    fn same_size(&self) -> bool {
        self.old_layout.size == self.new_layout.size
    }

    fn layout(&mut self, entry: Option<&StructSpec>) {
        let (old, new) = (self.old_layout.align, self.new_layout.align);
        if !self.same_size() {
            self.rule(Rule::SizeChanged, Damage::Resized);
        }
        let needed =
            entry.and_then(|entry| entry.needs_alignment).map_or(new, |needed| new.min(needed.get()));
        if old != new {
            // As when a pointer takes over reserved `char`s.
            if self.same_size() && old.max(new) <= WORD && self.trades_reserve {
                self.difference.realigned_by_reserve = true;
            } else {
                self.rule(
                    Rule::AlignmentChanged,
                    if needed <= old { Damage::Realigned } else { Damage::Resized },
                );
            }
        }
        let is_size_field = |leaf: &Leaf<'_>| match entry.and_then(|entry| entry.size_field.as_ref()) {
            Some(field) => leaf.path == *field.get_ref(),
            None => leaf.bits.start == 0 && naming::sounds_like_own_size(&leaf.path),
        };
        let is_size_known = entry.is_some_and(|entry| entry.size_argument)
            || self.old.iter().any(is_size_field) && self.new.iter().any(is_size_field);
        self.difference.tells_size = self.difference.damage == Damage::Resized
            && !self.has_inner_change
            && needed <= old.max(WORD)
            && is_size_known;
    }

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
                Some(before) if before.bits == leaf.bits && before.ty() == leaf.ty() => Change::Same,
                _ if leaf.reserved => self.reserved(),
                _ => self.added(leaf),
            };
            let (old, new) = (before.cloned(), Some(leaf.clone()));
            self.difference.fields.push(FieldMatch { change, old, new, is_lost: false });
        }
        for leaf in gone {
            // A member of a union is used only by those who select it.
            let is_lost = !(leaf.reserved || leaf.in_union() && self.overlays_kept_field(leaf));
            let change = if leaf.reserved { self.reserved() } else { self.removed(leaf, is_lost) };
            self.difference.loses_data |= is_lost;
            self.difference.fields.push(FieldMatch { change, old: Some(leaf.clone()), new: None, is_lost });
        }
    }

    fn overlays_kept_field(&self, leaf: &Leaf<'a>) -> bool {
        let kept = self.difference.fields.iter().filter(|field| field.new.is_some());
        kept.filter_map(|field| field.old.as_ref())
            .any(|old| !old.reserved && old.bits.start < leaf.bits.end && leaf.bits.start < old.bits.end)
    }

    fn take_renamed<'l>(&mut self, leaf: &Leaf<'a>, gone: &mut Vec<&'l Leaf<'a>>) -> Option<&'l Leaf<'a>> {
        let position = gone.iter().position(|old| {
            !old.reserved
                && !leaf.reserved
                && old.bits == leaf.bits
                && self.relate(old, leaf, &mut Vec::new()) != Likeness::Different
        })?;
        Some(gone.remove(position))
    }

    /// A bitfield's type counts only for whether its top bit is a sign.
    fn relate(&mut self, old: &Leaf<'a>, new: &Leaf<'a>, links: &mut Vec<Link>) -> Likeness {
        let likeness = self.graph.relate(old.ty(), new.ty(), Usage::Embedded, links);
        let Graph { old: old_index, new: new_index, target, .. } = *self.graph;
        match (old.is_bitfield(), new.is_bitfield()) {
            (false, false) => likeness,
            _ if old.width() != new.width() => Likeness::Different,
            (true, true) if old.is_signed(old_index, target) != new.is_signed(new_index, target) => {
                Likeness::Different
            }
            (true, true) => likeness.min(Likeness::Respelled),
            _ => likeness,
        }
    }

    /// Whether the record, where the field is the smaller, has spare bytes for the larger.
    fn has_room(&self, old: &Leaf<'a>, new: &Leaf<'a>) -> bool {
        let fits = |leaves: &[Leaf<'a>], small: &Leaf<'a>, large: &Leaf<'a>| {
            let extra = small.bits.end..large.bits.end;
            small.bits.end <= large.bits.end
                && (small.in_union() || overlapping(leaves, &extra).any(|it| it.reserved))
        };
        self.same_size()
            && old.bits.start == new.bits.start
            && (fits(self.old, old, new) || fits(self.new, new, old))
    }

    fn kept(&mut self, old: &Leaf<'a>, new: &Leaf<'a>) -> Change {
        let mut links = Vec::new();
        let (likeness, lengths) = match (self.graph.old.resolve(old.ty()), self.graph.new.resolve(new.ty())) {
            (Type::Array { of: old, len: old_len }, Type::Array { of: new, len }) if len != old_len => {
                (self.graph.relate(old, new, Usage::Element, &mut links), Some((old_len, len)))
            }
            _ => (self.relate(old, new, &mut links), None),
        };
        let has_room = self.has_room(old, new);
        for link in &links {
            match self.graph.damage_to_parent(*link) {
                Damage::None => {
                    self.trades_reserve |= self.graph.nodes[link.node].difference.realigned_by_reserve
                }
                Damage::Realigned | Damage::Resized if has_room => {
                    self.trades_reserve = true;
                    self.difference.holds.push(link.node);
                }
                damage => {
                    self.note_place(old.bits.end.max(new.bits.end));
                    self.difference.damage = self.difference.damage.max(damage);
                    self.difference.cause.get_or_insert(link.node);
                }
            }
        }
        self.difference.links.append(&mut links);

        let mut change = if old.width() == new.width() { Change::Same } else { Change::Resized };
        if old.in_union() != new.in_union() {
            self.rule(Rule::FieldRegrouped, Damage::None);
            change = Change::Regrouped;
        }
        if likeness == Likeness::Respelled {
            self.rule(Rule::FieldRespelled, Damage::None);
            change = Change::Retyped;
        }
        if old.path != new.path {
            self.rule(Rule::FieldRenamed, Damage::None);
            change = Change::Renamed;
        }
        if old.bits.start != new.bits.start {
            self.rule(Rule::FieldMoved, Damage::Scrambled);
            change = Change::Moved;
        }
        if let Some((old_len, len)) = lengths {
            self.has_own_change = true;
            self.trades_reserve |= has_room;
            let damage = if has_room { Damage::None } else { Damage::Resized };
            if !has_room {
                self.note_place(old.bits.end.max(new.bits.end));
            }
            if len < old_len {
                self.difference.loses_data = true;
                self.rule(Rule::FieldRetyped, damage);
                change = Change::Retyped;
            } else if self.same_size() {
                self.rule(if has_room { Rule::ReservedUsed } else { Rule::PaddingUsed }, damage);
            }
        }
        if likeness == Likeness::Different {
            self.has_own_change = true;
            self.rule(Rule::FieldRetyped, Damage::Scrambled);
            change = Change::Retyped;
        }
        change
    }

    fn added(&mut self, leaf: &Leaf<'a>) -> Change {
        let covers = |reserved| overlapping(self.old, &leaf.bits).any(|old| old.reserved == reserved);
        match (covers(false), covers(true)) {
            (true, _) if leaf.in_union() => self.rule(Rule::UnionExtended, Damage::None),
            (false, true) => {
                self.trades_reserve = true;
                self.rule(Rule::ReservedUsed, Damage::None);
            }
            // A flexible array takes no room.
            _ if leaf.bits.is_empty() => self.rule(Rule::ReservedUsed, Damage::None),
            (false, false) if leaf.bits.end <= self.old_layout.size.saturating_mul(8) => {
                self.has_own_change = true;
                self.note_place(leaf.bits.end);
                self.rule(Rule::PaddingUsed, Damage::Resized);
            }
            // The field that it displaces, or the new size, gives the verdict.
            _ => {
                self.has_own_change = true;
                self.rule(Rule::UnionExtended, Damage::None);
            }
        }
        Change::Added
    }

    fn removed(&mut self, leaf: &Leaf<'a>, is_lost: bool) -> Change {
        let successors = || overlapping(self.new, &leaf.bits);
        let is_retired =
            successors().all(|new| new.reserved || leaf.in_union() && (new.in_union() || !is_lost));
        let (rule, damage) = match (successors().next(), is_retired) {
            (Some(_), true) => (Rule::FieldRetired, Damage::None),
            _ if leaf.bits.is_empty() => (Rule::FieldRemoved, Damage::None),
            (Some(_), false) => (Rule::FieldRemoved, Damage::Scrambled),
            (None, _) => (Rule::FieldRemoved, Damage::Resized),
        };
        self.trades_reserve |= successors().any(|new| new.reserved);
        if rule == Rule::FieldRemoved {
            self.has_own_change = true;
            self.note_place(leaf.bits.end);
        }
        self.rule(rule, damage);
        Change::Removed
    }

    fn reserved(&mut self) -> Change {
        self.trades_reserve = true;
        self.rule(Rule::ReservedUsed, Damage::None);
        Change::Reserved
    }

    /// Notes a change to a field that ends at the bit `end`.
    fn note_place(&mut self, end: u64) {
        self.has_inner_change |= end <= self.shared_end;
    }

    fn rule(&mut self, rule: Rule, damage: Damage) {
        if !self.difference.rules.contains(&rule) {
            self.difference.rules.push(rule);
        }
        self.difference.damage = self.difference.damage.max(damage);
    }
}

impl Change {
    pub fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Moved => "moved",
            Self::Resized => "resized",
            Self::Retyped => "retyped",
            Self::Renamed => "renamed",
            Self::Regrouped => "regrouped",
            Self::Reserved => "reserved",
        }
    }
}
