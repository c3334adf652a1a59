//! The functions through which `sys` calls a symbol, one for each number of parameters in use.
//!
//! They keep each function's body to one call, which halves the time that rustc takes to check it.

use std::collections::BTreeSet;

use proc_macro2::Ident;
use quote::{format_ident, quote};

use super::format::rust_file;
use crate::bind::Module;
use crate::error::Result;
use crate::output::Files;

const PATH: &str = "src/support/calls.rs";

pub fn function(parameters: usize) -> Ident {
    format_ident!("call_{parameters}")
}

pub fn files(modules: &[Module<'_>]) -> Result<Files> {
    let functions =
        modules.iter().flat_map(|module| &module.functions).filter_map(|binding| binding.function());
    let counts: BTreeSet<usize> = functions.map(|function| function.signature.params.len()).collect();
    let calls = counts.into_iter().map(|count| {
        let name = function(count);
        let types: Vec<Ident> = (1..=count).map(|position| format_ident!("A{position}")).collect();
        let values: Vec<Ident> = (1..=count).map(|position| format_ident!("a{position}")).collect();
        quote! {
            #[inline]
            pub(crate) unsafe fn #name<#(#types,)* R>(symbol: impl Symbol, #(#values: #types,)* otherwise: fn(Missing) -> R) -> R {
                match symbol.address() {
                    Ok(address) => unsafe { transmute::<_, unsafe extern "C" fn(#(#types),*) -> R>(address)(#(#values),*) },
                    Err(missing) => otherwise(missing),
                }
            }
        }
    });
    let tokens = quote! {
        //! Calls a symbol, whose signature must be that of the arguments and the result.
        #![allow(clippy::too_many_arguments, clippy::missing_transmute_annotations)]
        use core::mem::transmute;
        use crate::loader::{Missing, Symbol};
        #(#calls)*
    };
    Ok(Files::from([(PATH.to_owned(), rust_file(PATH, tokens)?)]))
}
