//! Types reduced to what the calling convention sees, so that adapters name no release's types.

use crate::model::{Index, Kind, Parameter, Primitive, Signature, Target, Type};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Plain {
    Primitive(Primitive),
    Pointer,
    Array(Box<Plain>, u64),
    Struct(Vec<Plain>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PlainSignature {
    pub params: Vec<Plain>,
    /// `None` for `void`.
    pub returns: Option<Plain>,
}

impl PlainSignature {
    /// `None` if it is variadic, or passes a union, a bitfield or an unusual alignment by value.
    pub fn of(index: &Index, signature: &Signature) -> Option<Self> {
        let plain = |param: &Parameter| Plain::of(index, &param.ty);
        let params = signature.params.iter().map(plain).collect::<Option<_>>()?;
        let returns = match index.resolve(&signature.returns) {
            Type::Void => None,
            ty => Some(Plain::of(index, ty)?),
        };
        (!signature.variadic).then_some(Self { params, returns })
    }
}

impl Plain {
    pub(super) fn of(index: &Index, ty: &Type) -> Option<Self> {
        match index.resolve(ty) {
            Type::Void | Type::Function(_) => None,
            Type::Primitive(primitive) => Some(Self::Primitive(*primitive)),
            Type::Pointer { .. } => Some(Self::Pointer),
            Type::Exotic(_) => None,
            Type::Array { of, len } => Some(Self::Array(Box::new(Self::of(index, of)?), *len)),
            Type::Named(name) => match &index.type_item(name)?.kind {
                Kind::Enum(definition) => [Primitive::U8, Primitive::U16, Primitive::I32, Primitive::I64]
                    .into_iter()
                    .find(|integer| integer.layout(Target::Linux).size == definition.size)
                    .map(Self::Primitive),
                Kind::Record(record) if !record.union => {
                    let (mut end, mut align) = (0u64, 1);
                    let mut fields = Vec::new();
                    for field in &record.fields {
                        let layout = index.layout(&field.ty, Target::Linux)?;
                        let offset = end.checked_next_multiple_of(layout.align)?;
                        if field.bit_width.is_some() || *field.bit_offset.on(Target::Linux) != offset * 8 {
                            return None;
                        }
                        (end, align) = (offset + layout.size, align.max(layout.align));
                        fields.push(Self::of(index, &field.ty)?);
                    }
                    (record.layout?.on(Target::Linux).align == align).then_some(Self::Struct(fields))
                }
                _ => None,
            },
        }
    }
}
