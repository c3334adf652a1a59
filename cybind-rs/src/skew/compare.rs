//! Whether the library of one release can be handed a type of another's bindings as it is.

use std::cell::RefCell;

use rustc_hash::FxHashSet;

use crate::model::naming::is_reserved;
use crate::model::{Index, Item, Kind, Member, Record, Target, Type};

/// Bindings and a library on one target. "Our" is the bindings', and "their" the library's.
pub struct Pair<'a> {
    pub bindings: &'a Index<'a>,
    pub loaded: &'a Index<'a>,
    pub target: Target,
    /// Pairs of records that agree, or are being compared and so count as agreeing, in that order.
    agreeing: RefCell<Vec<(&'a str, &'a str)>>,
    differing: RefCell<FxHashSet<(&'a str, &'a str)>>,
}

/// The members of two records, matched up. Reserved space is left out unless both have it alike.
pub struct Matched<'a> {
    pub shared: Vec<(Member<'a>, Member<'a>)>,
    pub only_ours: Vec<Member<'a>>,
    pub only_theirs: Vec<Member<'a>>,
}

impl<'a> Pair<'a> {
    pub fn new(bindings: &'a Index<'a>, loaded: &'a Index<'a>, target: Target) -> Self {
        Self { bindings, loaded, target, agreeing: RefCell::default(), differing: RefCell::default() }
    }

    /// Names, signedness and `const` do not count. Nor do enumerators: they fork no revision.
    pub fn agree(&self, ours: &Type, theirs: &Type) -> bool {
        let (ours, theirs) = (self.bindings.resolve(ours), self.loaded.resolve(theirs));
        match (ours, theirs) {
            (Type::Void, Type::Void) => true,
            (Type::Exotic(ours), Type::Exotic(theirs)) => ours == theirs,
            (Type::Pointer { to: ours, .. }, Type::Pointer { to: theirs, .. }) => {
                is_opaque(self.bindings, ours) || is_opaque(self.loaded, theirs) || self.agree(ours, theirs)
            }
            (Type::Array { of: ours, len }, Type::Array { of: theirs, len: their_len }) => {
                len == their_len && self.agree(ours, theirs)
            }
            (Type::Function(ours), Type::Function(theirs)) => {
                (ours.params.len(), ours.variadic) == (theirs.params.len(), theirs.variadic)
                    && self.agree(&ours.returns, &theirs.returns)
                    && ours
                        .params
                        .iter()
                        .zip(&theirs.params)
                        .all(|(our, their)| self.agree(&our.ty, &their.ty))
            }
            _ => match (record_item(self.bindings, ours), record_item(self.loaded, theirs)) {
                (Some(ours), Some(theirs)) => self.records_agree(ours, theirs),
                _ => self
                    .number(self.bindings, ours)
                    .is_some_and(|our| Some(our) == self.number(self.loaded, theirs)),
            },
        }
    }

    /// Whether a number is a float, and its size.
    fn number(&self, index: &Index, ty: &Type) -> Option<(bool, u64)> {
        match (ty, index.definition(ty).map(|item| &item.kind)) {
            (Type::Primitive(primitive), _) => {
                Some((primitive.is_float(), primitive.layout(self.target).size))
            }
            (_, Some(Kind::Enum(definition))) => Some((false, definition.size)),
            _ => None,
        }
    }

    fn records_agree(&self, ours: (&'a Item, &'a Record), theirs: (&'a Item, &'a Record)) -> bool {
        let key = (ours.0.name.as_str(), theirs.0.name.as_str());
        if self.differing.borrow().contains(&key) {
            return false;
        }
        if self.agreeing.borrow().contains(&key) {
            return true;
        }
        let settled = self.agreeing.borrow().len();
        self.agreeing.borrow_mut().push(key);
        let agree = self.fits_in_place(ours.1, theirs.1).is_some_and(|matched| {
            // A newer member of a union is used only by those who select it.
            matched.only_ours.iter().all(|our| self.overlays_shared(our, &matched))
        });
        if !agree {
            // Later pairs may have been accepted on the strength of this one.
            self.agreeing.borrow_mut().truncate(settled);
            self.differing.borrow_mut().insert(key);
        }
        agree
    }

    pub fn overlays_shared(&self, member: &Member, matched: &Matched) -> bool {
        member.in_union
            && matched.shared.iter().any(|(our, _)| {
                !is_reserved(our.name, &our.field.ty)
                    && self.overlap((self.bindings, our), (self.bindings, member))
            })
    }

    /// The matched members, if the records differ at most in their use of spare space.
    pub fn fits_in_place(&self, ours: &'a Record, theirs: &'a Record) -> Option<Matched<'a>> {
        let (our_layout, their_layout) = (*ours.layout?.on(self.target), *theirs.layout?.on(self.target));
        if our_layout.size != their_layout.size || our_layout.align < their_layout.align {
            return None;
        }
        let matched = self.match_members(ours, theirs);
        let stays = |(our, their): &(Member, Member)| self.same_place_and_type(our, their);
        let replaced = |our: &Member| {
            !self.overlays_shared(our, &matched)
                && matched
                    .only_theirs
                    .iter()
                    .any(|their| self.overlap((self.bindings, our), (self.loaded, their)))
        };
        (matched.shared.iter().all(stays) && !matched.only_ours.iter().any(replaced)).then_some(matched)
    }

    /// By name. A member that only changed its name, in the same place, matches too.
    pub fn match_members(&self, ours: &'a Record, theirs: &'a Record) -> Matched<'a> {
        let mut only_theirs = self.loaded.members(theirs, self.target);
        let mut only_ours = self.bindings.members(ours, self.target);
        let mut shared = Vec::new();
        let mut pair_off = |alike: &dyn Fn(&Member, &Member) -> bool| {
            only_ours.retain(|our| {
                let position = only_theirs.iter().position(|their| alike(our, their));
                shared.extend(position.map(|position| (*our, only_theirs.remove(position))));
                position.is_none()
            });
        };
        let used = |member: &Member| !is_reserved(member.name, &member.field.ty);
        pair_off(&|our, their| {
            our.name == their.name && (used(our) || self.agree(&our.field.ty, &their.field.ty))
        });
        pair_off(&|our, their| used(our) && used(their) && self.same_place_and_type(our, their));
        only_ours.retain(used);
        only_theirs.retain(used);
        Matched { shared, only_ours, only_theirs }
    }

    fn same_place_and_type(&self, our: &Member, their: &Member) -> bool {
        (our.bit_offset, our.field.bit_width) == (their.bit_offset, their.field.bit_width)
            && self.agree(&our.field.ty, &their.field.ty)
    }

    fn overlap(&self, one: (&Index, &Member), other: (&Index, &Member)) -> bool {
        let end = |(index, member): (&Index, &Member)| {
            let whole = || index.layout(&member.field.ty, self.target).map_or(0, |layout| layout.size * 8);
            member.bit_offset + member.field.bit_width.map_or_else(whole, u64::from)
        };
        one.1.bit_offset < end(other) && other.1.bit_offset < end(one)
    }
}

pub fn record_item<'a>(index: &Index<'a>, ty: &Type) -> Option<(&'a Item, &'a Record)> {
    let item = index.definition(ty)?;
    match &item.kind {
        Kind::Record(record) => Some((item, record)),
        _ => None,
    }
}

fn is_opaque(index: &Index, ty: &Type) -> bool {
    *index.resolve(ty) == Type::Void || index.record(ty).is_some_and(|record| record.layout.is_none())
}
