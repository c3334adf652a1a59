//! The types that declarations use.

use itertools::Itertools;

use super::Collector;
use crate::headers::parse::clang::{CType, Cursor, Layer};
use crate::headers::parse::entry::Reason;
use crate::headers::parse::limits;
use crate::model::{Exotic, Parameter, Primitive, Signature, Target, Type};

/// The standard typedefs that Rust has its own name for, unless a header gives the name another meaning.
pub fn standard_primitive(typedef: Cursor<'_>, name: &str) -> Option<Primitive> {
    use Primitive::*;
    let primitive = match name {
        "int8_t" => I8,
        "uint8_t" => U8,
        "int16_t" => I16,
        "uint16_t" => U16,
        "int32_t" => I32,
        "uint32_t" => U32,
        "int64_t" => I64,
        "uint64_t" => U64,
        "__int128_t" => I128,
        "__uint128_t" => U128,
        "size_t" | "uintptr_t" => Size,
        "ssize_t" | "ptrdiff_t" | "intptr_t" => SSize,
        _ => return None,
    };
    let ty = typedef.ty().canonical();
    let agrees = matches!(ty.outer_layer(), Layer::Primitive(actual) if actual.is_unsigned() == primitive.is_unsigned())
        && ty.layout() == Some(primitive.layout(Target::Linux));
    agrees.then_some(primitive)
}

fn is_va_list(mut ty: CType<'_>) -> bool {
    while let Layer::Typedef(typedef) = ty.outer_layer() {
        if typedef.name() == "__builtin_va_list" {
            return true;
        }
        ty = typedef.typedef_target();
    }
    false
}

fn behind_typedefs(ty: CType<'_>) -> Layer<'_> {
    match ty.outer_layer() {
        Layer::Typedef(typedef) => behind_typedefs(typedef.typedef_target()),
        layer => layer,
    }
}

impl<'u> Collector<'_, 'u> {
    /// A record in `ty` that has no name yet is named after `owner`.
    pub(super) fn convert(&mut self, ty: CType<'u>, owner: &str) -> Result<Type, Reason> {
        self.convert_nested(ty, owner, 0)
    }

    fn convert_nested(&mut self, ty: CType<'u>, owner: &str, depth: usize) -> Result<Type, Reason> {
        if depth > limits::TYPE_DEPTH {
            return Err("its type is nested too deeply");
        }
        Ok(match ty.outer_layer() {
            Layer::Void => Type::Void,
            Layer::Primitive(primitive) => Type::Primitive(primitive),
            Layer::Typedef(typedef) => {
                let name = typedef.name();
                match self.names.typedefs.get(&name) {
                    _ if name.ends_with("va_list") && is_va_list(ty) => Exotic::VaList.into(),
                    Some(known) => known.clone(),
                    // This typedef is built into the compiler, so no header declares it.
                    None => match standard_primitive(typedef, &name) {
                        Some(primitive) => Type::Primitive(primitive),
                        None => return self.convert_nested(ty.canonical(), owner, depth + 1),
                    },
                }
            }
            Layer::Tag(tag) if tag.name() == "__va_list_tag" => Exotic::VaList.into(),
            Layer::Tag(tag) => Type::Named(self.tag_name(tag, owner)),
            Layer::Pointer(pointee) => self.pointer(pointee, pointee.is_const(), owner, depth)?,
            Layer::Array(element, len) => {
                Type::Array { of: Box::new(self.convert_nested(element, owner, depth + 1)?), len }
            }
            Layer::Function => Type::Function(Box::new(self.signature(ty, owner, depth + 1)?)),
            Layer::LongDouble => Exotic::LongDouble.into(),
            Layer::Complex(part) => Exotic::Complex(self.convert_nested(part, owner, depth + 1)?).into(),
            Layer::Vector(element, len) => {
                Exotic::Vector { of: self.convert_nested(element, owner, depth + 1)?, len }.into()
            }
            Layer::Atomic(value) => Exotic::Atomic(self.convert_nested(value, owner, depth + 1)?).into(),
            Layer::Other => {
                let spelling = ty.canonical().spelling().replace("const ", "").replace("volatile ", "");
                Exotic::Other { spelling, layout: ty.layout() }.into()
            }
        })
    }

    fn pointer(&mut self, to: CType<'u>, constant: bool, owner: &str, depth: usize) -> Result<Type, Reason> {
        Ok(Type::Pointer { to: Box::new(self.convert_nested(to, owner, depth + 1)?), constant })
    }

    pub(super) fn signature(
        &mut self,
        function: CType<'u>,
        owner: &str,
        depth: usize,
    ) -> Result<Signature, Reason> {
        Ok(Signature {
            returns: self.convert_nested(function.result(), owner, depth)?,
            params: function.params().map(|ty| self.param(ty, owner, depth)).try_collect()?,
            variadic: function.is_variadic(),
            convention: function.convention().map(str::to_owned),
        })
    }

    /// Arrays and functions pass as pointers, even from behind a typedef.
    fn param(&mut self, ty: CType<'u>, owner: &str, depth: usize) -> Result<Parameter, Reason> {
        let declared = self.convert_nested(ty, owner, depth)?;
        let (ty, declared_len) = match ty.canonical().outer_layer() {
            Layer::Function => (Type::Pointer { to: Box::new(declared), constant: false }, None),
            Layer::Array(..) if is_va_list(ty) => (Exotic::VaList.into(), None),
            Layer::Array(..) if let Layer::Array(element, len) = behind_typedefs(ty) => {
                (self.pointer(element, ty.is_const(), owner, depth)?, (len > 0).then_some(len))
            }
            _ => (declared, None),
        };
        Ok(Parameter { name: String::new(), ty, declared_len })
    }
}
