//! The functions of `sys`.

use std::ffi::CString;

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use super::docs::Doc;
use super::format::{ident, text_table};
use super::scope::Scope;
use super::{calls, constants, loading, status};
use crate::bind::{Fallback, FunctionBinding, names};
use crate::model::{Function, Kind, Primitive, Signature, Type, Variable};

pub fn definition(scope: &Scope<'_>, binding: &FunctionBinding<'_>) -> TokenStream {
    match &binding.item.kind {
        Kind::Function(function) if function.signature.variadic => variadic(scope, binding, function),
        Kind::Function(function) => plain(scope, binding, function),
        Kind::Variable(variable) => global(scope, binding, variable),
        _ => quote!(),
    }
}

/// One table with an enum for its index, which compiles much faster than a static for each symbol.
pub fn symbols(scope: &Scope<'_>, bindings: &[&FunctionBinding<'_>]) -> TokenStream {
    let (library, file) = (ident(scope.origin.library), loading::static_name(&scope.module.file.linux));
    let (release, count) = (scope.origin.release.to_string(), Literal::usize_unsuffixed(bindings.len()));
    let variants = bindings.iter().map(|binding| rust_name(binding));
    let rows =
        text_table(bindings.iter().map(|binding| {
            [binding.since.to_string(), binding.item.name.clone(), binding.symbol.to_owned()]
        }));
    quote! {
        use crate::libraries::#library::loading::#file as LIBRARY;
        use crate::loader::{Slot, Table};
        /// In the order of the rows of `TABLE`.
        pub(crate) enum symbols { #(#variants),* }
        static TABLE: Table<[Slot; #count]> = Table::new(&LIBRARY, #release, #rows);
        rows_of!(TABLE);
    }
}

pub fn rust_name(binding: &FunctionBinding<'_>) -> Ident {
    ident(&names::item(binding.defined_as()))
}

/// The facts about a function: its prototype, symbol, first release and reference.
pub fn facts(scope: &Scope<'_>, binding: &FunctionBinding<'_>, declaration: String) -> Doc {
    let name = &binding.item.name;
    let mut line = format!("Since {}.", scope.named_release(binding.since));
    if binding.symbol != name {
        line = format!("Binds `{}`. {line}", binding.symbol);
    }
    if let Some(url) = &scope.module.spec.about.reference {
        let url = url
            .replace("{name}", name)
            .replace(|letter: char| letter.is_whitespace() || "<>".contains(letter), "");
        // rustc parses each comment that has a `[`, in search of links.
        line.push_str(&format!(" See <{url}>."));
    }
    Doc::default().line(format!("`{declaration}`")).comment(binding.item.doc.as_deref()).line(line)
}

pub fn deprecation(binding: &FunctionBinding<'_>) -> Option<TokenStream> {
    binding.item.deprecated.then(|| quote!(#[deprecated]))
}

/// Distinct names for the parameters, from those that `spell` gives, that shadow nothing in use.
pub fn parameter_names(
    scope: &Scope<'_>,
    binding: &FunctionBinding<'_>,
    signature: &Signature,
    spell: impl Fn(&str) -> String,
) -> Vec<Ident> {
    let locals = ["returned", "room", "status"].map(|local| scope.local(local));
    let in_use: Vec<Ident> = locals.into_iter().chain([ident("check"), rust_name(binding)]).collect();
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
    let (name, deprecation) = (rust_name(binding), deprecation(binding));
    let params = parameter_names(scope, binding, signature, str::to_owned);
    let types = signature.params.iter().map(|param| scope.ty(&param.ty));
    let returns = scope.returns(&signature.returns);
    let call = calls::function(params.len());
    let fallback = fallback(scope, binding.fallback, &signature.returns);
    quote! {
        #doc #deprecation #[inline]
        pub unsafe fn #name(#(#params: #types),*) #returns { support::#call(symbols::#name, #(#params,)* #fallback) }
    }
}

fn fallback(scope: &Scope<'_>, fallback: Fallback<'_>, returns: &Type) -> TokenStream {
    let value = match (fallback, scope.index.resolve(returns)) {
        (Fallback::Status, _) => return status::helper(scope, "unavailable"),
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
    quote!(|_| #value)
}

/// Stable Rust cannot define a variadic function, but can call one through a pointer.
fn variadic(scope: &Scope<'_>, binding: &FunctionBinding<'_>, function: &Function) -> TokenStream {
    let doc = facts(scope, binding, function.signature.prototype(&binding.item.name));
    let doc = doc.line("It is variadic, so this returns a pointer to call it through.").outer();
    let (name, deprecation, pointer) =
        (rust_name(binding), deprecation(binding), scope.function_pointer(&function.signature));
    quote! {
        #doc #deprecation #[inline]
        pub fn #name() -> Result<#pointer> { Ok(unsafe { core::mem::transmute(symbols::#name.resolve()?) }) }
    }
}

fn global(scope: &Scope<'_>, binding: &FunctionBinding<'_>, variable: &Variable) -> TokenStream {
    let doc = facts(scope, binding, format!("extern {}", variable.ty.declare(&binding.item.name)));
    let doc = doc.line("It is a global variable, so this returns its address.").outer();
    let pointee = match &variable.ty {
        Type::Array { of, len: 0 } => of,
        ty => ty,
    };
    let (name, deprecation) = (rust_name(binding), deprecation(binding));
    let pointer = scope.ty(&Type::Pointer { to: Box::new(pointee.clone()), constant: variable.constant });
    quote!(#doc #deprecation #[inline] pub fn #name() -> Result<#pointer> { Ok(symbols::#name.resolve()?.as_ptr().cast()) })
}
