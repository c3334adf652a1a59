//! The verdict on each pair of types.

use super::graph::{Damage, Graph, Node, NodeId};
use super::users::{Reach, Users};
use super::{Rule, Severity};

pub struct Verdict<'g, 'a> {
    pub rule: Rule,
    pub node: &'g Node<'a>,
    pub reach: Reach,
    /// The parents that have room for the change.
    pub holders: Vec<&'g Node<'a>>,
    /// The chain of embedded types, down to the first that changed by itself.
    pub causes: Vec<&'g Node<'a>>,
    /// Whether the name has passed to another struct, while the old struct is still declared.
    pub is_succession: bool,
    /// Whether the new library can do with the old alignment.
    pub old_alignment_serves: bool,
}

pub fn verdicts<'g, 'a>(users: &Users<'g, 'a>) -> impl Iterator<Item = Verdict<'g, 'a>> {
    let superseded = users.graph.superseded.iter().map(|&id| Verdict {
        rule: Rule::RecordSuperseded,
        node: &users.graph.nodes[id],
        reach: Reach::default(),
        holders: Vec::new(),
        causes: Vec::new(),
        is_succession: true,
        old_alignment_serves: false,
    });
    (0..users.graph.nodes.len()).filter_map(|id| verdict(users, id)).chain(superseded)
}

fn verdict<'g, 'a>(users: &Users<'g, 'a>, id: NodeId) -> Option<Verdict<'g, 'a>> {
    let graph = users.graph;
    let node = &graph.nodes[id];
    let mut rule = *node.difference.rules.iter().min()?;
    if node.old.foreign && node.new.foreign || !graph.is_one_type(node.old, node.new) {
        return None;
    }
    let (reach, holders) = (users.reach(id), users.holders(id));
    let is_succession = Node::is_succession(graph.new, node.old, node.new);
    if let Some(holders) = &holders {
        let growth = if holders.is_empty() { Rule::GrowthSized } else { Rule::GrowthHeld };
        let others = node.difference.rules.iter().filter(|rule| rule.severity() != Severity::Breaking);
        rule = others.fold(growth, |worst, rule| worst.min(*rule));
    } else if rule.severity() == Severity::Breaking && is_succession {
        if !reach.same_symbol {
            rule = Rule::TypeSuperseded;
        } else if node.starts_with_version() && !users.is_passed_by_value(id) {
            rule = Rule::StructVersioned;
        }
    }
    Some(Verdict {
        rule,
        node,
        reach,
        holders: holders.into_iter().flatten().map(|id| &graph.nodes[id]).collect(),
        causes: if rule == Rule::EmbeddedChanged { causes(graph, node) } else { Vec::new() },
        is_succession,
        old_alignment_serves: node.difference.damage == Damage::Realigned,
    })
}

fn causes<'g, 'a>(graph: &'g Graph<'a>, node: &Node<'a>) -> Vec<&'g Node<'a>> {
    let (mut chain, mut next) = (Vec::new(), node.difference.cause);
    while let Some(cause) = next.map(|id| &graph.nodes[id]) {
        chain.push(cause);
        let rules = &cause.difference.rules;
        let passes_on = rules.contains(&Rule::EmbeddedChanged)
            || rules.iter().all(|rule| rule.severity() != Severity::Breaking);
        next = cause.difference.cause.filter(|_| passes_on);
    }
    chain
}
