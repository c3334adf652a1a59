//! Spells C signatures without the types of any release.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

use crate::compat::calls::Plain;
use crate::generate::emit::scope::primitive_type;

/// Collects the definitions of the structs that the spelled types pass by value.
#[derive(Default)]
pub struct Speller {
    pub structs: Vec<TokenStream>,
}

impl Speller {
    pub fn ty(&mut self, plain: &Plain) -> TokenStream {
        match plain {
            Plain::Primitive(primitive) => primitive_type(*primitive),
            Plain::Pointer => quote!(*mut c_void),
            Plain::Array(of, length) => {
                let (of, length) = (self.ty(of), Literal::u64_unsuffixed(*length));
                quote!([#of; #length])
            }
            Plain::Struct(fields) => {
                let fields: Vec<TokenStream> = fields.iter().map(|field| self.ty(field)).collect();
                let name = format_ident!("ByValue{}", self.structs.len());
                self.structs.push(quote!(#[repr(C)] struct #name(#(#fields),*);));
                quote!(#name)
            }
        }
    }

    /// With its arrow.
    pub fn returns(&mut self, returns: Option<&Plain>) -> Option<TokenStream> {
        let ty = self.ty(returns?);
        Some(quote!(-> #ty))
    }
}
