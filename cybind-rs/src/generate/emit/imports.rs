//! The `use` lists by which a file takes names from the private files of definitions.

use std::collections::BTreeMap;

use proc_macro2::TokenStream;
use quote::quote;

use super::format::ident;
use super::unit::Unit;

/// For each unit, the names that are taken from it. A name maps to its definition's name, if that differs.
#[derive(Default)]
pub struct Imports<'a>(BTreeMap<Unit<'a>, BTreeMap<String, Option<String>>>);

impl<'a> Imports<'a> {
    /// Takes `defined` from `unit` under `name`.
    pub fn add(&mut self, unit: Unit<'a>, defined: &str, name: &str) {
        let names = self.0.entry(unit).or_default();
        if !names.contains_key(name) {
            names.insert(name.to_owned(), (defined != name).then(|| defined.to_owned()));
        }
    }

    /// The unit that all names are from, if there is just one.
    pub fn only_unit(&self) -> Option<Unit<'a>> {
        self.0.keys().next().copied().filter(|_| self.0.len() == 1)
    }

    /// `path` gives the module to take a unit's names from.
    pub fn tokens(&self, visibility: TokenStream, path: impl Fn(Unit<'a>) -> TokenStream) -> TokenStream {
        let lists = self.0.iter().map(|(unit, names)| {
            let path = path(*unit);
            let names = names.iter().map(|(name, defined)| {
                let (name, defined) = (ident(name), defined.as_deref().map(ident).into_iter());
                quote!(#(#defined as)* #name)
            });
            // A private import needs no `cfg`, because its file is behind the same feature.
            let feature = unit.feature().filter(|_| !visibility.is_empty()).into_iter();
            quote!(#(#[cfg(feature = #feature)])* #visibility use #path::{#(#names),*};)
        });
        lists.collect()
    }
}
