//! How code that was built with one version's declarations fares on another version's library.

use std::cell::RefCell;

use rustc_hash::FxHashSet;

use super::graph::{Damage, Graph, Link, Node, Usage};
use super::relate::Likeness;
use super::signature::ComparedValue;
use super::{Change, Leaf, Mismatch};
use crate::model::{Index, Item, Signature, Target, Type};
use crate::spec::LibrarySpec;

/// Whether the library can be handed a value as it is. The best is first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// Both mean the same by its bytes. Names, signedness, `const` and enumerators do not count.
    Whole,
    /// No memory is at risk, but the library neither reads nor fills some of the fields.
    Partial,
    /// The library would misread it, or reach beyond it.
    Clash,
}

/// Bindings and a library on one target. "Our" is the bindings', and "their" the library's.
pub struct Mix<'a> {
    pub bindings: &'a Index<'a>,
    pub loaded: &'a Index<'a>,
    pub target: Target,
    /// With the bindings as its old side, whichever is the older.
    graph: RefCell<Graph<'a>>,
}

/// The members of two records, matched up. Reserved space is left out unless both have it alike.
pub struct Matched<'a> {
    pub shared: Vec<(Leaf<'a>, Leaf<'a>)>,
    /// Ours that the library knows nothing of.
    pub absent: Vec<Leaf<'a>>,
    /// The library's that we know nothing of, apart from the members of unions.
    pub added: Vec<Leaf<'a>>,
}

impl<'a> Mix<'a> {
    pub fn new(
        spec: &'a LibrarySpec,
        bindings: &'a Index<'a>,
        loaded: &'a Index<'a>,
        target: Target,
    ) -> Self {
        Self {
            bindings,
            loaded,
            target,
            graph: RefCell::new(Graph::new(Some(spec), bindings, loaded, target)),
        }
    }

    /// For a value in memory, with all that it points to.
    pub fn fit(&self, ours: &Type, theirs: &Type) -> Fit {
        let mut links = Vec::new();
        let likeness = self.graph.borrow_mut().relate(ours, theirs, Usage::Embedded, &mut links);
        self.fit_of(ComparedValue { likeness, links })
    }

    pub fn agree(&self, ours: &Type, theirs: &Type) -> bool {
        self.fit(ours, theirs) == Fit::Whole
    }

    /// The fit of each argument, if the call itself and its result are right.
    pub fn call(&self, ours: &Signature, theirs: &Signature) -> Result<Vec<Fit>, Mismatch> {
        let compared = self.graph.borrow_mut().relate_signatures(ours, theirs);
        match compared.mismatch {
            Some(mismatch) => Err(mismatch),
            None if self.fit_of(compared.result) != Fit::Whole => Err(Mismatch::Result),
            None => Ok(compared.params.into_iter().map(|param| self.fit_of(param)).collect()),
        }
    }

    /// Whether their function can get our arguments with no risk to memory. It may not know every field.
    pub fn can_pass(&self, ours: &Signature, theirs: &Signature) -> bool {
        self.call(ours, theirs).is_ok_and(|fits| !fits.contains(&Fit::Clash))
    }

    /// Whether a call can go straight through, and all of it is understood.
    pub fn agree_on_call(&self, ours: &Signature, theirs: &Signature) -> bool {
        self.call(ours, theirs).is_ok_and(|fits| fits.iter().all(|fit| *fit == Fit::Whole))
    }

    /// By name. A member that only changed its name, in the same place, matches too.
    pub fn match_members(&self, ours: &'a Item, theirs: &'a Item) -> Matched<'a> {
        let mut graph = self.graph.borrow_mut();
        let node = graph.node(ours, theirs);
        graph.damage(node);
        let mut matched = Matched { shared: Vec::new(), absent: Vec::new(), added: Vec::new() };
        for field in graph.nodes[node].fields().iter().filter(|field| field.change != Change::Reserved) {
            match (&field.old, &field.new) {
                (Some(our), Some(their)) => matched.shared.push((our.clone(), their.clone())),
                (Some(our), None) if field.is_lost => matched.absent.push(our.clone()),
                (None, Some(their)) if !their.in_union() => matched.added.push(their.clone()),
                _ => {}
            }
        }
        matched.shared.sort_by_key(|(our, _)| our.bits.start);
        matched
    }

    fn fit_of(&self, ComparedValue { likeness, links: mut pending }: ComparedValue) -> Fit {
        if likeness == Likeness::Different {
            return Fit::Clash;
        }
        let mut graph = self.graph.borrow_mut();
        // What a parent embeds is part of the parent's damage. Here there is no parent.
        if pending.iter().any(|link| graph.damage_to_parent(*link) > Damage::Realigned) {
            return Fit::Clash;
        }
        let (mut fit, mut seen) = (Fit::Whole, FxHashSet::default());
        while let Some(Link { node: id, usage, .. }) = pending.pop() {
            let damage = graph.damage(id);
            let node = &graph.nodes[id];
            match usage {
                Usage::ByValue if damage > Damage::None => return Fit::Clash,
                Usage::Pointed { .. } if damage > Damage::Realigned && !node.difference.tells_size => {
                    fit = fit.max(self.fit_by_version(node));
                    continue;
                }
                _ => {}
            }
            if seen.insert(id) {
                fit = fit.max(if node.difference.loses_data { Fit::Partial } else { Fit::Whole });
                pending.extend(&node.difference.links);
            }
        }
        fit
    }

    /// Whether two structs are versions of one, which the library tells apart by their first field.
    pub fn is_told_by_version(&self, ours: &'a Item, theirs: &'a Item) -> bool {
        let mut graph = self.graph.borrow_mut();
        let node = graph.node(ours, theirs);
        self.fit_by_version(&graph.nodes[node]) != Fit::Clash
    }

    /// A library serves each version of a struct that it declares, and turns down a later one.
    fn fit_by_version(&self, node: &Node<'_>) -> Fit {
        match node.starts_with_version() {
            true if Node::is_succession(self.loaded, node.old, node.new) => Fit::Whole,
            true if Node::is_succession(self.bindings, node.new, node.old) => Fit::Partial,
            _ => Fit::Clash,
        }
    }
}
