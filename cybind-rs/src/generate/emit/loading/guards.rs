//! The tables of guards and of struct fields.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::sets::Sets;
use super::{adapters, optional};
use crate::compat::calls::{Action, Guard, Loaded, StructFields};
use crate::model::release::Release;

/// Guards of one symbol share an adapter that does the same.
struct Adapter {
    symbol: String,
    action: Action,
    module: Ident,
    definition: TokenStream,
}

/// Spells the tables, and collects what they name.
pub struct Tables {
    sets: Sets,
    adapters: Vec<Adapter>,
}

impl Tables {
    pub fn new(releases: Vec<Release>) -> Self {
        Self { sets: Sets::new(releases), adapters: Vec::new() }
    }

    pub fn guard(&mut self, guard: &Guard) -> TokenStream {
        let (symbol, writes) = (&guard.symbol, optional(guard.writes.as_ref()));
        let equivalent = optional(guard.equivalent.as_ref());
        let bindings = self.sets.spell(&guard.bindings);
        let cases = guard.cases.iter().map(|(loaded, action)| {
            let (action, loaded) =
                (self.action((symbol, guard.bindings[0]), loaded, action), self.loaded(loaded));
            quote!((#loaded, #action))
        });
        quote!(Guard { symbol: #symbol, bindings: #bindings, writes: #writes, equivalent: #equivalent, cases: &[#(#cases),*] })
    }

    pub fn loaded(&mut self, loaded: &[Loaded]) -> TokenStream {
        self.sets.spell_loaded(loaded)
    }

    /// For `symbol` in the bindings of a release.
    pub fn action(
        &mut self,
        (symbol, bindings): (&str, Release),
        loaded: &[Loaded],
        action: &Action,
    ) -> TokenStream {
        match action {
            Action::Undeclared => quote!(Action::Undeclared),
            Action::Refuse(difference) => quote!(Action::Refuse(#difference)),
            Action::Adapt(signature, adaptation) => {
                let known =
                    self.adapters.iter().find(|known| known.symbol == symbol && known.action == *action);
                let module = known.map(|known| known.module.clone()).unwrap_or_else(|| {
                    let module = format_ident!("{symbol}_{}_on_{}", bindings.module(), in_a_name(loaded));
                    let definition = adapters::module(&module, signature, adaptation);
                    self.adapters.push(Adapter {
                        symbol: symbol.to_owned(),
                        action: action.clone(),
                        module: module.clone(),
                        definition,
                    });
                    module
                });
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
        let (sets, adapters) =
            (self.sets.constants(), self.adapters.iter().map(|adapter| &adapter.definition));
        quote!(#sets #(#adapters)*)
    }
}

/// The one of `loaded` that an adapter's name mentions.
fn in_a_name(loaded: &[Loaded]) -> String {
    match loaded.iter().find(|one| **one == Loaded::Ordinary).unwrap_or(&loaded[0]) {
        Loaded::Release(release) => release.module(),
        other => other.to_string().replace([' ', '.'], "_"),
    }
}
