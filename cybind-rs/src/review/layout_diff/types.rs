//! Turns the verdict on a pair of types into a finding.

use std::ops::Range;

use super::{Bits, Compared, FieldChange, Finding, Holder, Place, Rule, Sides, wording};
use crate::compat::layout::types::Verdict;
use crate::compat::layout::{FieldMatch, Leaf, Node, is_unnamed};
use crate::model::{Index, Item, Kind, Layout, Target, Type};

pub fn finding<'a>(sides: Compared<'a>, target: Target, verdict: Verdict<'_, 'a>) -> Finding {
    let node = verdict.node;
    let holder = |holder: &&Node<'a>| Holder {
        item: name(sides, holder),
        size: layout(sides, holder, target).map_or(0, |layout| layout.new.size),
    };
    let mut finding = Finding::new(verdict.rule, &name(sides, node), "");
    finding.functions = verdict.reach.functions;
    finding.held_by = verdict.holders.iter().map(holder).collect();
    // An anonymous union goes by the name of its parent, which is the larger of the two.
    finding.held_by.sort_by(|one, other| one.item.cmp(&other.item).then(other.size.cmp(&one.size)));
    finding.held_by.dedup_by(|next, kept| next.item == kept.item);
    finding.layout = layout(sides, node, target);
    finding.fields = node.fields().iter().map(field_change).collect();
    finding.caused_by = verdict.causes.iter().map(|cause| name(sides, cause)).collect();
    if !matches!((&node.old.kind, &node.new.kind), (Kind::Record(_), Kind::Record(_))) {
        finding.declaration =
            Some(Sides { old: wording::definition(node.old), new: wording::definition(node.new) });
    }
    let successor = sides.new.names(node.new).find(|name| *name != finding.item).unwrap_or(&finding.item);
    finding.summary = wording::type_summary(&finding, verdict.is_succession.then_some(successor));
    if verdict.rule == Rule::AlignmentChanged && verdict.old_alignment_serves && is_raised(&finding) {
        return finding.with_effects(
            "is not affected: the library needs no more than the old alignment",
            wording::UNAFFECTED,
        );
    }
    if verdict.rule == Rule::RecordSuperseded {
        let misread =
            |given: &str, taken: &str| format!("takes the `{given}` that it is handed for `{taken}`");
        let effects = (misread(successor, &finding.item), misread(&finding.item, successor));
        return finding.with_effects(effects.0, effects.1);
    }
    finding.effects =
        finding.is_breaking().then(|| wording::type_effects(&finding, verdict.reach.is_written));
    finding
}

fn is_raised(finding: &Finding) -> bool {
    finding.layout.is_some_and(|layout| layout.old.align < layout.new.align)
}

/// The best name that means the node's old type on the old side, and its new type on the new.
fn name<'a>(sides: Compared<'a>, node: &Node<'a>) -> String {
    let is_shared = |name: &&str| !is_unnamed(node.old) && sides.new.names(node.new).any(|new| new == *name);
    sides.old.names(node.old).find(is_shared).map_or_else(|| sides.old.user_name(node.old), str::to_owned)
}

fn layout(sides: Compared<'_>, node: &Node<'_>, target: Target) -> Option<Sides<Layout>> {
    let of = |index: &Index<'_>, item: &Item| index.layout(&Type::Named(item.name.clone()), target);
    Some(Sides { old: of(&sides.old.index, node.old)?, new: of(&sides.new.index, node.new)? })
}

fn field_change(field: &FieldMatch<'_>) -> FieldChange {
    let [old, new] = [&field.old, &field.new].map(|leaf| leaf.as_ref().map(place));
    FieldChange { change: field.change, old, new }
}

fn place(leaf: &Leaf<'_>) -> Place {
    let Range { start, end } = leaf.bits;
    Place {
        name: leaf.path.clone(),
        ty: leaf.ty().declare_with_lens(""),
        offset: start / 8,
        size: end.div_ceil(8) - start / 8,
        bits: leaf.is_bitfield().then_some(Bits { offset: start, width: end - start }),
        reserved: leaf.reserved,
        in_union: leaf.in_union(),
    }
}
