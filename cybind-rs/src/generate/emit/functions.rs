//! The functions of `sys`.

use std::ffi::CString;

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use super::docs::Doc;
use super::format::{functions_macro, ident};
use super::scope::Scope;
use super::{constants, reference, status};
use crate::generate::bind::{Fallback, FunctionBinding, names};
use crate::model::release::Release;
use crate::model::{AddedSize, Function, Kind, Primitive, Signature, Type, Variable};

/// One call of `functions!`, which templates/crate/support/functions.rs describes.
pub fn definitions(scope: &Scope<'_>, bindings: &[&FunctionBinding<'_>]) -> TokenStream {
    let functions = bindings.iter().map(|binding| match &binding.item.kind {
        Kind::Function(function) if function.signature.variadic => variadic(scope, binding, function),
        Kind::Function(function) => plain(scope, binding, function),
        Kind::Variable(variable) => global(scope, binding, variable),
        _ => quote!(),
    });
    let library = ident(scope.origin.library);
    functions_macro(quote! {
        #![library = #library]
        #(#functions)*
    })
}

pub fn rust_name(binding: &FunctionBinding<'_>) -> Ident {
    ident(&names::item(binding.defined_as()))
}

/// The facts about a function: its prototype, symbol, first release and reference.
pub fn facts(scope: &Scope<'_>, binding: &FunctionBinding<'_>, declaration: String) -> Doc {
    let name = &binding.item.name;
    let symbol = (binding.symbol != name).then(|| format!("Binds `{}`.", binding.symbol));
    let since =
        scope.unless_first(binding.since).map(|since| format!("Since {}.", scope.named_release(since)));
    let oldest = portable_oldest(scope, binding)
        .map(|oldest| format!("In the portable module it works from {}.", scope.named_release(oldest)));
    let reference = reference::address(scope.module.spec, binding.item).map(|url| format!("See <{url}>."));
    let line = [symbol, since, oldest, absent_fields(scope, binding), reference]
        .into_iter()
        .flatten()
        .reduce(|line, next| format!("{line} {next}"));
    Doc::default().line(format!("`{declaration}`")).comment(binding.item.doc.as_deref()).optional_line(line)
}

/// The output fields that an older library leaves without a value.
fn absent_fields(scope: &Scope<'_>, binding: &FunctionBinding<'_>) -> Option<String> {
    let fields = Vec::from_iter(scope.module.absent_fields(binding).iter().map(|name| format!("`{name}`")));
    let fields = Some(fields.join(", ")).filter(|fields| !fields.is_empty())?;
    Some(format!(
        "An older library may lack {fields}. Such a field gets a stand-in value, and `has_field` tells."
    ))
}

/// The first release on which the portable module's call works, where that is not the first with the symbol.
fn portable_oldest(scope: &Scope<'_>, binding: &FunctionBinding<'_>) -> Option<Release> {
    Some(scope.portable?.function(binding)?.oldest).filter(|oldest| *oldest != binding.since)
}

pub fn deprecation(binding: &FunctionBinding<'_>) -> Option<TokenStream> {
    binding.item.deprecated.then(|| quote!(#[deprecated]))
}

/// What the function's record holds, beyond the defaults of `functions!`.
fn attributes(scope: &Scope<'_>, binding: &FunctionBinding<'_>) -> TokenStream {
    let (function, name) = (binding.item.name.as_str(), rust_name(binding));
    let oldest = portable_oldest(scope, binding)
        .map(|oldest| scope.unless_first(oldest).map_or("any".to_owned(), |oldest| oldest.to_string()));
    let values = [
        ("symbol", (name != binding.symbol).then(|| binding.symbol.to_owned())),
        ("function", (name != function).then(|| function.to_owned())),
        ("since", scope.unless_first(binding.since).map(|since| since.to_string())),
        ("oldest", oldest),
        ("flags", scope.module.spec.guards(function).then(|| "guarded".to_owned())),
    ];
    let attributes = values.into_iter().filter_map(|(key, value)| {
        // A space ends a value in a record. Only an `asm` label could hold one.
        let (key, value) = (ident(key), value?.replace([' ', '\0'], "\u{fffd}"));
        Some(quote!(#[#key = #value]))
    });
    deprecation(binding).into_iter().chain(attributes).collect()
}

/// Names the parameters with `spell`. The names differ from each other and from those `in_use`.
pub fn parameter_names(
    scope: &Scope<'_>,
    signature: &Signature,
    in_use: &[Ident],
    spell: impl Fn(&str) -> String,
) -> Vec<Ident> {
    let mut taken: Vec<String> = Vec::with_capacity(signature.params.len());
    for (position, param) in signature.params.iter().enumerate() {
        let mut name = if param.name.is_empty() {
            format!("arg{}", position + 1)
        } else {
            names::item(&spell(&param.name))
        };
        while taken.contains(&name) || scope.is_constructor(&name) || in_use.iter().any(|used| *used == name)
        {
            name.push('_');
        }
        taken.push(name);
    }
    taken.iter().map(|name| ident(name)).collect()
}

fn plain(scope: &Scope<'_>, binding: &FunctionBinding<'_>, function: &Function) -> TokenStream {
    let signature = &function.signature;
    let doc = facts(scope, binding, signature.prototype(&binding.item.name)).outer();
    let (name, attributes) = (rust_name(binding), attributes(scope, binding));
    let params = parameter_names(scope, signature, &[], str::to_owned);
    let types = signature.params.iter().map(|param| scope.ty(&param.ty));
    let returns = scope.returns(&signature.returns);
    let failure = failure(scope, binding.fallback, &signature.returns);
    let mut arguments: Vec<TokenStream> = params.iter().map(|param| quote!(#param)).collect();
    for AddedSize { position, parameter } in &function.added_sizes {
        let pointee = signature.params.get(*parameter).and_then(|param| scope.index.pointee(&param.ty));
        let pointee = pointee.map(|pointee| scope.ty(pointee));
        arguments.insert(arguments.len().min(*position), quote!(core::mem::size_of::<#pointee>()));
    }
    let passes = (!function.added_sizes.is_empty()).then(|| quote!(#[passes(#(#arguments),*)]));
    quote!(#passes #doc #attributes #failure pub fn #name(#(#params: #types),*) #returns;)
}

fn failure(scope: &Scope<'_>, fallback: Fallback<'_>, returns: &Type) -> Option<TokenStream> {
    let value = match (fallback, scope.index.resolve(returns)) {
        (Fallback::Status, _) => {
            status::import_unavailable(scope);
            return None;
        }
        (Fallback::Number(number), _) => constants::integer(scope, returns, number),
        (Fallback::Text(text), _) => {
            let text = Literal::c_string(&CString::new(text).unwrap_or_default());
            quote!(#text.as_ptr() as _)
        }
        (Fallback::ByType, Type::Void) => quote!(()),
        (Fallback::ByType, Type::Primitive(Primitive::Float)) => quote!(f32::NAN),
        (Fallback::ByType, Type::Primitive(Primitive::Double)) => quote!(f64::NAN),
        (Fallback::ByType, Type::Primitive(Primitive::Bool) | Type::Pointer { .. }) => {
            quote!(Default::default())
        }
        (Fallback::ByType, _) => constants::integer(scope, returns, -1),
    };
    Some(quote!(#[failure = #value]))
}

/// Stable Rust cannot define a variadic function, but can call one through a pointer.
fn variadic(scope: &Scope<'_>, binding: &FunctionBinding<'_>, function: &Function) -> TokenStream {
    let doc = facts(scope, binding, function.signature.prototype(&binding.item.name));
    let doc = doc.line("It is variadic, so this returns a pointer to call it through.");
    address(scope, binding, doc, scope.function_pointer(&function.signature))
}

fn global(scope: &Scope<'_>, binding: &FunctionBinding<'_>, variable: &Variable) -> TokenStream {
    let doc = facts(scope, binding, format!("extern {}", variable.ty.declare(&binding.item.name)));
    let doc = doc.line("It is a global variable, so this returns its address.");
    let pointee = match &variable.ty {
        Type::Array { of, len: 0 } => of,
        ty => ty,
    };
    let pointer = scope.ty(&Type::Pointer { to: Box::new(pointee.clone()), constant: variable.constant });
    address(scope, binding, doc, pointer)
}

fn address(scope: &Scope<'_>, binding: &FunctionBinding<'_>, doc: Doc, pointer: TokenStream) -> TokenStream {
    let (doc, attributes, name) = (doc.outer(), attributes(scope, binding), rust_name(binding));
    quote!(#[address] #doc #attributes pub fn #name() -> Result<#pointer>;)
}
