//! What in a C declaration has no form in Rust.

use super::{Binder, passing};
use crate::model::{Exotic, Item, Kind, Record, Signature, Target, Type};

impl Binder<'_> {
    /// Why Rust cannot bind `item`, whatever becomes of the types that it names.
    pub(super) fn obstacle(&self, item: &Item) -> Option<String> {
        let reason = match &item.kind {
            Kind::Inline(_) => Some("it is defined in the header, so the library has no symbol"),
            Kind::Function(function) => self.in_signature(&function.signature),
            Kind::Variable(variable) if variable.thread_local => Some("it is thread-local"),
            Kind::Variable(variable) => self.in_type(&variable.ty),
            Kind::Constant(constant) => self.in_type(&constant.ty),
            Kind::Typedef(ty) => self.in_type(ty),
            Kind::Record(record) => self.in_record(record),
            Kind::Enum(_) | Kind::Unbound(_) => None,
        };
        reason.map(str::to_owned)
    }

    fn in_record(&self, record: &Record) -> Option<&'static str> {
        let layout = *record.layout?.on(Target::Linux);
        if !layout.size.is_multiple_of(layout.align) {
            return Some("its size is not a multiple of its alignment");
        }
        record.fields.iter().find_map(|field| self.in_type(&field.ty))
    }

    fn in_type(&self, ty: &Type) -> Option<&'static str> {
        match ty {
            Type::Void | Type::Primitive(_) | Type::Named(_) => None,
            Type::Pointer { to, .. } if to.is_va_list() => None,
            Type::Pointer { to: inner, .. } | Type::Array { of: inner, .. } => self.in_type(inner),
            Type::Function(signature) => self.in_signature(signature),
            Type::Exotic(exotic) => Some(match **exotic {
                Exotic::LongDouble => "Rust has no `long double`",
                Exotic::VaList => "stable Rust cannot make a `va_list`",
                Exotic::Complex(_) => "Rust has no complex numbers",
                Exotic::Vector { .. } => "Rust cannot pass vector types to C",
                Exotic::Atomic(_) => "Rust has no `_Atomic` types",
                Exotic::Aligned { .. } => "a Rust alias cannot change the alignment of its type",
                Exotic::Other { .. } => "Rust has no form of a type that it uses",
            }),
        }
    }

    fn in_signature(&self, signature: &Signature) -> Option<&'static str> {
        if signature.convention.is_some() {
            return Some("it does not use C's calling convention");
        }
        if signature.types().any(|ty| self.index.record(ty).is_some_and(|record| record.layout.is_none())) {
            return Some("it passes an opaque type by value");
        }
        signature.types().filter(|ty| !ty.is_va_list()).find_map(|ty| self.in_type(ty)).or_else(|| {
            (!passing::agrees_with_c(self.index, signature))
                .then_some("it passes a struct or union by value that Rust would not pass as C does")
        })
    }
}
