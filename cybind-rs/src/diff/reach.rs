//! Follows a changed type up to the parents that hold it and the functions that pass it.

use rustc_hash::FxHashSet;

use super::graph::{Graph, NodeId, Shape, Usage};

/// The graph's links, reversed.
pub struct Users<'g, 'a> {
    graph: &'g Graph<'a>,
    parents: Vec<Vec<(NodeId, Usage)>>,
    /// By position in the graph's calls.
    calls: Vec<Vec<(usize, Usage)>>,
}

#[derive(Default)]
pub struct Reach {
    pub functions: Vec<String>,
    /// Whether any of them binds the same symbol on both sides.
    pub same_symbol: bool,
    /// Whether a pointer on the way lets the library write.
    pub writable: bool,
}

impl<'g, 'a> Users<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>) -> Self {
        let (mut parents, mut calls) =
            (vec![Vec::new(); graph.nodes.len()], vec![Vec::new(); graph.nodes.len()]);
        for (id, node) in graph.nodes.iter().enumerate() {
            node.outcome.links.iter().for_each(|link| parents[link.node].push((id, link.usage)));
        }
        for (position, call) in graph.calls.iter().enumerate() {
            call.links.iter().for_each(|link| calls[link.node].push((position, link.usage)));
        }
        Self { graph, parents, calls }
    }

    pub fn reach(&self, id: NodeId) -> Reach {
        let (mut reach, mut seen, mut pending) = (Reach::default(), FxHashSet::default(), vec![id]);
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            let mut usages = self.parents[id].iter().chain(&self.calls[id]).map(|(_, usage)| *usage);
            reach.writable |= usages.any(|usage| usage == Usage::Passed { writable: true });
            pending.extend(self.parents[id].iter().map(|(parent, _)| *parent));
            for call in self.calls[id].iter().map(|(position, _)| &self.graph.calls[*position]) {
                reach.functions.push(call.name.to_owned());
                reach.same_symbol |= call.same_symbol;
            }
        }
        reach.functions.sort_unstable();
        reach.functions.dedup();
        reach
    }

    /// The parents that have room for an extended type. `None` unless every use of it is inside one.
    pub fn holders(&self, id: NodeId) -> Option<Vec<NodeId>> {
        let outcome = |id: NodeId| &self.graph.nodes[id].outcome;
        if outcome(id).shape != Shape::Extended || !self.calls[id].is_empty() || self.parents[id].is_empty() {
            return None;
        }
        let mut holders = Vec::new();
        for &(parent, usage) in &self.parents[id] {
            match usage {
                Usage::Embedded
                    if outcome(parent).holds.contains(&id) && outcome(parent).cause != Some(id) =>
                {
                    holders.push(parent);
                }
                Usage::Embedded => holders.extend(self.holders(parent)?),
                Usage::Element | Usage::Passed { .. } => return None,
            }
        }
        Some(holders)
    }
}
