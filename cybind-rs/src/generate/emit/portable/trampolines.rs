//! The C functions through which a slot calls a handwritten adapter.
//!
//! Each passes the library's function with its type, so rustc checks the adapter against the older header.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::generate::bind::{FunctionBinding, Module};
use crate::generate::emit::format::ident;
use crate::generate::emit::functions::parameter_names;
use crate::generate::emit::scope::{Scope, TypeUnits};
use crate::model::Signature;
use crate::spec::Specs;

pub struct Trampolines<'a> {
    scope: Scope<'a>,
    definitions: TokenStream,
}

impl<'a> Trampolines<'a> {
    pub fn new(specs: &'a Specs, base: &'a Module<'a>) -> Self {
        Self { scope: Scope::new(specs, base, TypeUnits::new(base), None), definitions: TokenStream::new() }
    }

    /// The loader's `Action` that has `adapter` serve `binding` with `symbol`, whose signature is `older`.
    pub fn action(
        &mut self,
        binding: &FunctionBinding<'_>,
        adapter: &str,
        symbol: &str,
        older: &Signature,
    ) -> TokenStream {
        let (scope, name) = (&self.scope, format_ident!("{}_by_{symbol}", binding.symbol));
        let Some(function) = binding.function() else { return quote!(Action::Undeclared) };
        let params = parameter_names(scope, &function.signature, &[ident("older")], str::to_owned);
        let types = function.signature.params.iter().map(|param| scope.ty(&param.ty));
        let (returns, older) = (scope.returns(&function.signature.returns), scope.function_pointer(older));
        let adapter = adapter.split("::").map(ident);
        self.definitions.extend(quote! {
            pub static #name: crate::loader::Adapter = {
                unsafe extern "C" fn adapt(#(#params: #types),*) #returns {
                    let older: #older = unsafe { core::mem::transmute(#name.target()) };
                    unsafe { super::#(#adapter)::*(older, #(#params),*) }
                }
                crate::loader::Adapter::new(adapt as *const c_void)
            };
        });
        quote!(Action::Adapt(&trampolines::#name))
    }

    pub fn into_file(self) -> Option<TokenStream> {
        let (imports, definitions) = (self.scope.imports(), self.definitions);
        (!definitions.is_empty()).then(|| {
            quote! {
                //! The C functions through which slots call the handwritten adapters.
                #![allow(clippy::all, deprecated, reason = "the signatures are C's")]
                use crate::support::prelude::*;
                #imports
                #definitions
            }
        })
    }
}
