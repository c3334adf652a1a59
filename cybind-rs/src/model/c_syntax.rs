//! Types and prototypes, written back as C for docs and reports.

use std::fmt::{self, Display};

use super::{Primitive, Signature, Type};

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

impl Type {
    /// `const char *name`, or the bare type if `name` is empty.
    pub fn declare(&self, name: &str) -> String {
        self.declarator(name.to_owned(), false)
    }

    fn declarator(&self, inner: String, constant: bool) -> String {
        let qualifier = if constant { "const " } else { "" };
        let base = |name: &str| format!("{qualifier}{name} {inner}").trim_end().to_owned();
        match self {
            Self::Void => base("void"),
            Self::Primitive(primitive) => base(primitive.c_name()),
            Self::Named(name) => base(name),
            Self::Pointer { to, constant } => {
                let pointer = format!("*{qualifier}{inner}").trim_end().to_owned();
                let binds_tighter = matches!(**to, Self::Array { .. } | Self::Function(_));
                to.declarator(if binds_tighter { format!("({pointer})") } else { pointer }, *constant)
            }
            Self::Array { of, len: 0 } => of.declarator(format!("{inner}[]"), constant),
            Self::Array { of, len } => of.declarator(format!("{inner}[{len}]"), constant),
            Self::Function(signature) => signature.prototype_unnamed(&inner),
        }
    }
}

impl Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.declare(""))
    }
}

impl Signature {
    /// `int puts(const char *text)`
    pub fn prototype(&self, name: &str) -> String {
        self.with_params(name, self.params.iter().map(|param| param.ty.declare(&param.name)).collect())
    }

    /// `int puts(const char *)`
    pub fn prototype_unnamed(&self, name: &str) -> String {
        self.with_params(name, self.params.iter().map(|param| param.ty.to_string()).collect())
    }

    fn with_params(&self, name: &str, mut params: Vec<String>) -> String {
        if self.variadic {
            params.push("...".to_owned());
        }
        let params = if params.is_empty() { "void".to_owned() } else { params.join(", ") };
        self.returns.declare(&format!("{name}({params})"))
    }
}
