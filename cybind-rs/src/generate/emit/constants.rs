//! Enumerators and macro constants, and values as Rust expressions.

use std::ffi::CString;

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::docs::Doc;
use super::format::{ident, number};
use super::scope::{Scope, enum_integer, per_target};
use super::types::newtype_of;
use crate::generate::bind::initializers::{self, Assignment, Destination, Step};
use crate::generate::bind::{ConstantBinding, names};
use crate::model::{Kind, PerTarget, Primitive, Target, Type, Value};

pub fn definitions(scope: &Scope<'_>, constants: &[&ConstantBinding<'_>]) -> TokenStream {
    constants.iter().map(|constant| definition(scope, constant)).collect()
}

fn definition(scope: &Scope<'_>, constant: &ConstantBinding<'_>) -> TokenStream {
    let name = ident(&names::item(constant.name));
    per_target(&by_target(scope, &constant.ty, &constant.value), |(target, value)| {
        let doc = Doc::default().comment(constant.doc).optional_line(history(scope, constant)).outer();
        let (ty, value) = typed_value(scope, &constant.ty, value, *target);
        quote!(#doc pub const #name: #ty = #value;)
    })
}

/// Says which release introduced the constant, and which release gave it this value or type.
fn history(scope: &Scope<'_>, constant: &ConstantBinding<'_>) -> Option<String> {
    let since =
        scope.unless_first(constant.since).map(|since| format!("Since {}.", scope.named_release(since)));
    let revision = constant.origin.release;
    let changed =
        (revision > constant.since).then(|| format!("Changed in {}.", scope.named_release(revision)));
    since.into_iter().chain(changed).reduce(|since, changed| format!("{since} {changed}"))
}

/// A struct's members may lie elsewhere on Windows, even if they have the same values.
pub fn by_target<'v>(
    scope: &Scope<'_>,
    ty: &Type,
    value: &'v PerTarget<Value>,
) -> PerTarget<(Target, &'v Value)> {
    let (linux, windows) = (value.on(Target::Linux), value.on(Target::Windows));
    let text = |value: &Value, target: Target| typed_value(scope, ty, value, target).1.to_string();
    let is_same = linux == windows
        && (!matches!(linux, Value::Members(_))
            || text(linux, Target::Linux) == text(windows, Target::Windows));
    if is_same {
        PerTarget::Same((Target::Linux, linux))
    } else {
        PerTarget::Split { linux: (Target::Linux, linux), windows: (Target::Windows, windows) }
    }
}

/// The statements that give a struct: zeros, then each member that its initialiser sets.
pub fn record(scope: &Scope<'_>, ty: &Type, value: &Value, target: Target) -> TokenStream {
    let members: &[(String, Value)] = if let Value::Members(members) = value { members } else { &[] };
    let (record, rust_ty) = (scope.local("value"), scope.ty(ty));
    let assign = |Assignment { place, ty, value }: Assignment<'_>| match (place, value) {
        (Destination::Bits { offset, width }, &Value::Int(value)) => {
            let (offset, width, value) = (number(offset), number(width), number(value));
            quote!(unsafe { support::write_bits(&mut #record, #offset, #width, #value) };)
        }
        (Destination::Bits { .. }, _) => quote!(),
        (Destination::Path(steps), _) => {
            let steps = steps.iter().map(|step| match step {
                Step::Field(name) => {
                    let name = ident(name);
                    quote!(.#name)
                }
                Step::Element(position) => {
                    let position = number(*position);
                    quote!([#position])
                }
                Step::Unwrap => quote!(.0),
            });
            let value = match value {
                Value::Int(value) => integer(scope, ty, *value),
                _ => {
                    let (_, literal) = typed_value(scope, ty, value, target);
                    if matches!(value, Value::Text(_)) { quote!(#literal.as_ptr() as _) } else { literal }
                }
            };
            quote!(#record #(#steps)* = #value;)
        }
    };
    let assignments = initializers::assignments(scope.index, ty, members, target).unwrap_or_default();
    if assignments.is_empty() {
        return quote!(unsafe { core::mem::zeroed() });
    }
    let assignments = assignments.into_iter().map(assign);
    quote!(let mut #record: #rust_ty = unsafe { core::mem::zeroed() }; #(#assignments)* #record)
}

fn typed_value(scope: &Scope<'_>, ty: &Type, value: &Value, target: Target) -> (TokenStream, TokenStream) {
    match value {
        Value::Int(value) => {
            // C makes such a literal a `long long` where `long` is too short for it.
            let widened = match ty {
                Type::Primitive(Primitive::Long) if i32::try_from(*value).is_err() => {
                    &Type::Primitive(Primitive::I64)
                }
                Type::Primitive(Primitive::ULong) if u32::try_from(*value).is_err() => {
                    &Type::Primitive(Primitive::U64)
                }
                _ => ty,
            };
            (scope.ty(widened), integer(scope, widened, *value))
        }
        Value::Members(members) => {
            let statements = record(scope, ty, value, target);
            (scope.ty(ty), if members.is_empty() { statements } else { quote!({ #statements }) })
        }
        Value::Float(bits) => (scope.ty(ty), float(scope, ty, f64::from_bits(*bits))),
        Value::Text(text) => {
            let bytes: Vec<u8> = text.chars().map(|letter| letter as u8).collect();
            let (ty, literal) = match CString::new(bytes.as_slice()) {
                Ok(text) => (quote!(&CStr), Literal::c_string(&text)),
                Err(_) => (quote!(&[u8]), Literal::byte_string(&bytes)),
            };
            (ty, quote!(#literal))
        }
    }
}

fn float(scope: &Scope<'_>, ty: &Type, value: f64) -> TokenStream {
    let single = scope.index.primitive(ty) == Some(Primitive::Float);
    let (rust, value) = if single { (quote!(f32), f64::from(value as f32)) } else { (quote!(f64), value) };
    let sign = value.is_sign_negative().then(|| quote!(-));
    if value.is_nan() {
        return quote!(#rust::NAN);
    } else if value.is_infinite() {
        return quote!(#sign #rust::INFINITY);
    }
    let digits = if single { format!("{:?}", value.abs() as f32) } else { format!("{:?}", value.abs()) };
    let literal = digits.parse().unwrap_or_else(|_| Literal::f64_unsuffixed(value.abs()));
    quote!(#sign #literal)
}

/// `value` converted to `ty` as C would.
pub fn integer(scope: &Scope<'_>, ty: &Type, value: i64) -> TokenStream {
    match (scope.index.resolve(ty), scope.index.definition(ty).map(|item| &item.kind)) {
        (Type::Primitive(Primitive::Bool), _) => {
            let truth = value != 0;
            quote!(#truth)
        }
        (Type::Primitive(Primitive::Float | Primitive::Double), _) => float(scope, ty, value as f64),
        // The sign of `char` and the size of `long` depend on the target.
        (Type::Primitive(Primitive::Char | Primitive::ULong), _) if value < 0 => {
            let value = Literal::u64_suffixed(value.cast_unsigned());
            quote!(#value as _)
        }
        (Type::Primitive(primitive), _) => wrapped(*primitive, value),
        (Type::Pointer { to, .. }, _) if matches!(scope.index.resolve(to), Type::Function(_)) => quote!(None),
        (Type::Pointer { .. }, _) => {
            let address = number(value.cast_unsigned());
            quote!(support::address(#address))
        }
        (_, Some(Kind::Enum(definition))) => {
            let value = wrapped(enum_integer(definition.size), value);
            match newtype_of(scope, ty) {
                Some(_) => {
                    let newtype = scope.ty(ty);
                    quote!(#newtype(#value))
                }
                None => value,
            }
        }
        _ => quote!(Default::default()),
    }
}

fn wrapped(primitive: Primitive, value: i64) -> TokenStream {
    let unused_bits = 64u64.saturating_sub(primitive.layout(Target::Linux).size * 8);
    if primitive.is_unsigned() {
        number(value.cast_unsigned() << unused_bits >> unused_bits)
    } else {
        number(value << unused_bits >> unused_bits)
    }
}
