//! The C functions through which a slot calls a handwritten adapter.
//!
//! Each passes the library's function with its type, so rustc checks the adapter against the older header.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use crate::compat::calls::{Row, Step};
use crate::generate::emit::format::ident;
use crate::generate::emit::functions::parameter_names;
use crate::generate::emit::scope::{Scope, TypeUnits};
use crate::generate::portable::{Portable, PortableFunction};
use crate::spec::Specs;

pub fn name(row: &Row, step: &Step) -> Ident {
    format_ident!("{}_by_{}", row.symbol, step.symbol)
}

/// `None` if no call has a handwritten adapter.
pub fn file(specs: &Specs, portable: &Portable<'_>) -> Option<TokenStream> {
    let scope = Scope::new(specs, portable.base(), TypeUnits::new(portable.base()), None);
    let trampoline = |PortableFunction { binding, row, .. }: &PortableFunction<'_>, step: &Step| {
        let ((adapter, older), signature) = (step.handwritten.as_ref()?, &binding.function()?.signature);
        let params = parameter_names(&scope, signature, &[ident("older")], str::to_owned);
        let types = signature.params.iter().map(|param| scope.ty(&param.ty));
        let (returns, older) = (scope.returns(&signature.returns), scope.function_pointer(older));
        let (name, adapter) = (name(row, step), adapter.split("::").map(ident));
        Some(quote! {
            pub static #name: crate::loader::Trampoline = {
                unsafe extern "C" fn adapt(#(#params: #types),*) #returns {
                    let older: #older = unsafe { core::mem::transmute(#name.target()) };
                    unsafe { super::#(#adapter)::*(older, #(#params),*) }
                }
                crate::loader::Trampoline::new(adapt as *const c_void)
            };
        })
    };
    let steps =
        portable.functions().flat_map(|function| function.row.steps.iter().map(move |step| (function, step)));
    let definitions: TokenStream = steps.filter_map(|(function, step)| trampoline(function, step)).collect();
    let imports = scope.imports();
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
