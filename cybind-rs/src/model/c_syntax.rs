//! Types and prototypes, written back as C for docs and reports.

use std::fmt::{self, Display};

use super::{Exotic, Parameter, Primitive, Signature, Type};

impl Primitive {
    pub fn c_name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::Char => "char",
            Self::SChar => "signed char",
            Self::UChar => "unsigned char",
            Self::Short => "short",
            Self::UShort => "unsigned short",
            Self::Int => "int",
            Self::UInt => "unsigned int",
            Self::Long => "long",
            Self::ULong => "unsigned long",
            Self::LongLong => "long long",
            Self::ULongLong => "unsigned long long",
            Self::Float => "float",
            Self::Double => "double",
            Self::I8 => "int8_t",
            Self::U8 => "uint8_t",
            Self::I16 => "int16_t",
            Self::U16 => "uint16_t",
            Self::I32 => "int32_t",
            Self::U32 => "uint32_t",
            Self::I64 => "int64_t",
            Self::U64 => "uint64_t",
            Self::I128 => "__int128",
            Self::U128 => "unsigned __int128",
            Self::Size => "size_t",
            Self::SSize => "ssize_t",
        }
    }
}

/// How a parameter that was declared as an array is written.
#[derive(Clone, Copy, PartialEq)]
enum Arrays {
    Decayed,
    AsDeclared,
}

impl Type {
    /// `const char *name`, or the bare type if `name` is empty.
    pub fn declare(&self, name: &str) -> String {
        self.declarator(name.to_owned(), false, Arrays::Decayed)
    }

    /// As [`Self::declare`], with the lengths of a callback's array parameters.
    pub fn declare_with_lens(&self, name: &str) -> String {
        self.declarator(name.to_owned(), false, Arrays::AsDeclared)
    }

    fn declarator(&self, inner: String, constant: bool, arrays: Arrays) -> String {
        let qualifier = if constant { "const " } else { "" };
        let base = |name: &str| format!("{qualifier}{name} {inner}").trim_end().to_owned();
        match self {
            Self::Void => base("void"),
            Self::Primitive(primitive) => base(primitive.c_name()),
            Self::Named(name) => base(name),
            Self::Exotic(exotic) => base(&exotic.to_string()),
            Self::Pointer { to, constant } => {
                let pointer = format!("*{qualifier}{inner}").trim_end().to_owned();
                let binds_tighter = matches!(**to, Self::Array { .. } | Self::Function(_));
                to.declarator(if binds_tighter { format!("({pointer})") } else { pointer }, *constant, arrays)
            }
            Self::Array { of, len: 0 } => of.declarator(format!("{inner}[]"), constant, arrays),
            Self::Array { of, len } => of.declarator(format!("{inner}[{len}]"), constant, arrays),
            Self::Function(signature) => signature.written(&inner, |_| "", arrays),
        }
    }
}

impl Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.declare(""))
    }
}

impl Display for Exotic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LongDouble => formatter.write_str("long double"),
            Self::VaList => formatter.write_str("va_list"),
            Self::Complex(of) => write!(formatter, "{of} _Complex"),
            Self::Vector { of, len } => {
                write!(formatter, "{of} __attribute__((vector_size({len} * sizeof({of}))))")
            }
            Self::Atomic(of) => write!(formatter, "_Atomic({of})"),
            Self::Aligned { of, align } => write!(formatter, "{of} __attribute__((aligned({align})))"),
            Self::Other { spelling, .. } => formatter.write_str(spelling),
        }
    }
}

impl Signature {
    /// `int puts(const char *text)`
    pub fn prototype(&self, name: &str) -> String {
        self.written(name, |param| &param.name, Arrays::Decayed)
    }

    /// `int puts(const char *)`
    pub fn prototype_unnamed(&self, name: &str) -> String {
        self.written(name, |_| "", Arrays::Decayed)
    }

    /// `void digest(char out[20])`
    pub fn prototype_with_lens(&self, name: &str) -> String {
        self.written(name, |param| &param.name, Arrays::AsDeclared)
    }

    fn written(&self, name: &str, name_of: fn(&Parameter) -> &str, arrays: Arrays) -> String {
        let declare = |param: &Parameter| match (&param.ty, param.declared_len) {
            (Type::Pointer { to, constant }, Some(len)) if arrays == Arrays::AsDeclared => {
                to.declarator(format!("{}[{len}]", name_of(param)), *constant, arrays)
            }
            (ty, _) => ty.declarator(name_of(param).to_owned(), false, arrays),
        };
        let mut params: Vec<String> = self.params.iter().map(declare).collect();
        if self.variadic {
            params.push("...".to_owned());
        }
        let params = if params.is_empty() { "void".to_owned() } else { params.join(", ") };
        let prototype = self.returns.declarator(format!("{name}({params})"), false, arrays);
        match &self.convention {
            Some(convention) => format!("{prototype} __attribute__(({convention}))"),
            None => prototype,
        }
    }
}
