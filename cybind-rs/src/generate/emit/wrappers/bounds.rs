//! The checks and the docs of a wrapper's bounds.

use proc_macro2::TokenStream;
use quote::quote;

use super::Builder;
use crate::generate::bind::{Bound, Pass};
use crate::generate::emit::docs::Doc;
use crate::generate::emit::format::number;
use crate::generate::emit::types;

impl Builder<'_, '_> {
    pub(super) fn bound_checks(&self) -> TokenStream {
        let check = |bound: &Bound| {
            let (argument, name) = (&self.wrapper.arguments[bound.position], &self.names[bound.position]);
            let (function, label, min, max) =
                (self.function(), self.label(bound), number(bound.min), number(bound.max));
            let inner = types::newtype_of(self.scope, argument.element).map(|_| quote!(.0));
            let within =
                |value: TokenStream| quote!(support::within(#function, #label, #value #inner, #min..=#max)?;);
            if !matches!(argument.pass, Pass::Slice { .. }) {
                return within(quote!(#name));
            }
            let element = self.scope.local("element");
            let check = within(quote!(#element));
            quote!(for &#element in #name.iter() { #check })
        };
        self.wrapper.bounds.iter().map(check).collect()
    }

    pub(super) fn document_bounds(&self, doc: Doc) -> Doc {
        self.wrapper.bounds.iter().fold(doc, |doc, bound| {
            doc.line(format!("Fails unless {} is from {} to {}.", self.label(bound), bound.min, bound.max))
        })
    }

    fn label(&self, bound: &Bound) -> String {
        let name = &self.names[bound.position];
        match self.wrapper.arguments[bound.position].pass {
            Pass::Slice { .. } => format!("each element of `{name}`"),
            Pass::SliceLength => "the number of elements".to_owned(),
            _ => format!("`{name}`"),
        }
    }
}
