//! The type of an attribute's value, as a spec writes it.

use crate::model::{Index, Primitive, Target, Type};

/// The largest array that a value may be. It lives on the stack.
const MOST_ELEMENTS: u64 = 1 << 12;

#[derive(Debug, PartialEq)]
pub enum ValueType {
    One(Type),
    /// As many elements as the library says that it has.
    List(Type),
}

impl ValueType {
    /// Reads `T`, `T *`, `const T *`, `T[4]` or `T[]`.
    pub(super) fn parse(text: &str, index: &Index<'_>) -> Result<Self, String> {
        let Some((element, length)) = text.trim().strip_suffix(']').and_then(|text| text.split_once('['))
        else {
            return Ok(Self::One(element(text, index)?));
        };
        let of = self::element(element, index)?;
        match length.trim() {
            "" => Ok(Self::List(of)),
            length => match length.parse() {
                Ok(len @ 1..=MOST_ELEMENTS) => Ok(Self::One(Type::Array { of: Box::new(of), len })),
                _ => Err(format!("`{length}` is no length from 1 to {MOST_ELEMENTS}")),
            },
        }
    }

    pub fn c_type(&self) -> &Type {
        let (Self::One(ty) | Self::List(ty)) = self;
        ty
    }
}

fn element(text: &str, index: &Index<'_>) -> Result<Type, String> {
    let text = text.trim();
    if let Some(pointee) = text.strip_suffix('*') {
        let name = pointee.strip_prefix("const ");
        let to = Box::new(named(name.unwrap_or(pointee).trim(), index)?);
        return Ok(Type::Pointer { to, constant: name.is_some() });
    }
    let ty = named(text, index)?;
    // The library may store any bits, and Rust's `bool` has only two valid values.
    let is_bool = |ty: &Type| *ty == Type::Primitive(Primitive::Bool);
    let mut holds_bool = is_bool(&ty);
    for item in index.reached_from([&ty]).into_iter().filter(|_| index.pointee(&ty).is_none()) {
        item.walk_types(&mut |ty| holds_bool |= is_bool(ty));
    }
    match index.layout(&ty, Target::Linux) {
        Some(layout) if layout.size > 0 && !holds_bool => Ok(ty),
        Some(_) if holds_bool => {
            Err(format!("`{text}` is or holds a `bool`. Use an integer of the same size"))
        }
        _ => Err(format!("`{text}` has no size")),
    }
}

fn named(name: &str, index: &Index<'_>) -> Result<Type, String> {
    use Primitive::*;
    let primitives = [
        Bool, Char, SChar, UChar, Short, UShort, Int, UInt, Long, ULong, LongLong, ULongLong, Float, Double,
        I8, U8, I16, U16, I32, U32, I64, U64, Size, SSize,
    ];
    match primitives.into_iter().find(|primitive| primitive.c_name() == name) {
        Some(primitive) => Ok(Type::Primitive(primitive)),
        None if name == "void" => Ok(Type::Void),
        None if index.type_item(name).is_some() => Ok(Type::Named(name.to_owned())),
        None => Err(format!(
            "the library has no type `{name}`. If a library that it uses has, list it in `borrows`"
        )),
    }
}
