//! C types as declarations use them.

use serde::{Deserialize, Serialize};

use super::{Layout, Target, is_default};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    Void,
    #[serde(rename = "c")]
    Primitive(Primitive),
    /// A typedef, record or enum of the same library.
    Named(String),
    #[serde(rename = "ptr")]
    Pointer {
        to: Box<Type>,
        /// Whether the pointee is `const`.
        #[serde(default, rename = "const", skip_serializing_if = "is_default")]
        constant: bool,
    },
    /// A parameter declared as an array is a `Pointer`. A flexible array has length 0.
    Array {
        of: Box<Type>,
        len: u64,
    },
    /// Found behind a `Pointer` or a typedef.
    #[serde(rename = "fn")]
    Function(Box<Signature>),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signature {
    pub returns: Type,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub params: Vec<Parameter>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub variadic: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Parameter {
    /// Empty if the header gives none, and always inside a `Type::Function`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(rename = "type")]
    pub ty: Type,
}

/// C's arithmetic types, and the standard typedefs that Rust has its own name for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Primitive {
    Bool,
    Char,
    SChar,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    LongLong,
    ULongLong,
    Float,
    Double,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    I128,
    U128,
    /// `size_t`, `uintptr_t`
    Size,
    /// `ssize_t`, `ptrdiff_t`, `intptr_t`
    SSize,
}

impl Primitive {
    pub fn layout(self, target: Target) -> Layout {
        use Primitive::*;
        let size = match self {
            Bool | Char | SChar | UChar | I8 | U8 => 1,
            Short | UShort | I16 | U16 => 2,
            Int | UInt | Float | I32 | U32 => 4,
            Long | ULong if target == Target::Windows => 4,
            Long | ULong | LongLong | ULongLong | Double | I64 | U64 | Size | SSize => 8,
            I128 | U128 => 16,
        };
        Layout { size, align: size }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Self::Bool
    }

    pub fn is_unsigned(self) -> bool {
        use Primitive::*;
        matches!(self, Bool | UChar | UShort | UInt | ULong | ULongLong | U8 | U16 | U32 | U64 | U128 | Size)
    }
}

impl Type {
    /// Calls `visit` with each type name in this type, without looking behind the names.
    pub fn for_each_mention<'a>(&'a self, visit: &mut impl FnMut(&'a str)) {
        match self {
            Self::Void | Self::Primitive(_) => {}
            Self::Named(name) => visit(name),
            Self::Pointer { to: inner, .. } | Self::Array { of: inner, .. } => inner.for_each_mention(visit),
            Self::Function(signature) => signature.for_each_mention(visit),
        }
    }
}

impl Signature {
    pub fn for_each_mention<'a>(&'a self, visit: &mut impl FnMut(&'a str)) {
        self.returns.for_each_mention(visit);
        self.params.iter().for_each(|param| param.ty.for_each_mention(visit));
    }
}
