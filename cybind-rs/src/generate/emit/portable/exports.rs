//! The public modules of one portable library.

use proc_macro2::TokenStream;
use quote::quote;

use super::root;
use crate::base::error::Result;
use crate::generate::bind::{Wrapping, names};
use crate::generate::emit::Files;
use crate::generate::emit::contents::Contents;
use crate::generate::emit::docs::{Doc, escape};
use crate::generate::emit::exports::{self, ByVariant};
use crate::generate::emit::format::{ident, rust_file};
use crate::generate::emit::handwritten::Handwritten;
use crate::generate::emit::scope::{Scope, TypeUnits};
use crate::generate::emit::unit::Unit;
use crate::generate::portable::{Portable, Vintage};
use crate::spec::Specs;

pub fn files(
    specs: &Specs,
    portable: &Portable<'_>,
    contents: &Contents<'_>,
    handwritten: &Handwritten<'_>,
) -> Result<Files> {
    let mut scope = Scope::new(specs, portable.base(), TypeUnits::new(portable.base()), None);
    scope.functions = &portable.parts[0].functions;
    let file = |(name, tokens): (&str, TokenStream)| {
        let path = format!("src/portable/{}/{name}", portable.spec.name);
        rust_file(&path, tokens).map(|text| (path, text))
    };
    [
        ("sys.rs", sys(&scope, portable, contents)),
        ("mod.rs", library(&scope, portable, contents, handwritten)),
    ]
    .into_iter()
    .map(file)
    .collect()
}

fn sys(scope: &Scope<'_>, portable: &Portable<'_>, contents: &Contents<'_>) -> TokenStream {
    let mut lists = ByVariant::new();
    for part in &portable.parts {
        let plain = lists.entry(None).or_default();
        for (ty, suffix) in &part.types {
            plain.add(
                Unit::of_type(ty),
                &names::item(&ty.item.name),
                &names::item(&format!("{}{suffix}", ty.item.name)),
            );
        }
        for (constant, suffix) in &part.constants {
            let name = names::item(&format!("{}{suffix}", constant.name));
            plain.add(Unit::of_constant(constant), &names::item(constant.name), &name);
        }
        for binding in &part.functions {
            let Some(name) = binding.portable_name() else { continue };
            let others = (part.vintage == Vintage::Base).then(|| binding.other_names(scope.index));
            for name in others.into_iter().flatten().chain([name]) {
                let defined = names::item(binding.defined_as());
                lists.entry(binding.variant).or_default().add(
                    Unit::of_function(binding),
                    &defined,
                    &names::item(name),
                );
            }
        }
    }
    let (doc, lists) = (exports::sys_doc(scope), exports::reexports(scope, lists, contents));
    quote!(#doc #lists)
}

fn library(
    scope: &Scope<'_>,
    portable: &Portable<'_>,
    contents: &Contents<'_>,
    handwritten: &Handwritten<'_>,
) -> TokenStream {
    let mut lists = ByVariant::new();
    for binding in portable.parts.iter().flat_map(|part| &part.functions) {
        let name = binding.portable.as_ref().and_then(|facts| facts.names.as_ref()?.wrapper.as_ref());
        if let (Wrapping::Generated { wrapper, defined_as, .. }, Some(unit), Some(name)) =
            (&binding.wrapping, Unit::of_wrapper(binding), name)
        {
            for form in wrapper.forms(defined_as) {
                lists.entry(form.variant.or(binding.variant)).or_default().add(unit, &form.defined_as, name);
            }
        }
    }
    let doc = Doc::default()
        .line(format!("{}, on whichever release is installed.", escape(&portable.spec.about.title)))
        .text(&format!(
            "It has the functions and types of {}. Where the loaded library is of another release, a call is \
             translated, or else fails with an error that names the release that it needs.",
            scope.named_release(scope.origin.release)
        ))
        .line("Wrappers return their outputs in a [`Result`]. [`sys`] has the C declarations.")
        .inner();
    let (lists, library) = (exports::reexports(scope, lists, contents), ident(scope.origin.library));
    let queries = exports::queries(scope, quote!(LIBRARY.bind_by_name(function).is_ok()));
    let load_from = exports::load_from();
    let children = if portable.shares_handwritten() {
        handwritten_of_base(scope, handwritten)
    } else {
        exports::handwritten_modules(scope, handwritten)
    };
    quote! {
        #doc
        pub mod sys;
        #[doc(no_inline)]
        pub use crate::{Error, Result};
        #lists
        use crate::libraries::#library::portable::PORTABLE as LIBRARY;
        #queries
        #load_from
        #[doc(hidden)]
        pub fn __bind(function: &str) -> Result<std::ptr::NonNull<std::ffi::c_void>, crate::LoadError> {
            LIBRARY.bind_to_call(function)
        }
        #children
    }
}

fn handwritten_of_base(scope: &Scope<'_>, handwritten: &Handwritten<'_>) -> Option<TokenStream> {
    let children = handwritten.children.get(&scope.origin)?.keys().map(|name| ident(name));
    let base = root::base_name(scope.module);
    Some(quote!(#(pub use super::#base::#children::*;)*))
}
