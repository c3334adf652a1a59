//! The function that asks a loaded library for its version.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::signature::Speller;
use crate::compat::calls::{Answer, Probe, Success};
use crate::generate::emit::format::{ident, number};
use crate::generate::emit::scope::primitive_type;

/// The loader's `Probe`, as a constant called `name`.
pub fn constant(name: &Ident, probe: &Probe, scale: &[u32]) -> TokenStream {
    let mut speller = Speller::default();
    let returns = speller.returns(probe.returns.as_ref());
    let (params, body) = call(probe, scale);
    let (symbol, structs) = (&probe.symbol, speller.structs);
    quote! {
        /// Asks the loaded library for its version.
        const #name: Probe = {
            #(#structs)*
            type Function = unsafe extern "C" fn(#params) #returns;

            unsafe fn call(address: *mut c_void) -> Option<Version> {
                let function = unsafe { transmute::<*mut c_void, Function>(address) };
                #body
            }
            Probe { symbol: #symbol, call }
        };
    }
}

/// The types of the parameters, and the code that calls `function` and reads its answer.
fn call(probe: &Probe, scale: &[u32]) -> (TokenStream, TokenStream) {
    let scale = if scale.is_empty() { &[1] } else { scale }.iter().copied().map(number);
    let scale = quote!(&[#(#scale),*]);
    let checked = |arguments: TokenStream| checked_call(probe.success.as_ref(), arguments);
    match &probe.answer {
        Answer::ReturnedNumber => (quote!(), quote!(Version::from_number(unsafe { function() }, #scale))),
        Answer::ReturnedText => (quote!(), quote!(unsafe { Version::from_c_string(function().cast()) })),
        Answer::Stored { after_handle, numbers } => {
            let types = numbers.iter().copied().map(primitive_type);
            let names: Vec<Ident> = match numbers.len() {
                1 => vec![ident("number")],
                parts => ["major", "minor", "patch", "build"].into_iter().take(parts).map(ident).collect(),
            };
            let (handle, null) =
                after_handle.then(|| (quote!(*mut c_void,), quote!(std::ptr::null_mut(),))).unzip();
            let call = checked(quote!(#null #(&mut #names),*));
            let version = match numbers.len() {
                1 => quote!(Version::from_number(number, #scale)),
                _ => quote!(Version::from_parts(&[#(#names as i128),*])),
            };
            // A signed number that the library leaves alone then counts as a failure.
            (quote!(#handle #(*mut #types),*), quote!(#(let mut #names = !0;)* #call #version))
        }
        Answer::InStruct { number: first, size } => {
            let (first, size) = (primitive_type(*first), number(*size));
            let call = checked(quote!((&raw mut answer).cast()));
            let body = quote! {
                #[repr(C, align(64))]
                struct Answer(#first, [u8; #size]);

                let mut answer = Answer(0, [0; #size]);
                #call
                Version::from_number(answer.0, #scale)
            };
            (quote!(*mut c_void), body)
        }
        Answer::Properties { kind, kinds, number: part } => {
            let (kind, part) = (primitive_type(*kind), primitive_type(*part));
            let (count, kinds) = (number(kinds.len() as u64), kinds.iter().copied().map(number));
            let call = checked(quote!(property, part));
            let body = quote! {
                let mut parts = [!0; #count];
                for (property, part) in [#(#kinds),*].into_iter().zip(&mut parts) { #call }
                Version::from_parts(&parts)
            };
            (quote!(#kind, *mut #part), body)
        }
        Answer::Buffer { size } => {
            let (size, call) = (primitive_type(*size), checked(quote!(text.as_mut_ptr(), 127)));
            let body = quote! {
                let mut text = [0; 128];
                #call
                unsafe { Version::from_c_string(text.as_ptr()) }
            };
            (quote!(*mut c_char, #size), body)
        }
    }
}

fn checked_call(success: Option<&Success>, arguments: TokenStream) -> TokenStream {
    let Some(Success { field, code }) = success else { return quote!(unsafe { function(#arguments) };) };
    let (field, code) = (field.map(syn::Index::from).into_iter(), number(*code));
    quote! {
        let status = unsafe { function(#arguments) };
        if status #(.#field)* != #code { return None; }
    }
}
