//! The tables of guards and of struct fields.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::sets::Sets;
use super::{adapters, optional};
use crate::release::Release;
use crate::skew::{Action, Guard, StructFields};

/// Spells the tables, and collects what they name.
pub struct Tables {
    sets: Sets,
    adapters: Vec<TokenStream>,
}

impl Tables {
    pub fn new(releases: Vec<Release>) -> Self {
        Self { sets: Sets::new(releases), adapters: Vec::new() }
    }

    pub fn guard(&mut self, guard: &Guard) -> TokenStream {
        let (symbol, writes) = (&guard.symbol, optional(guard.writes.as_ref()));
        let bindings = self.sets.spell(&guard.bindings);
        let cases = guard.cases.iter().map(|(loaded, action)| {
            let (action, loaded) = (self.action(guard, loaded, action), self.sets.spell(loaded));
            quote!((#loaded, #action))
        });
        quote!(Guard { symbol: #symbol, bindings: #bindings, writes: #writes, cases: &[#(#cases),*] })
    }

    fn action(&mut self, guard: &Guard, loaded: &[Release], action: &Action) -> TokenStream {
        match action {
            Action::Undeclared => quote!(Action::Undeclared),
            Action::Refuse(difference) => quote!(Action::Refuse(#difference)),
            Action::Adapt { signature, outputs } => {
                let (ours, theirs) = (guard.bindings[0].module(), loaded[0].module());
                let module = format_ident!("{}_{ours}_on_{theirs}", guard.symbol);
                self.adapters.push(adapters::module(&module, signature, outputs));
                quote!(Action::Adapt(&#module::ADAPTER))
            }
        }
    }

    pub fn struct_fields(&mut self, known: &StructFields) -> TokenStream {
        let names = &known.names;
        let groups = known.fields.iter().map(|(releases, fields)| {
            let releases = self.sets.spell(releases);
            quote!((#releases, &[#(#fields),*]))
        });
        quote!(StructFields { names: &[#(#names),*], fields: &[#(#groups),*] })
    }

    /// The definitions of all that the tables name.
    pub fn definitions(&self) -> TokenStream {
        let (sets, adapters) = (self.sets.constants(), &self.adapters);
        quote!(#sets #(#adapters)*)
    }
}
