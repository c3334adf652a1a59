//! The verdict on each pair of types.

use super::graph::{Graph, Node, NodeId};
use super::reach::Users;
use super::side::{Side, is_unnamed};
use super::{Finding, Holder, Rule, Severity, Sides, wording};
use crate::model::{Item, Kind, Layout, Type};

pub fn findings(graph: &Graph<'_>, users: &Users<'_, '_>) -> Vec<Finding> {
    (0..graph.nodes.len()).filter_map(|id| finding(graph, users, id)).collect()
}

fn finding(graph: &Graph<'_>, users: &Users<'_, '_>, id: NodeId) -> Option<Finding> {
    let node = &graph.nodes[id];
    let mut rule = *node.outcome.rules.iter().min()?;
    if node.old.foreign && node.new.foreign || !graph.is_one_type(node.old, node.new) {
        return None;
    }
    let reach = users.reach(id);
    let mut held_by = Vec::new();
    if let Some(holders) = users.holders(id) {
        let others = node.outcome.rules.iter().filter(|rule| rule.severity() != Severity::Breaking);
        rule = others.fold(Rule::GrowthHeld, |worst, rule| worst.min(*rule));
        held_by.extend(holders.into_iter().map(|id| &graph.nodes[id]).map(|holder| Holder {
            item: name(graph, holder),
            size: layout(graph, holder).map_or(0, |layout| layout.new.size),
        }));
        // An anonymous union goes by the name of its parent, which is the larger of the two.
        held_by.sort_by(|one: &Holder, other| one.item.cmp(&other.item).then(other.size.cmp(&one.size)));
        held_by.dedup_by(|next, kept| next.item == kept.item);
    } else if rule.severity() == Severity::Breaking && is_succession(graph, node) {
        if !reach.same_symbol {
            rule = Rule::TypeSuperseded;
        } else if starts_with_version(node.old) && starts_with_version(node.new) {
            rule = Rule::StructVersioned;
        }
    }

    let mut finding = Finding::new(rule, &name(graph, node), "");
    finding.functions = reach.functions;
    finding.held_by = held_by;
    finding.layout = layout(graph, node);
    finding.fields.clone_from(&node.outcome.fields);
    if rule == Rule::EmbeddedChanged {
        finding.caused_by = causes(graph, node);
    }
    if !matches!((&node.old.kind, &node.new.kind), (Kind::Record(_), Kind::Record(_))) {
        finding.declaration =
            Some(Sides { old: wording::definition(node.old), new: wording::definition(node.new) });
    }
    let successor = is_succession(graph, node).then(|| versioned_name(graph.new, node.new, &finding.item));
    finding.summary = wording::type_summary(&finding, successor.as_deref());
    finding.effects = finding.is_breaking().then(|| wording::type_effects(&finding, reach.writable));
    Some(finding)
}

/// The chain of embedded types, down to the first that changed by itself.
fn causes(graph: &Graph<'_>, node: &Node<'_>) -> Vec<String> {
    let (mut chain, mut next) = (Vec::new(), node.outcome.cause);
    while let Some(cause) = next.map(|id| &graph.nodes[id]) {
        chain.push(name(graph, cause));
        let rules = &cause.outcome.rules;
        let passes_on = rules.contains(&Rule::EmbeddedChanged)
            || rules.iter().all(|rule| rule.severity() != Severity::Breaking);
        next = cause.outcome.cause.filter(|_| passes_on);
    }
    chain
}

fn name<'a>(graph: &Graph<'a>, node: &Node<'a>) -> String {
    graph.shared_name(node.old, node.new).map_or_else(|| graph.old.user_name(node.old), str::to_owned)
}

fn versioned_name<'a>(side: &Side<'a>, definition: &'a Item, plain: &str) -> String {
    side.names(definition).find(|name| *name != plain).unwrap_or(plain).to_owned()
}

/// Whether a name has passed to another struct while the old struct is still declared.
fn is_succession(graph: &Graph<'_>, node: &Node<'_>) -> bool {
    let survivor = graph.new.index.definition_named(&node.old.name);
    matches!(node.old.kind, Kind::Record(_))
        && !is_unnamed(node.old)
        && survivor.is_some_and(|survivor| survivor.name != node.new.name)
}

fn starts_with_version(item: &Item) -> bool {
    let Kind::Record(record) = &item.kind else { return false };
    let first = record.fields.first().and_then(|field| field.name.as_deref());
    first.is_some_and(|name| name.eq_ignore_ascii_case("version"))
}

fn layout(graph: &Graph<'_>, node: &Node<'_>) -> Option<Sides<Layout>> {
    let of = |side: &Side<'_>, item: &Item| side.index.layout(&Type::Named(item.name.clone()), graph.target);
    Some(Sides { old: of(graph.old, node.old)?, new: of(graph.new, node.new)? })
}
