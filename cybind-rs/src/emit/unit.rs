//! The private files of revisions, and the imports between them.

use std::collections::BTreeMap;

use proc_macro2::TokenStream;
use quote::quote;

use super::format::ident;
use crate::bind::{ConstantBinding, FunctionBinding, Status, TypeBinding, Wrapping, names};
use crate::history::Origin;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Types,
    Constants,
    Status,
    Symbols,
    Functions,
}

impl Layer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Types => "types",
            Self::Constants => "constants",
            Self::Status => "status",
            Self::Symbols => "symbols",
            Self::Functions => "functions",
        }
    }
}

/// A private file of revisions. Features switch whole units on, so no item needs a `cfg`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unit<'a> {
    pub origin: Origin<'a>,
    pub layer: Layer,
    pub group: Option<&'a str>,
}

impl<'a> Unit<'a> {
    pub fn of_type(ty: &TypeBinding<'a>) -> Self {
        Self { origin: ty.origin, layer: Layer::Types, group: ty.group }
    }

    pub fn of_constant(constant: &ConstantBinding<'a>) -> Self {
        Self { origin: constant.origin, layer: Layer::Constants, group: None }
    }

    pub fn of_status(status: &Status<'a>) -> Self {
        Self { origin: status.origin, layer: Layer::Status, group: None }
    }

    pub fn of_symbol(function: &FunctionBinding<'a>) -> Self {
        Self { origin: function.origin, layer: Layer::Symbols, group: None }
    }

    pub fn of_function(function: &FunctionBinding<'a>) -> Self {
        Self { origin: function.origin, layer: Layer::Functions, group: function.group }
    }

    /// That of its function, unless a later release wraps the function in another way.
    pub fn of_wrapper(function: &FunctionBinding<'a>) -> Option<Self> {
        match function.wrapping {
            Wrapping::Generated { origin, .. } => {
                Some(Self { origin, layer: Layer::Functions, group: function.group })
            }
            _ => None,
        }
    }

    pub fn module(self) -> String {
        let layer = self.layer.name();
        self.group.map_or_else(|| layer.to_owned(), |group| names::item(&format!("{layer}_of_{group}")))
    }

    pub fn path(self) -> TokenStream {
        let (library, release) = (ident(self.origin.library), ident(&self.origin.release.module()));
        let module = ident(&self.module());
        quote!(crate::revisions::#library::#release::#module)
    }

    /// A `use` that gives the unit a name of its own, and the path through that.
    fn aliased(self) -> (Option<TokenStream>, TokenStream) {
        let (path, Origin { library, release }) = (self.path(), self.origin);
        let alias = ident(&format!("{library}_{}_{}", release.module(), self.module()));
        (Some(quote!(use #path as #alias;)), quote!(self::#alias))
    }

    pub fn file(self) -> String {
        format!("{}/{}.rs", revisions_folder(self.origin), self.module())
    }
}

pub fn revisions_folder(origin: Origin<'_>) -> String {
    format!("src/revisions/{}/{}", origin.library, origin.release.module())
}

/// rustc handles a list's whole path once for each name in it, so longer lists get a short path.
const LONG_LIST: usize = 16;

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

    /// Puts all the imports, which are variants of `symbols` enums, at hand below that name.
    pub fn as_symbols(&self) -> TokenStream {
        if let [only] = Vec::from_iter(self.0.keys())[..] {
            let path = only.path();
            return quote!(use #path::symbols;);
        }
        let lists = self.tokens(quote!(pub(super)), quote!(::symbols));
        quote!(mod symbols { #lists })
    }

    /// `below` is a path to a module or enum inside each unit, such as `::symbols`.
    pub fn tokens(&self, visibility: TokenStream, below: TokenStream) -> TokenStream {
        let lists = self.0.iter().map(|(unit, names)| {
            let (alias, path) = if names.len() < LONG_LIST { (None, unit.path()) } else { unit.aliased() };
            let names = names.iter().map(|(name, defined)| {
                let (name, defined) = (ident(name), defined.as_deref().map(ident).into_iter());
                quote!(#(#defined as)* #name)
            });
            quote!(#alias #visibility use #path #below::{#(#names),*};)
        });
        lists.collect()
    }
}
