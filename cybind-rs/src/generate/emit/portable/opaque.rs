//! The portable module's own types for the structs that the spec calls `opaque`.

use std::collections::BTreeMap;

use proc_macro2::TokenStream;
use quote::quote;

use crate::generate::bind::names;
use crate::generate::emit::docs::Doc;
use crate::generate::emit::format::{ident, number};
use crate::generate::portable::Portable;

/// `None` if the library has no such struct.
pub fn file(portable: &Portable<'_>) -> Option<TokenStream> {
    let types = portable.parts.iter().rev().flat_map(|part| &part.module.types);
    let by_name = BTreeMap::from_iter(types.filter_map(|ty| Some((ty.item.name.as_str(), ty.opaque?))));
    let definitions = by_name.iter().map(|(&c_name, &(record, room))| {
        let (name, size, align) = (ident(&names::item(c_name)), number(room.size), number(u32::from(room.align)));
        if c_name != record {
            let record = ident(&names::item(record));
            return quote!(pub use self::#record as #name;);
        }
        let doc = Doc::default().line(format!("`{c_name}`, with room for the struct of any release.")).text(
            "Only the library reads its bytes. The struct of a release's module has the size that C gives it, and is \
             another type.",
        );
        let doc = doc.outer();
        quote! {
            #doc
            #[repr(C, align(#align))]
            pub struct #name { pub data: [u8; #size] }
            unread_debug!(#name);
            plain_data!(#name);
        }
    });
    (!by_name.is_empty()).then(|| {
        quote! {
            //! The structs that are larger in the portable module than in any release's module.

            #![allow(non_camel_case_types, reason = "the names are C's")]

            #(#definitions)*
        }
    })
}
