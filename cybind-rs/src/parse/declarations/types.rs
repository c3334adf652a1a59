//! The types that declarations use.

use super::Collector;
use crate::model::{Parameter, Primitive, Signature, Target, Type};
use crate::parse::clang::{CType, Cursor, Shape};
use crate::parse::evaluate::Reason;
use crate::parse::limits;

const VA_LIST: Reason = "stable Rust cannot make a `va_list`";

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
    let agrees = matches!(ty.shape(), Shape::Primitive(actual) if actual.is_unsigned() == primitive.is_unsigned())
        && ty.layout() == Some(primitive.layout(Target::Linux));
    agrees.then_some(primitive)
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
        Ok(match ty.shape() {
            Shape::Void => Type::Void,
            Shape::Primitive(primitive) => Type::Primitive(primitive),
            Shape::Typedef(typedef) => {
                let name = typedef.name();
                match self.names.typedefs.get(&name) {
                    _ if matches!(name.as_str(), "va_list" | "__builtin_va_list") => return Err(VA_LIST),
                    Some(known) => known.clone(),
                    // The compiler's own, which no header declares.
                    None => match standard_primitive(typedef, &name) {
                        Some(primitive) => Type::Primitive(primitive),
                        None => return self.convert_nested(ty.canonical(), owner, depth + 1),
                    },
                }
            }
            Shape::Tag(tag) if tag.offset() == 0 => return Err(VA_LIST),
            Shape::Tag(tag) => Type::Named(self.tag_name(tag, owner)),
            Shape::Pointer(pointee) => self.pointer(pointee, pointee.is_const(), owner, depth)?,
            Shape::Array(element, len) => {
                Type::Array { of: Box::new(self.convert_nested(element, owner, depth + 1)?), len }
            }
            Shape::Function => Type::Function(Box::new(self.signature(ty, owner, depth + 1)?)),
            Shape::Unsupported(reason) => return Err(reason),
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
        if !function.has_c_convention() {
            return Err("it does not use C's calling convention");
        }
        let is_opaque =
            |ty: CType<'_>| matches!(ty.canonical().shape(), Shape::Tag(tag) if tag.definition().is_none());
        if function.params().chain([function.result()]).any(is_opaque) {
            return Err("it passes an opaque type by value");
        }
        let returns = self.convert_nested(function.result(), owner, depth)?;
        let params = function
            .params()
            .map(|ty| Ok(Parameter { name: String::new(), ty: self.param(ty, owner, depth)? }))
            .collect::<Result<_, Reason>>()?;
        Ok(Signature { returns, params, variadic: function.is_variadic() })
    }

    /// Arrays and functions pass as pointers, even from behind a typedef.
    fn param(&mut self, ty: CType<'u>, owner: &str, depth: usize) -> Result<Type, Reason> {
        let declared = self.convert_nested(ty, owner, depth)?;
        match ty.canonical().shape() {
            Shape::Function => Ok(Type::Pointer { to: Box::new(declared), constant: false }),
            Shape::Array(..) => {
                let mut array = ty;
                loop {
                    array = match array.shape() {
                        Shape::Typedef(typedef) => typedef.typedef_target(),
                        Shape::Array(element, _) => {
                            return self.pointer(element, ty.is_const(), owner, depth);
                        }
                        _ => return Ok(declared),
                    };
                }
            }
            _ => Ok(declared),
        }
    }
}
