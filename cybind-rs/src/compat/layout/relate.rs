//! Compares two types as far as their own spelling goes, and links to the nodes that they lead to.

use std::mem::discriminant;

use super::declarations::is_unnamed;
use super::graph::{Damage, Graph, Link, Usage};
use crate::model::{Exotic, Index, Item, Kind, Target, Type};

/// How two types compare, apart from what is inside the nodes that they link to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    Same,
    /// Other types, the same bytes.
    Respelled,
    Different,
}

impl Likeness {
    /// Rust 1.95 miscompiles `relate` if this is inlined. When the result of a recursive call goes through
    /// `.max(CONSTANT)`, LLVM's tail-call elimination keeps a wrong range, and assumes that `Same` is never returned.
    #[inline(never)]
    fn at_best_respelled(self) -> Self {
        self.max(Self::Respelled)
    }
}

impl<'a> Graph<'a> {
    pub(super) fn relate(&mut self, old: &Type, new: &Type, usage: Usage, links: &mut Vec<Link>) -> Likeness {
        if let (Type::Named(name), Type::Named(new_name)) = (old, new)
            && name == new_name
        {
            links.extend(self.node_named(name).map(|node| Link::new(node, usage)));
            return Likeness::Same;
        }
        self.relate_resolved(old, new, usage, links)
    }

    pub(super) fn relate_resolved(
        &mut self,
        old: &Type,
        new: &Type,
        usage: Usage,
        links: &mut Vec<Link>,
    ) -> Likeness {
        let (old, new) = (self.old.resolve(old), self.new.resolve(new));
        if let (Type::Named(old), Type::Named(new)) = (old, new)
            && let Some((old, new)) = self.definitions(old, new)
        {
            return self.relate_definitions(old, new, usage, links);
        }
        match (old, new) {
            (Type::Pointer { to: old, constant: was_constant }, Type::Pointer { to: new, constant }) => {
                let pointee = self.relate_pointees(old, new, Usage::Pointed { writable: !constant }, links);
                if was_constant == constant { pointee } else { pointee.at_best_respelled() }
            }
            (Type::Array { of: old, len: old_len }, Type::Array { of: new, len }) => {
                let usage = if usage == Usage::Embedded { Usage::Element } else { usage };
                let element = self.relate(old, new, usage, links);
                if old_len == len { element } else { Likeness::Different }
            }
            (Type::Function(old), Type::Function(new)) => {
                let compared = self.relate_signatures(old, new);
                let likeness = compared.likeness();
                links.extend(compared.into_links(|_| false));
                likeness
            }
            (Type::Void, Type::Void) => Likeness::Same,
            (Type::Primitive(old), Type::Primitive(new)) if old == new => Likeness::Same,
            (Type::Exotic(_), _) | (_, Type::Exotic(_)) => self.relate_exotic(old, new, usage, links),
            _ => match number(self.old, old, self.target) {
                Some(class) if Some(class) == number(self.new, new, self.target) => Likeness::Respelled,
                _ => Likeness::Different,
            },
        }
    }

    /// `void *` stands for a pointer to anything, but `void **` has one more level on purpose.
    fn relate_pointees(&mut self, old: &Type, new: &Type, usage: Usage, links: &mut Vec<Link>) -> Likeness {
        match (levels_above_void(self.old, old), levels_above_void(self.new, new)) {
            (Some(0), None) | (None, Some(0)) => Likeness::Respelled,
            _ => self.relate(old, new, usage, links),
        }
    }

    fn relate_exotic(&mut self, old: &Type, new: &Type, usage: Usage, links: &mut Vec<Link>) -> Likeness {
        let same_layout = self.old.layout(old, self.target) == self.new.layout(new, self.target);
        if let (Type::Exotic(old), Type::Exotic(new)) = (old, new)
            && discriminant(&**old) == discriminant(&**new)
        {
            return match old.inner().zip(new.inner()) {
                Some((old, new)) if same_layout => self.relate(old, new, usage, links),
                None if old == new => Likeness::Same,
                _ => Likeness::Different,
            };
        }
        match (unqualified(old), unqualified(new)) {
            (None, None) => Likeness::Different,
            _ if !same_layout => Likeness::Different,
            (was, is) => self.relate(was.unwrap_or(old), is.unwrap_or(new), usage, links).at_best_respelled(),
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
        if !self.is_one_type(old, new)
            && (self.damage(node) != Damage::None || self.nodes[node].difference.drops_a_field())
        {
            return Likeness::Different;
        }
        links.push(Link::new(node, usage));
        let same = old.name == new.name || is_unnamed(old) && is_unnamed(new);
        if same { Likeness::Same } else { Likeness::Respelled }
    }
}

/// Whether a number or enum is a float, and its size: all that its bytes depend on.
fn number(index: &Index<'_>, ty: &Type, target: Target) -> Option<(bool, u64)> {
    match (ty, index.definition(ty).map(|item| &item.kind)) {
        (Type::Primitive(primitive), _) => Some((primitive.is_float(), primitive.layout(target).size)),
        (_, Some(Kind::Enum(definition))) => Some((false, definition.size)),
        _ => None,
    }
}

/// 0 for `void`, 1 for `void *`. `None` if the pointers end in anything else.
fn levels_above_void(index: &Index<'_>, ty: &Type) -> Option<usize> {
    match index.resolve(ty) {
        Type::Void => Some(0),
        Type::Pointer { to, .. } => Some(1 + levels_above_void(index, to)?),
        _ => None,
    }
}

/// The type behind `_Atomic` or an `aligned` attribute.
fn unqualified(ty: &Type) -> Option<&Type> {
    let Type::Exotic(exotic) = ty else { return None };
    match &**exotic {
        Exotic::Atomic(of) | Exotic::Aligned { of, .. } => Some(of),
        _ => None,
    }
}
