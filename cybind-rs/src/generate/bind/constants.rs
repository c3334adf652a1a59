//! Enumerators and macro constants.

use std::borrow::Cow;
use std::hash::Hash;

use super::{Binder, Group};
use crate::model::history::{Origin, View};
use crate::model::release::Release;
use crate::model::{Constant, Declared, Enumerator, Kind, PerTarget, Target, Type, Value};

pub struct ConstantBinding<'a> {
    pub name: &'a str,
    pub origin: Origin<'a>,
    pub group: Option<Group<'a>>,
    pub kind: ConstantKind,
    /// The first release with this name.
    pub since: Release,
    pub ty: Cow<'a, Type>,
    pub value: Cow<'a, PerTarget<Value>>,
    pub doc: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ConstantKind {
    Macro,
    Enumerator,
    /// Of another library's enum. It is exported beside the enum, if that library defines it.
    BorrowedEnumerator,
}

impl<'a> ConstantBinding<'a> {
    pub(super) fn identity(&self, view: &View<'a>) -> impl Hash + Eq + use<'a> {
        // A named type is told by its revision alone, which spares most constants a copy of the name.
        let spelled = (!matches!(*self.ty, Type::Named(_))).then(|| self.ty.clone());
        // Libraries that share an enum share its enumerators, so that globs of both do not clash.
        let library = (self.kind == ConstantKind::Macro).then_some(self.origin.library);
        (library, self.name, view.revisions_in([&*self.ty]), spelled, self.value.clone())
    }
}

impl<'a> Binder<'a> {
    /// Why Rust cannot build the struct that `constant` is, if it is one.
    pub(super) fn unsettable(&self, constant: &'a Constant) -> Option<String> {
        self.spec.about.platforms.iter().find_map(|&target| match constant.value.on(target) {
            Value::Members(members) => {
                super::initializers::assignments(self.index, &constant.ty, members, target).err()
            }
            _ => None,
        })
    }

    pub(super) fn constants(&mut self) -> Vec<ConstantBinding<'a>> {
        let origin = self.origin();
        let mut constants = Vec::new();
        for item in self.items() {
            match &item.kind {
                Kind::Enum(definition) if !self.missing_types.contains_key(item.name.as_str()) => {
                    let kind = if item.foreign {
                        ConstantKind::BorrowedEnumerator
                    } else {
                        ConstantKind::Enumerator
                    };
                    let is_free =
                        |it: &&Enumerator| !item.foreign || self.index.value_item(&it.name).is_none();
                    constants.extend(definition.enumerators.iter().filter(is_free).map(|enumerator| {
                        ConstantBinding {
                            name: &enumerator.name,
                            origin,
                            group: None,
                            kind,
                            since: origin.release,
                            ty: Cow::Owned(Type::Named(item.name.clone())),
                            value: Cow::Owned(PerTarget::Same(Value::Int(enumerator.value))),
                            doc: enumerator.doc.as_deref(),
                        }
                    }));
                }
                Kind::Constant(constant) if !item.foreign => {
                    let is_callback = matches!(self.index.resolve(&constant.ty),
                        Type::Pointer { to, .. } if matches!(self.index.resolve(to), Type::Function(_)));
                    if let Some(reason) = self
                        .obstacle(item)
                        .or_else(|| self.needs_missing_type(item))
                        .or_else(|| self.unsettable(constant))
                    {
                        self.leave_out(&item.name, Declared::Macro, reason);
                    } else if is_callback && *constant.value.on(Target::Linux) != Value::Int(0) {
                        let reason =
                            "A Rust constant cannot hold a function pointer that is no function's address.";
                        self.leave_out(&item.name, Declared::Macro, reason.to_owned());
                    } else {
                        constants.push(ConstantBinding {
                            name: &item.name,
                            group: None,
                            kind: ConstantKind::Macro,
                            origin,
                            since: origin.release,
                            ty: Cow::Borrowed(&constant.ty),
                            value: Cow::Borrowed(&constant.value),
                            doc: item.doc.as_deref(),
                        });
                    }
                }
                _ => {}
            }
        }
        constants.retain(|constant| {
            match self.spec.constants.get(constant.name).and_then(|it| it.skip.clone()) {
                Some(reason) => {
                    self.leave_out(constant.name, Declared::Macro, reason);
                    false
                }
                None => true,
            }
        });
        for constant in &mut constants {
            if let PerTarget::Same(Value::Int(value)) = *constant.value
                && let Some(correction) = self.spec.correction(constant.name, value)
            {
                constant.value = Cow::Owned(PerTarget::Same(Value::Int(correction.to)));
                constant.doc = Some(&correction.reason);
            }
        }
        constants
    }
}
