//! C types as declarations use them.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::target::{Layout, Target};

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
    Exotic(Box<Exotic>),
}

/// A type beyond what C and Rust have in common.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exotic {
    LongDouble,
    /// As a parameter, it is a pointer on every target.
    VaList,
    Complex(Type),
    Vector {
        of: Type,
        len: u64,
    },
    Atomic(Type),
    /// What a typedef with an `aligned` attribute stands for.
    Aligned {
        of: Type,
        align: u64,
    },
    /// `__float128`, `_Float16` and the like, with the layout on Linux.
    Other {
        spelling: String,
        layout: Option<Layout>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signature {
    pub returns: Type,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub params: Vec<Parameter>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub variadic: bool,
    /// The attribute that gives it another calling convention than the target's own: `ms_abi`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub convention: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Parameter {
    /// Empty if the header gives none, and always inside a `Type::Function`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(rename = "type")]
    pub ty: Type,
    /// 20 for `char out[20]`, also from behind a typedef. `ty` is then the pointer that it decays to.
    #[serde(default, rename = "len", skip_serializing_if = "Option::is_none")]
    pub declared_len: Option<u64>,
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

impl Exotic {
    /// The type that it is made of.
    pub fn inner(&self) -> Option<&Type> {
        match self {
            Self::Complex(of) | Self::Vector { of, .. } | Self::Atomic(of) | Self::Aligned { of, .. } => {
                Some(of)
            }
            Self::LongDouble | Self::VaList | Self::Other { .. } => None,
        }
    }
}

impl From<Exotic> for Type {
    fn from(exotic: Exotic) -> Self {
        Self::Exotic(Box::new(exotic))
    }
}

impl Type {
    pub fn is_va_list(&self) -> bool {
        matches!(self, Self::Exotic(exotic) if **exotic == Exotic::VaList)
    }

    /// The named type that this type holds by value, also as the element of an array.
    pub fn held_name(&self) -> Option<&str> {
        match self {
            Self::Named(name) => Some(name),
            Self::Array { of, .. } => of.held_name(),
            Self::Exotic(exotic) => exotic.inner()?.held_name(),
            _ => None,
        }
    }

    /// Calls `visit` with this type and each type in it, without looking behind names.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Type)) {
        visit(self);
        match self {
            Self::Void | Self::Primitive(_) | Self::Named(_) => {}
            Self::Pointer { to: inner, .. } | Self::Array { of: inner, .. } => inner.walk(visit),
            Self::Function(signature) => signature.types().for_each(|ty| ty.walk(visit)),
            Self::Exotic(exotic) => exotic.inner().into_iter().for_each(|inner| inner.walk(visit)),
        }
    }

    /// Calls `visit` with each type name in this type, without looking behind the names.
    pub fn for_each_mention<'a>(&'a self, visit: &mut impl FnMut(&'a str)) {
        self.walk(&mut |ty| {
            if let Self::Named(name) = ty {
                visit(name);
            }
        });
    }

    /// The type without the declared lengths of array parameters. To Rust, a callback's `out[20]` and
    /// `out[32]` are the same pointer.
    pub fn without_declared_lens(&self) -> Cow<'_, Self> {
        let mut has_any = false;
        self.walk(&mut |ty| {
            has_any |=
                matches!(ty, Self::Function(it) if it.params.iter().any(|it| it.declared_len.is_some()));
        });
        let mut ty = Cow::Borrowed(self);
        if has_any {
            ty.to_mut().forget_declared_lens();
        }
        ty
    }

    fn forget_declared_lens(&mut self) {
        match self {
            Self::Pointer { to: inner, .. } | Self::Array { of: inner, .. } => inner.forget_declared_lens(),
            Self::Function(signature) => {
                signature.returns.forget_declared_lens();
                for param in &mut signature.params {
                    param.declared_len = None;
                    param.ty.forget_declared_lens();
                }
            }
            _ => {}
        }
    }
}

impl Signature {
    /// The return type, then those of the parameters.
    pub fn types(&self) -> impl Iterator<Item = &Type> {
        [&self.returns].into_iter().chain(self.params.iter().map(|param| &param.ty))
    }
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
