//! The functions that take a symbol's place where the library differs from the bindings.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::signature::Speller;
use super::{optional, per_target};
use crate::bind::names;
use crate::emit::format::{ident, number};
use crate::model::PerTarget;
use crate::skew::{PlainSignature, Translation};

/// A module with the loader's `Adapter`, called `ADAPTER`.
pub fn module(
    name: &Ident,
    signature: &PlainSignature,
    outputs: &[(usize, PerTarget<Translation>)],
) -> TokenStream {
    let mut speller = Speller::default();
    let types: Vec<TokenStream> = signature.params.iter().map(|(_, ty)| speller.ty(ty)).collect();
    let returns = speller.returns(signature.returns.as_ref());
    let (structs, params) = (speller.structs, parameter_names(signature));
    let mut passed: Vec<TokenStream> = params.iter().map(|param| quote!(#param)).collect();
    let (mut tables, mut loans) = (Vec::new(), Vec::new());
    for (position, plan) in outputs {
        let (param, table) = (&params[*position], format_ident!("ARGUMENT_{position}"));
        let plan = per_target(plan, translation);
        tables.push(quote!(const #table: Translation = #plan;));
        loans.push(quote!(let #param = #table.lend(#param, 1);));
        passed[*position] = quote!(#param.theirs());
    }
    quote! {
        mod #name {
            use super::*;

            pub static ADAPTER: Adapter = Adapter::new(adapt as *const c_void);
            #(#tables)*
            #(#structs)*
            type Function = unsafe extern "C" fn(#(#types),*) #returns;

            unsafe extern "C" fn adapt(#(#params: #types),*) #returns {
                unsafe {
                    let function = transmute::<*mut c_void, Function>(ADAPTER.target());
                    #(#loans)*
                    function(#(#passed),*)
                }
            }
        }
    }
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

fn translation(plan: &Translation) -> TokenStream {
    let size = number(plan.size);
    let scratch = optional(plan.scratch.map(|(size, align)| {
        let (size, align) = (number(size), number(align));
        quote!((#size, #align))
    }));
    let shared = plan.shared.iter().map(|&(ours, theirs, length)| {
        let [ours, theirs, length] = [ours, theirs, length].map(number);
        quote!(Shared { ours: #ours, theirs: #theirs, length: #length })
    });
    let absent = plan.absent.iter().map(|&(ours, length, value)| {
        let (ours, length, value) = (number(ours), number(length), number(value));
        quote!(Absent { ours: #ours, length: #length, value: #value })
    });
    quote!(Translation { size: #size, scratch: #scratch, shared: &[#(#shared),*], absent: &[#(#absent),*] })
}
