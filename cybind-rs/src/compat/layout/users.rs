//! Follows a changed type up to the parents that hold it and the functions that pass it.

use rustc_hash::FxHashSet;

use super::graph::{Damage, Graph, Link, NodeId, Usage};

/// A finished graph's links, reversed.
pub struct Users<'g, 'a> {
    pub graph: &'g Graph<'a>,
    parents: Vec<Vec<(NodeId, Link)>>,
    /// By position in the graph's calls.
    calls: Vec<Vec<(usize, Link)>>,
}

/// The functions that a type is passed to.
#[derive(Default)]
pub struct Reach {
    pub functions: Vec<String>,
    /// Whether any of them binds the same symbol on both sides.
    pub(super) same_symbol: bool,
    /// Whether any of them may write a caller's value of the type.
    pub is_written: bool,
}

impl<'g, 'a> Users<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>) -> Self {
        let (mut parents, mut calls) =
            (vec![Vec::new(); graph.nodes.len()], vec![Vec::new(); graph.nodes.len()]);
        for (id, node) in graph.nodes.iter().enumerate() {
            node.difference.links.iter().for_each(|link| parents[link.node].push((id, *link)));
        }
        for (position, call) in graph.calls.iter().enumerate() {
            call.links.iter().for_each(|link| calls[link.node].push((position, *link)));
        }
        Self { graph, parents, calls }
    }

    pub(super) fn reach(&self, id: NodeId) -> Reach {
        // The pointer nearest to the type says whether it is written. Until there is one, it is `None`.
        let through = |written: Option<bool>, link: &Link| match link.usage {
            _ if !link.may_be_output => Some(false),
            Usage::Pointed { writable } => written.or(Some(writable)),
            _ => written,
        };
        let (mut reach, mut seen, mut pending) = (Reach::default(), FxHashSet::default(), vec![(id, None)]);
        while let Some((id, written)) = pending.pop() {
            if !seen.insert((id, written)) {
                continue;
            }
            pending.extend(self.parents[id].iter().map(|(parent, link)| (*parent, through(written, link))));
            for (position, link) in &self.calls[id] {
                let call = &self.graph.calls[*position];
                reach.functions.push(call.name.to_owned());
                reach.same_symbol |= call.same_symbol;
                reach.is_written |= through(written, link) == Some(true);
            }
        }
        reach.functions.sort_unstable();
        reach.functions.dedup();
        reach
    }

    pub(super) fn is_passed_by_value(&self, id: NodeId) -> bool {
        self.parents[id].iter().chain(&self.calls[id]).any(|(_, link)| link.usage == Usage::ByValue)
    }

    /// The parents that have room for a type that takes other bytes. `None` unless every use of it is
    /// inside one, or is a pointer to a struct that tells its size.
    pub(super) fn holders(&self, id: NodeId) -> Option<Vec<NodeId>> {
        let difference = |id: NodeId| &self.graph.nodes[id].difference;
        let own = difference(id);
        let is_told = |link: &Link| own.tells_size && matches!(link.usage, Usage::Pointed { .. });
        if !matches!(own.damage, Damage::Realigned | Damage::Resized)
            || own.drops_a_field()
            || !self.calls[id].iter().all(|(_, link)| is_told(link))
            || self.parents[id].is_empty() && !own.tells_size
        {
            return None;
        }
        let mut holders = Vec::new();
        for &(parent, link) in self.parents[id].iter().filter(|(_, link)| !is_told(link)) {
            match link.usage {
                Usage::Embedded
                    if difference(parent).holds.contains(&id) && difference(parent).cause != Some(id) =>
                {
                    holders.push(parent);
                }
                Usage::Embedded => holders.extend(self.holders(parent)?),
                Usage::Element | Usage::Pointed { .. } | Usage::ByValue => return None,
            }
        }
        Some(holders)
    }
}
