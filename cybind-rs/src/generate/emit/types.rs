//! Typedefs, enums, structs and unions.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::docs::Doc;
use super::format::{ident, number};
use super::scope::{Scope, enum_integer, per_target, primitive_type};
use super::{accessors, constants};
use crate::generate::bind::{
    Accessor, AccessorKind, Conversion, Packing, RecordBinding, Slot, TypeBinding, names,
};
use crate::model::{Enum, Field, Item, Kind, Layout, PerTarget, Primitive, Record, Target, Type};

pub fn definitions(scope: &Scope<'_>, types: &[&TypeBinding<'_>]) -> TokenStream {
    types.iter().map(|ty| definition(scope, ty)).collect()
}

fn definition(scope: &Scope<'_>, binding: &TypeBinding<'_>) -> TokenStream {
    let item = binding.item;
    let name = ident(&names::item(&item.name));
    let doc = |c_text: Option<&str>| {
        let summary =
            c_text.map_or_else(|| "A type that has no name in C.".to_owned(), |text| format!("`{text}`"));
        let doc = Doc::default().line(summary).comment(item.doc.as_deref());
        if item.deprecated { doc.line("Deprecated in C.") } else { doc }.outer()
    };
    let comment = Doc::default().comment(item.doc.as_deref()).outer_in_macro();
    match (&item.kind, &binding.record) {
        // A `type` alias of a newtype could not be used as its constructor.
        (Kind::Typedef(target), _) if let Some(definition) = newtype_of(scope, target) => {
            let (unit, original) = (scope.type_unit(&definition.name), ident(&names::item(&definition.name)));
            let path = if Some(unit) == scope.unit { quote!(self) } else { unit.path_from(None) };
            quote!(pub use #path::#original as #name;)
        }
        (Kind::Typedef(target), _) => {
            let (doc, target) =
                (doc(Some(&format!("typedef {}", target.declare(&item.name)))), scope.ty(target));
            quote!(#doc pub type #name = #target;)
        }
        (Kind::Enum(Enum { spelling, size, .. }), _) => {
            let (integer, library) = (primitive_type(enum_integer(*size)), ident(scope.origin.library));
            if spelling.is_some() {
                quote!(c_enum!(#comment #name: #integer, #library);)
            } else {
                let doc = doc(None);
                quote!(#doc pub type #name = #integer;)
            }
        }
        (Kind::Record(record @ Record { layout: Some(layout), .. }), Some(bound)) => {
            let doc = doc(record.spelling.as_deref());
            let body = record_body(scope, &item.name, record, bound);
            let checks = layout_checks(scope, &item.name, record, *layout);
            let traits = plain_data(scope, &item.name, record, bound);

            let conversions = bound.conversion.as_ref().map(|conversion| conversions(&name, conversion));
            let accessors = accessors::methods(scope, &name, &bound.accessors);
            quote!(#doc #body #checks #traits #accessors #conversions)
        }
        (Kind::Record(_), _) => quote!(opaque!(#comment #name);),
        _ => quote!(),
    }
}

/// rustc checks that the sizes agree, and the spec vouches for the rest.
fn conversions(record: &Ident, conversion: &Conversion<'_>) -> TokenStream {
    let (feature, path) = (conversion.dependency, conversion.ty.split("::").map(ident));
    let (ours, theirs) = (quote!(#record), quote!(#(::#path)*));
    let from = |(from, to): (&TokenStream, &TokenStream)| {
        quote! {
            #[cfg(feature = #feature)]
            #[cfg_attr(docsrs, doc(cfg(feature = #feature)))]
            impl From<#from> for #to {
                #[inline]
                fn from(bits: #from) -> Self { unsafe { core::mem::transmute(bits) } }
            }
        }
    };
    [(&ours, &theirs), (&theirs, &ours)].into_iter().map(from).collect()
}

/// The enum that `ty` is, if that is a newtype in Rust.
pub fn newtype_of<'a>(scope: &Scope<'a>, ty: &Type) -> Option<&'a Item> {
    scope.index.definition(ty).filter(|item| matches!(item.kind, Kind::Enum(Enum { spelling: Some(_), .. })))
}

pub fn field_name(parent: &str, record: &Record, field: &Field) -> Ident {
    ident(&names::field(parent, record, field))
}

/// A slot's name, and its declaration.
fn slot_field(scope: &Scope<'_>, parent: &str, record: &Record, slot: &Slot<'_>) -> (Ident, TokenStream) {
    let private = |name: String, element: Primitive, len: u64| {
        let (name, element, len) =
            (ident(&names::unused_field(record, &name)), primitive_type(element), number(len));
        (name.clone(), quote!(#name: [#element; #len]))
    };
    match *slot {
        Slot::Field(field) | Slot::Unaligned(field) => {
            let (name, ty) = (field_name(parent, record, field), scope.ty(&field.ty));
            let ty = if matches!(slot, Slot::Unaligned(_)) { quote!(crate::Unaligned<#ty>) } else { ty };
            let doc = Doc::default().comment(field.doc.as_deref()).outer();
            let head = if field.name.is_some() { quote!(#doc pub) } else { quote!(pub(crate)) };
            (name.clone(), quote!(#head #name: #ty))
        }
        Slot::Bytes { offset, size } => private(format!("_bytes_at_{offset}"), Primitive::U8, size),
        Slot::Aligner { offset, align } => private(format!("_padding_to_{offset}"), enum_integer(align), 0),
    }
}

fn record_body(scope: &Scope<'_>, c_name: &str, record: &Record, bound: &RecordBinding<'_>) -> TokenStream {
    let name = ident(&names::item(c_name));
    let (names, fields): (Vec<Ident>, Vec<TokenStream>) =
        bound.layout.slots.iter().map(|slot| slot_field(scope, c_name, record, slot)).unzip();
    let repr = |packing: &Packing| {
        let (modifier, align) = match *packing {
            Packing::Natural => return quote!(repr(C)),
            Packing::Aligned(align) => (ident("align"), number(align)),
            Packing::Packed(align) => (ident("packed"), number(align)),
        };
        quote!(repr(C, #modifier(#align)))
    };
    let [linux, windows] = [Target::Linux, Target::Windows].map(|it| repr(bound.layout.packing.on(it)));
    let repr = match bound.layout.packing {
        PerTarget::Same(_) => quote!(#[#linux]),
        PerTarget::Split { .. } => quote!(#[cfg_attr(not(windows), #linux)] #[cfg_attr(windows, #windows)]),
    };
    let text_getter = |field: &Ident| {
        let is_its_text =
            |it: &&Accessor<'_>| matches!(it.kind, AccessorKind::Text) && it.path == [field.to_string()];
        bound.accessors.iter().find(is_its_text).map(|accessor| ident(&accessor.getter))
    };
    let is_packed = |target: Target| matches!(bound.layout.packing.on(target), Packing::Packed(_));
    if record.union {
        quote!(#repr pub union #name { #(#fields,)* } unread_debug!(#name);)
    } else if names.iter().any(|field| text_getter(field).is_some()) {
        let shown = names.iter().map(|field| {
            text_getter(field).map_or_else(|| quote!(#field), |getter| quote!(#field = #getter))
        });
        quote!(#repr pub struct #name { #(#fields,)* } text_debug!(#name #(, #shown)*);)
    } else if is_packed(Target::Linux) || is_packed(Target::Windows) {
        quote!(#repr #[derive(Debug)] pub struct #name { #(#fields,)* })
    } else {
        quote!(#repr pub struct #name { #(#fields,)* } field_debug!(#name #(, #names)*);)
    }
}

fn layout_checks(scope: &Scope<'_>, c_name: &str, record: &Record, layout: PerTarget<Layout>) -> TokenStream {
    let name = ident(&names::item(c_name));
    let placed =
        || record.fields.iter().enumerate().filter(|(_, field)| field.bit_width.is_none() && !record.union);
    let facts = |target: Target| -> (Layout, Vec<u64>) {
        (*layout.on(target), placed().map(|(_, field)| field.bit_offset.on(target) / 8).collect())
    };
    per_target(&PerTarget::new(facts(Target::Linux), facts(Target::Windows)), |(layout, offsets)| {
        let (size, align) = (number(layout.size), number(layout.align));
        let (mut checked, mut implied) = (Vec::new(), Vec::new());
        for ((position, field), offset) in placed().zip(offsets) {
            let (field, offset) = (field_name(c_name, record, field), number(*offset));
            let list =
                if is_inside_a_run(scope, &record.fields, position) { &mut implied } else { &mut checked };
            list.push(quote!(#field at #offset));
        }
        let implied = (!implied.is_empty()).then(|| quote!(; #(#implied),*));
        quote!(layout!(#name, size #size, align #align #(, #checked)* #implied);)
    })
}

/// Whether a field lies directly between two fields of its own type. Rust spaces such fields evenly, so checking
/// the offsets of the outer two is enough. Each check that is left out saves compile time.
fn is_inside_a_run(scope: &Scope<'_>, fields: &[Field], position: usize) -> bool {
    let Some([before, field, after]) =
        position.checked_sub(1).and_then(|start| fields[start..].first_chunk())
    else {
        return false;
    };
    let touch = |first: &Field, second: &Field, target: Target| {
        let bits = scope.index.layout(&first.ty, target).map(|layout| layout.size.saturating_mul(8));
        second.bit_offset.on(target).checked_sub(*first.bit_offset.on(target)) == bits
    };
    [before, after].iter().all(|other| other.ty == field.ty && other.bit_width.is_none())
        && [Target::Linux, Target::Windows]
            .into_iter()
            .all(|target| touch(before, field, target) && touch(field, after, target))
}

fn plain_data(scope: &Scope<'_>, c_name: &str, record: &Record, bound: &RecordBinding<'_>) -> TokenStream {
    let name = ident(&names::item(c_name));
    if let Some(default) = bound.default {
        let ty = Type::Named(c_name.to_owned());
        let default = per_target(&constants::by_target(scope, &ty, &default.value), |(target, value)| {
            let statements = constants::record(scope, &ty, value, *target);
            quote!(impl Default for #name { #[inline] fn default() -> Self { #statements } })
        });
        return quote!(plain_data!(#name without Default); #default);
    }
    match bound.version {
        Some((field, value)) => per_target(&value, |value| {
            let (field, value) =
                (field_name(c_name, record, field), constants::integer(scope, &field.ty, *value));
            quote!(plain_data!(#name, #field = #value);)
        }),
        None => quote!(plain_data!(#name);),
    }
}
