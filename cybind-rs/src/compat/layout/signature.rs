//! Compares the signatures of two functions or callbacks.

use super::graph::{Damage, Graph, Link, Node, Usage};
use super::relate::Likeness;
use crate::model::passing::Abi;
use crate::model::{Kind, Parameter, Signature, Type};

/// Why a call that is made for one signature goes wrong on the other.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mismatch {
    /// Their number differs, or only one side is variadic.
    Parameters,
    Convention,
    /// The parameter of this name has another position, though the types may line up.
    Moved(String),
    /// A value of this type keeps its layout, and travels in other registers.
    Registers(String),
    Result,
}

/// An argument or the result, in both signatures.
pub(super) struct ComparedValue {
    pub likeness: Likeness,
    pub links: Vec<Link>,
}

pub(super) struct ComparedSignatures {
    pub mismatch: Option<Mismatch>,
    pub result: ComparedValue,
    /// By their position in the old signature.
    pub params: Vec<ComparedValue>,
}

impl ComparedSignatures {
    pub fn likeness(&self) -> Likeness {
        let start = if self.mismatch.is_some() { Likeness::Different } else { self.result.likeness };
        self.params.iter().map(|param| param.likeness).fold(start, Likeness::max)
    }

    /// `may_be_output` says, by position, whether the library may write what a parameter leads to.
    pub fn into_links(self, may_be_output: impl Fn(usize) -> bool) -> impl Iterator<Item = Link> {
        let params = self.params.into_iter().enumerate().map(move |(at, param)| (param, may_be_output(at)));
        [(self.result, false)].into_iter().chain(params).flat_map(|(value, may_be_output)| {
            value
                .links
                .into_iter()
                .map(move |link| Link { may_be_output: may_be_output && link.may_be_output, ..link })
        })
    }
}

impl Graph<'_> {
    pub(super) fn relate_signatures(&mut self, old: &Signature, new: &Signature) -> ComparedSignatures {
        let lines_up = old.params.len() == new.params.len() && old.variadic == new.variadic;
        let mut mismatch = match (lines_up, old.convention == new.convention) {
            (false, _) => Some(Mismatch::Parameters),
            (_, false) => Some(Mismatch::Convention),
            _ => moved_parameter(old, new).map(|param| Mismatch::Moved(param.name.clone())),
        };
        let result = self.relate_values(&old.returns, &new.returns, &mut mismatch);
        let mut params = Vec::with_capacity(old.params.len());
        for (position, param) in old.params.iter().enumerate() {
            // Where positions no longer line up, a type that both take is still passed.
            let twin = if lines_up {
                new.params.get(position)
            } else {
                new.params.iter().find(|it| it.ty == param.ty)
            };
            let mut value = ComparedValue { likeness: Likeness::Different, links: Vec::new() };
            if let Some(twin) = twin {
                value = self.relate_values(&param.ty, &twin.ty, &mut mismatch);
                // A pointer says nothing of the length, so it contradicts no array.
                if param.declared_len.zip(twin.declared_len).is_some_and(|(old, new)| old != new) {
                    value.likeness = Likeness::Different;
                }
            }
            params.push(value);
        }
        ComparedSignatures { mismatch, result, params }
    }

    fn relate_values(&mut self, old: &Type, new: &Type, mismatch: &mut Option<Mismatch>) -> ComparedValue {
        let mut links = Vec::new();
        let likeness = self.relate(old, new, Usage::ByValue, &mut links);
        // A change of layout is told of the type. This is for one that shows in calls alone.
        let keeps_layout = likeness != Likeness::Different
            && links.iter().filter(|link| link.usage == Usage::ByValue).any(|link| {
                // An enum of the same size travels as before, and most calls return one that has changed.
                let Node { old, new, .. } = self.nodes[link.node];
                let is_enum = matches!((&old.kind, &new.kind), (Kind::Enum(_), Kind::Enum(_)));
                self.damage(link.node) == Damage::None && !is_enum
            });
        let changes_registers = |&abi: &Abi| {
            self.old.passing(old, abi).zip(self.new.passing(new, abi)).is_some_and(|(old, new)| old != new)
        };
        if keeps_layout && Abi::of(self.target).iter().any(changes_registers) {
            mismatch.get_or_insert_with(|| Mismatch::Registers(old.to_string()));
        }
        ComparedValue { likeness, links }
    }
}

pub fn moved_parameter<'s>(old: &'s Signature, new: &Signature) -> Option<&'s Parameter> {
    let pairs = old.params.iter().zip(&new.params);
    let renamed = pairs.filter(|(old, new)| !old.name.is_empty() && old.name != new.name);
    renamed.map(|(old, _)| old).find(|old| new.params.iter().any(|new| new.name == old.name))
}
