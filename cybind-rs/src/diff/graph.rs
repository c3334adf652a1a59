//! Pairs each old type with the new one that takes its place, and records who uses which pair.
//!
//! Types that are the same all the way down never become nodes, so the graph stays small.

use std::mem::discriminant;

use rustc_hash::{FxHashMap, FxHashSet};

use super::side::{Side, is_unnamed};
use super::{FieldChange, Rule, record};
use crate::model::{Item, Kind, Signature, Target, Type};

pub type NodeId = usize;

pub struct Graph<'a> {
    pub old: &'a Side<'a>,
    pub new: &'a Side<'a>,
    pub target: Target,
    pub nodes: Vec<Node<'a>>,
    pub calls: Vec<Call<'a>>,
    ids: FxHashMap<(&'a str, &'a str), NodeId>,
    unchanged: FxHashMap<&'a str, bool>,
}

/// Two records, two enums, or the two meanings of any other type name.
pub struct Node<'a> {
    pub old: &'a Item,
    pub new: &'a Item,
    pub outcome: Outcome,
    evaluated: bool,
}

#[derive(Default)]
pub struct Outcome {
    pub shape: Shape,
    /// Empty if the node only passes on a change that is told elsewhere.
    pub rules: Vec<Rule>,
    pub fields: Vec<FieldChange>,
    pub links: Vec<Link>,
    /// The extended types that fit into this one's old bytes.
    pub holds: Vec<NodeId>,
    /// The first embedded type that changes this one's shape.
    pub cause: Option<NodeId>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    #[default]
    Intact,
    /// Every old field is in place, but the type needs other room: harmless if a parent has it.
    Extended,
    Broken,
}

/// How two types compare, apart from what is inside the nodes that they link to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Same,
    Respelled,
    Different,
}

#[derive(Debug, Clone, Copy)]
pub struct Link {
    pub node: NodeId,
    pub usage: Usage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Embedded,
    /// In an array, where its size is the stride.
    Element,
    /// Through a pointer or a call.
    Passed {
        writable: bool,
    },
}

/// A function or variable of both sides.
pub struct Call<'a> {
    pub name: &'a str,
    pub same_symbol: bool,
    pub links: Vec<Link>,
}

impl<'a> Graph<'a> {
    pub fn new(old: &'a Side<'a>, new: &'a Side<'a>, target: Target) -> Self {
        let (ids, unchanged) = Default::default();
        Self { old, new, target, nodes: Vec::new(), calls: Vec::new(), ids, unchanged }
    }

    /// The node for a type name of both sides, unless nothing about it changed.
    pub fn node_named(&mut self, name: &str) -> Option<NodeId> {
        let (old, new) = (self.old.index.type_item(name)?, self.new.index.type_item(name)?);
        if self.is_unchanged(&old.name) {
            return None;
        }
        let (old, new) = self.definitions(name, name).unwrap_or((old, new));
        Some(self.node(old, new))
    }

    /// Evaluates each node, and those that doing so brings up.
    pub fn finish(&mut self) {
        let mut id = 0;
        while id < self.nodes.len() {
            self.shape(id);
            id += 1;
        }
    }

    /// A node that is still being evaluated, which only a pointer can lead back to, counts as intact.
    pub fn shape(&mut self, id: NodeId) -> Shape {
        if !std::mem::replace(&mut self.nodes[id].evaluated, true) {
            let Node { old, new, .. } = self.nodes[id];
            self.nodes[id].outcome = match (&old.kind, &new.kind) {
                (Kind::Record(old), Kind::Record(new)) => record::compare(self, old, new),
                (Kind::Enum(old), Kind::Enum(new)) if old.size == new.size => Outcome::default(),
                (Kind::Enum(_), Kind::Enum(_)) => Outcome::of(Likeness::Different),
                _ => self.compare_aliases(old, new),
            };
        }
        self.nodes[id].outcome.shape
    }

    fn compare_aliases(&mut self, old: &Item, new: &Item) -> Outcome {
        let mut links = Vec::new();
        let likeness = match (&old.kind, &new.kind) {
            (Kind::Typedef(old), Kind::Typedef(new)) => self.relate(old, new, Usage::Embedded, &mut links),
            _ => {
                let named = Type::Named(old.name.clone());
                self.relate_resolved(&named, &named, Usage::Embedded, &mut links)
            }
        };
        let mut outcome = Outcome::of(likeness);
        for link in links.iter().filter(|link| !matches!(link.usage, Usage::Passed { .. })) {
            let shape = self.shape_as(*link);
            if shape != Shape::Intact {
                outcome.shape = outcome.shape.max(shape);
                outcome.cause.get_or_insert(link.node);
            }
        }
        Outcome { links, ..outcome }
    }

    /// What a linked node's change does to the bytes of the type that contains it.
    pub fn shape_as(&mut self, link: Link) -> Shape {
        match link.usage {
            Usage::Passed { .. } => Shape::Intact,
            Usage::Embedded => self.shape(link.node),
            Usage::Element if self.shape(link.node) == Shape::Intact => Shape::Intact,
            Usage::Element => Shape::Broken,
        }
    }

    pub fn relate(&mut self, old: &Type, new: &Type, usage: Usage, links: &mut Vec<Link>) -> Likeness {
        if let (Type::Named(name), Type::Named(new_name)) = (old, new)
            && name == new_name
        {
            links.extend(self.node_named(name).map(|node| Link { node, usage }));
            return Likeness::Same;
        }
        self.relate_resolved(old, new, usage, links)
    }

    fn relate_resolved(&mut self, old: &Type, new: &Type, usage: Usage, links: &mut Vec<Link>) -> Likeness {
        let (old, new) = (self.old.index.resolve(old), self.new.index.resolve(new));
        if let (Type::Named(old), Type::Named(new)) = (old, new)
            && let Some((old, new)) = self.definitions(old, new)
        {
            return self.relate_definitions(old, new, usage, links);
        }
        match (old, new) {
            (Type::Pointer { to: old, constant: was_constant }, Type::Pointer { to: new, constant }) => {
                let is_void = |side: &Side<'_>, ty| *side.index.resolve(ty) == Type::Void;
                if is_void(self.old, old) != is_void(self.new, new) {
                    return Likeness::Respelled;
                }
                let pointee = self.relate(old, new, Usage::Passed { writable: !constant }, links);
                if was_constant == constant { pointee } else { pointee.max(Likeness::Respelled) }
            }
            (Type::Array { of: old, len: old_len }, Type::Array { of: new, len }) => {
                let usage = if usage == Usage::Embedded { Usage::Element } else { usage };
                let element = self.relate(old, new, usage, links);
                if old_len == len { element } else { Likeness::Different }
            }
            (Type::Function(old), Type::Function(new)) => self.relate_signatures(old, new, links),
            (Type::Void, Type::Void) => Likeness::Same,
            (Type::Primitive(old), Type::Primitive(new)) if old == new => Likeness::Same,
            _ => match scalar(self.old, old, self.target) {
                Some(class) if Some(class) == scalar(self.new, new, self.target) => Likeness::Respelled,
                _ => Likeness::Different,
            },
        }
    }

    fn relate_definitions(
        &mut self,
        old: &'a Item,
        new: &'a Item,
        usage: Usage,
        links: &mut Vec<Link>,
    ) -> Likeness {
        if old.name == new.name && self.is_unchanged(&old.name) {
            return Likeness::Same;
        }
        let node = self.node(old, new);
        // Two unrelated types in one position: the change is their user's, not theirs.
        if !self.is_one_type(old, new) && self.shape(node) != Shape::Intact {
            return Likeness::Different;
        }
        links.push(Link { node, usage });
        let same = old.name == new.name || is_unnamed(old) && is_unnamed(new);
        if same { Likeness::Same } else { Likeness::Respelled }
    }

    /// The best name that means `old` on the old side and `new` on the new.
    pub fn shared_name(&self, old: &'a Item, new: &'a Item) -> Option<&'a str> {
        let is_shared = |name: &&str| !is_unnamed(old) && self.new.names(new).any(|new| new == *name);
        self.old.names(old).find(is_shared)
    }

    pub fn is_one_type(&self, old: &'a Item, new: &'a Item) -> bool {
        is_unnamed(old) && is_unnamed(new) || self.shared_name(old, new).is_some()
    }

    pub fn relate_signatures(&mut self, old: &Signature, new: &Signature, links: &mut Vec<Link>) -> Likeness {
        let by_value = Usage::Passed { writable: false };
        let mut likeness = self.relate(&old.returns, &new.returns, by_value, links);
        if old.params.len() != new.params.len() || old.variadic != new.variadic {
            // Positions no longer line up, but a type that both take is still passed.
            for param in old.params.iter().filter(|old| new.params.iter().any(|new| new.ty == old.ty)) {
                self.relate(&param.ty, &param.ty, by_value, links);
            }
            return Likeness::Different;
        }
        for (old, new) in old.params.iter().zip(&new.params) {
            likeness = likeness.max(self.relate(&old.ty, &new.ty, by_value, links));
        }
        likeness
    }

    /// What two names stand for, if that is two records or two enums.
    fn definitions(&self, old: &str, new: &str) -> Option<(&'a Item, &'a Item)> {
        let (old, new) = (self.old.index.definition_named(old)?, self.new.index.definition_named(new)?);
        (discriminant(&old.kind) == discriminant(&new.kind)).then_some((old, new))
    }

    fn node(&mut self, old: &'a Item, new: &'a Item) -> NodeId {
        *self.ids.entry((&old.name, &new.name)).or_insert_with(|| {
            self.nodes.push(Node { old, new, outcome: Outcome::default(), evaluated: false });
            self.nodes.len() - 1
        })
    }

    /// Whether the type, and each type that it reaches, is the same on both sides.
    fn is_unchanged(&mut self, name: &'a str) -> bool {
        if let Some(&known) = self.unchanged.get(name) {
            return known;
        }
        let (mut seen, mut pending) = (FxHashSet::default(), vec![name]);
        while let Some(next) = pending.pop() {
            let known = self.unchanged.get(next).copied();
            if known == Some(true) || !seen.insert(next) {
                continue;
            }
            match (self.old.index.type_item(next), self.new.index.type_item(next)) {
                (Some(old), Some(new)) if known.is_none() && is_same(old, new) => {
                    old.for_each_mention(&mut |mention| pending.push(mention));
                }
                _ => {
                    self.unchanged.extend([(name, false), (next, false)]);
                    return false;
                }
            }
        }
        self.unchanged.extend(seen.into_iter().map(|name| (name, true)));
        true
    }
}

impl Outcome {
    fn of(likeness: Likeness) -> Self {
        let (shape, rules) = match likeness {
            Likeness::Same => (Shape::Intact, vec![]),
            Likeness::Respelled => (Shape::Intact, vec![Rule::TypeRespelled]),
            Likeness::Different => (Shape::Broken, vec![Rule::TypeChanged]),
        };
        Self { shape, rules, ..Self::default() }
    }
}

/// Releases usually share an item that did not change.
pub fn is_same(old: &Item, new: &Item) -> bool {
    std::ptr::eq(old, new) || old.kind == new.kind
}

/// Whether a number, enum or pointer is a float, and its size: all that its bytes depend on.
fn scalar(side: &Side<'_>, ty: &Type, target: Target) -> Option<(bool, u64)> {
    if side.index.record(ty).is_some() || matches!(ty, Type::Array { .. }) {
        return None;
    }
    let is_float = matches!(ty, Type::Primitive(primitive) if primitive.is_float());
    Some((is_float, side.index.layout(ty, target)?.size))
}
