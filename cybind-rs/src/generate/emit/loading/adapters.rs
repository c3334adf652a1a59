//! The functions that take a symbol's place where the library differs from the bindings.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::signature::Speller;
use super::{per_target, plans};
use crate::compat::calls::{Adaptation, Count, Output, PlainSignature};
use crate::generate::bind::names;
use crate::generate::emit::format::{ident, number};
use crate::generate::emit::scope::primitive_type;

/// A module with the loader's `Adapter`, called `ADAPTER`.
pub fn module(name: &Ident, signature: &PlainSignature, adaptation: &Adaptation) -> TokenStream {
    let mut speller = Speller::default();
    let types: Vec<TokenStream> = signature.params.iter().map(|(_, ty)| speller.ty(ty)).collect();
    let returns = speller.returns(signature.returns.as_ref());
    let (structs, params) = (speller.structs, parameter_names(signature));
    let (tables, call) = body(&params, adaptation);
    quote! {
        mod #name {
            use super::*;

            pub static ADAPTER: Adapter = Adapter::new(adapt as *const c_void);
            #tables
            #(#structs)*
            type Function = unsafe extern "C" fn(#(#types),*) #returns;

            unsafe extern "C" fn adapt(#(#params: #types),*) #returns {
                unsafe {
                    let function = transmute::<*mut c_void, Function>(ADAPTER.target());
                    #call
                }
            }
        }
    }
}

/// The adapter's tables, and the code that calls `function` with their help.
fn body(params: &[Ident], adaptation: &Adaptation) -> (TokenStream, TokenStream) {
    let mut passed: Vec<TokenStream> = params.iter().map(|param| quote!(#param)).collect();
    let through = |table: TokenStream, position: usize| {
        let param = &params[position];
        quote!(#table.call(#param, |#param| function(#(#params),*)))
    };
    match adaptation {
        Adaptation::Outputs(outputs) => {
            let (tables, loans): (TokenStream, TokenStream) =
                outputs.iter().map(|output| loan(params, output)).unzip();
            for output in outputs {
                passed[output.position].extend(quote!(.theirs()));
            }
            (tables, quote!(#loans function(#(#passed),*)))
        }
        Adaptation::Ids { position, count, table } => {
            passed[*count].extend(quote!(as _));
            let (structs, count, table) =
                (&params[*position], &params[*count], per_target(table, plans::renumbering));
            let call = quote!(IDS.call(#structs, #count as i64, |#structs, #count| function(#(#passed),*)));
            (quote!(static IDS: Renumbering = #table;), call)
        }
        Adaptation::Batches { position, table } => {
            let table = per_target(table, plans::batches);
            (quote!(static BATCHES: Batches = #table;), through(quote!(BATCHES), *position))
        }
        Adaptation::Older { position, table } => {
            let table = per_target(table, plans::older_versions);
            (quote!(static VERSIONS: OlderVersions = #table;), through(quote!(VERSIONS), *position))
        }
    }
}

/// The table of one output, and the statement that lends its structs to the library.
fn loan(params: &[Ident], output: &Output) -> (TokenStream, TokenStream) {
    let (param, name) = (&params[output.position], format_ident!("ARGUMENT_{}", output.position));
    let lend = match output.count {
        Count::Fixed(count) => {
            let count = number(count);
            quote!(lend(#param, #count))
        }
        Count::Argument(position) => {
            let count = &params[position];
            quote!(lend(#param, #count))
        }
        Count::Behind(position, integer) => {
            let (count, integer) = (&params[position], primitive_type(integer));
            quote!(lend_counted(#param, #count.cast::<#integer>()))
        }
    };
    let table = per_target(&output.table, plans::translation);
    (quote!(static #name: Translation = #table;), quote!(let #param = #name.#lend;))
}

/// C's names, where they cannot be mistaken for another name of the adapter's.
fn parameter_names(signature: &PlainSignature) -> Vec<Ident> {
    let name = |(position, (name, _)): (usize, &(String, _))| {
        let is_usable = name.starts_with(|first: char| first.is_ascii_lowercase())
            && !name.starts_with("argument_")
            && !["function", "transmute"].contains(&name.as_str())
            && names::is_identifier(name);
        if is_usable { ident(name) } else { format_ident!("argument_{position}") }
    };
    signature.params.iter().enumerate().map(name).collect()
}
