//! The `use` lists by which a file takes names from the private modules of revisions.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::TokenStream;
use quote::quote;

use super::contents::Contents;
use super::format::ident;
use super::unit::{Layer, Unit};
use crate::model::release::Release;

/// Fewer names than this say more than a `*`.
const FEWEST_FOR_A_GLOB: usize = 16;
const GLOB: &str = "*";

/// `use` lists, by the unit that they take from.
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

    /// The unit that all are from, if there is just one.
    pub fn only_unit(&self) -> Option<Unit<'a>> {
        self.0.keys().next().copied().filter(|_| self.0.len() == 1)
    }

    /// Public re-exports. Those of `library` start from a release's module, which keeps long lists short.
    pub fn reexports(&self, library: &str) -> TokenStream {
        let is_own = |unit: &Unit<'_>| unit.origin.library == library;
        let releases: BTreeSet<Release> =
            self.0.keys().filter(|unit| is_own(unit)).map(|unit| unit.origin.release).collect();
        let (library, modules) = (ident(library), releases.iter().map(|release| ident(&release.module())));
        let imports =
            (!releases.is_empty()).then(|| quote!(use crate::revisions::#library::{#(#modules),*};));
        let lists =
            self.tokens(quote!(pub), |unit| if is_own(&unit) { unit.path_in_library() } else { unit.path() });
        quote!(#imports #lists)
    }

    /// Takes each large unit with a `*`, where that adds no name. A name that two such units have stays
    /// in its list, which hides the superseded one.
    pub fn take_whole_units(&mut self, contents: &Contents<'a>) {
        let all =
            self.0.iter().flat_map(|(unit, names)| names.keys().map(|name| (unit.layer, name.as_str())));
        let wanted: BTreeSet<(Layer, &str)> = all.collect();
        let is_whole = |unit: &Unit<'a>| {
            self.0[unit].len() >= FEWEST_FOR_A_GLOB
                && contents.of(*unit).all(|name| wanted.contains(&(unit.layer, name)))
        };
        let whole: Vec<Unit<'a>> = self.0.keys().copied().filter(is_whole).collect();
        let mut holders: BTreeMap<&str, usize> = BTreeMap::new();
        for name in whole.iter().flat_map(|unit| contents.of(*unit)) {
            *holders.entry(name).or_default() += 1;
        }
        for (_, names) in self.0.iter_mut().filter(|(unit, _)| whole.contains(unit)) {
            let mut listed = names.clone();
            listed.retain(|name, defined| defined.is_some() || holders.get(name.as_str()) != Some(&1));
            if listed.len() + FEWEST_FOR_A_GLOB <= names.len() {
                listed.insert(GLOB.to_owned(), None);
                *names = listed;
            }
        }
    }

    /// `path` gives the module to take a unit's names from.
    pub fn tokens(&self, visibility: TokenStream, path: impl Fn(Unit<'a>) -> TokenStream) -> TokenStream {
        let lists = self.0.iter().map(|(unit, names)| {
            let path = path(*unit);
            let names = names.iter().map(|(name, defined)| {
                if name == GLOB {
                    return quote!(*);
                }
                let (name, defined) = (ident(name), defined.as_deref().map(ident).into_iter());
                quote!(#(#defined as)* #name)
            });
            // A private import is in a file that has the same feature.
            let feature = unit.feature().filter(|_| !visibility.is_empty()).into_iter();
            quote!(#(#[cfg(feature = #feature)])* #visibility use #path::{#(#names),*};)
        });
        lists.collect()
    }
}
