//! The public modules of one library. They define next to nothing, and export the private definitions.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::TokenStream;
use quote::quote;

use super::docs::{Doc, escape};
use super::format::{ident, rust_file};
use super::handwritten::Handwritten;
use super::lists::{self, Export, List, Lists, Subject};
use super::unit::{MOUNT, Mount, Unit};
use super::{Files, gates, handles, portable};
use crate::base::error::Result;
use crate::base::parallel;
use crate::generate::bind::{Module, names};
use crate::generate::portable::Portable;
use crate::spec::Specs;

/// The way from the folder of any public module to `src`.
const TO_SOURCES: &str = "../../";

/// The modules of one library's releases, its portable module, and the lists of names that they share.
pub fn files<'a>(
    specs: &Specs,
    modules: &[&'a Module<'a>],
    portable: Option<&Portable<'a>>,
    handwritten: &Handwritten<'a>,
) -> Result<Files> {
    let lists = lists::of_library(modules);
    let mut files = lists::files(&lists)?;
    let all = modules.iter().map(|module| (*module, None)).chain(portable.map(|it| (it.base(), Some(it))));
    let of_module = |(module, portable): (&'a Module<'a>, Option<&Portable<'a>>)| {
        let further = portable.map(lists::beyond_base).unwrap_or_default();
        let public = PublicModule { specs, module, portable, lists: &lists, further, handwritten };
        let folder = match portable {
            Some(_) => format!("src/portable/{}", module.spec.name),
            None => gates::public_folder(module),
        };
        [("sys.rs", public.sys()), ("mod.rs", public.library())].map(|(name, tokens)| {
            let path = format!("{folder}/{name}");
            (rust_file(&path, tokens), path)
        })
    };
    for (text, path) in parallel::map(all, of_module).into_iter().flatten() {
        files.insert(path, text?);
    }
    Ok(files)
}

/// The module of one release, or a portable module.
struct PublicModule<'p, 'a> {
    specs: &'p Specs,
    /// For a portable module, this is its base.
    module: &'a Module<'a>,
    portable: Option<&'p Portable<'a>>,
    lists: &'p Lists<'a>,
    /// What a portable module exports beyond the lists of its base.
    further: Vec<Export<'a>>,
    handwritten: &'p Handwritten<'a>,
}

impl<'a> PublicModule<'_, 'a> {
    fn mount(&self) -> Mount<'a> {
        if self.portable.is_some() { Mount::Portable } else { Mount::of(self.module) }
    }

    fn lists(&self, subject: Subject) -> impl Iterator<Item = &List<'a>> {
        let release = self.module.view.origin.release;
        self.lists.keys().filter(move |list| list.subject == subject && list.serves(release))
    }

    /// The names of the module itself, and a submodule for each variant.
    fn exports(&self, subject: Subject) -> TokenStream {
        let further = || self.further.iter().filter(|export| export.subject == subject);
        let mut by_variant: BTreeMap<Option<&str>, TokenStream> =
            further().map(|export| (export.variant, TokenStream::new())).collect();
        for list in self.lists(subject) {
            by_variant.entry(list.variant).or_default().extend(include(&list.path()));
        }
        let (library, mount, alias) =
            (ident(&self.module.spec.name), ident(&self.mount().module()), ident(MOUNT));
        let has_mount = !self.module.functions.is_empty() || further().any(|export| export.unit.is_mounted());
        let import = has_mount
            .then(|| quote!(#[allow(unused_imports)] use crate::revisions::#library::#mount as #alias;));
        let modules = by_variant.into_iter().map(|(variant, included)| {
            let further = lists::reexports(further().filter(|export| export.variant == variant));
            let Some((name, define)) =
                variant.and_then(|name| self.module.spec.about.variants.get_key_value(name))
            else {
                return quote!(#included #further);
            };
            let doc =
                Doc::default().text(&format!("The functions that differ when C is built with `{define}`."));
            let (doc, name) = (doc.outer(), ident(name));
            quote!(#doc pub mod #name { #import #included #further })
        });
        quote!(#import #(#modules)*)
    }

    fn sys(&self) -> TokenStream {
        let headers = escape(&self.module.spec.about.headers.join("`, `"));
        let doc = Doc::default()
            .line(format!("`{headers}` as C sees it: C's names, signatures and return values."))
            .text("A function that cannot be called, because its library or symbol is absent or unsafe to use, returns a failure value. Callers of each must keep to what the C function asks.")
            .inner();
        let exports = self.exports(Subject::Sys);
        quote!(#doc #exports)
    }

    fn library(&self) -> TokenStream {
        let spec = self.module.spec;
        let title = escape(&spec.about.title);
        let release = format!("{} {}", escape(self.specs.product(spec)), self.module.view.origin.release);
        let doc = match self.portable {
            None => Doc::default().line(format!("{title}, of {release}.")),
            Some(_) => Doc::default().line(format!("{title}, on whichever release is installed.")).text(&format!(
                "It has the functions and types of {release}. Where the loaded library is of another release, a call is \
                 translated, or else fails with an error that names the release that it needs."
            )),
        };
        let doc = doc
            .line("Wrappers return their outputs in a [`Result`]. [`sys`] has the C declarations.")
            .inner();
        let (exports, provider) = (self.exports(Subject::Wrappers), self.mount().provider(&spec.name));
        let queries = include("support/queries.rs");
        let version_queries = spec.identifies_release().then(|| include("support/version_queries.rs"));
        let (by_name, handwritten) = (self.lookup_by_name(), self.handwritten_modules());
        let handles = self.portable.and_then(|_| handles::declaration(spec));
        quote! {
            #doc
            pub mod sys;
            #[doc(no_inline)]
            pub use crate::{Error, Result};
            #exports
            use crate::#provider as LIBRARY;
            #queries
            #version_queries
            #by_name
            #handwritten
            #handles
        }
    }

    /// `is_available`, and for a portable module the function that `if_available!` calls.
    fn lookup_by_name(&self) -> TokenStream {
        let (body, helpers) = if self.portable.is_some() {
            let bind = quote! {
                #[doc(hidden)]
                pub fn __bind(function: &str) -> Result<std::ptr::NonNull<std::ffi::c_void>, crate::LoadError> {
                    LIBRARY.bind_to_call(function)
                }
            };
            (quote!(LIBRARY.bind_by_name(function).is_ok()), bind)
        } else {
            let tables = self.lists(Subject::Renamed).map(List::table);
            let release = self.module.view.origin.release.to_string();
            let body = quote!(LIBRARY.offers(crate::support::symbol_of(function, &[#(#tables),*]), #release));
            (body, self.lists(Subject::Renamed).map(|list| include(&list.path())).collect())
        };
        quote! {
            /// Whether the C function of this name can be called with the library on this machine.
            #[inline]
            pub fn is_available(function: &str) -> bool { #body }
            #helpers
        }
    }

    fn handwritten_modules(&self) -> Option<TokenStream> {
        let children = self.handwritten.children.get(&self.module.view.origin)?;
        if self.portable.is_some_and(Portable::shares_handwritten) {
            let (base, children) =
                (portable::base_name(self.module), children.keys().map(|name| ident(name)));
            return Some(quote!(#(pub use super::#base::#children::*;)*));
        }
        let texts = children.values().filter_map(|path| self.handwritten.files.get(path));
        let words: BTreeSet<&str> = texts
            .flat_map(|text| text.split(|letter: char| !letter.is_alphanumeric() && letter != '_'))
            .collect();
        // A slot cannot be copied, so templates get a reference to each slot that they may name.
        let plain = self.module.functions.iter().filter(|binding| binding.variant.is_none());
        let symbols = plain.filter_map(|binding| {
            let name = ident(words.get(&*names::item(&binding.item.name))?);
            let functions = Unit::of_function(binding).path_from(None);
            Some(quote!(pub static #name: &Slot = &super::#functions::symbols::#name;))
        });
        let check = self.module.status.iter().map(|status| Unit::of_status(status).path_from(None));
        let children = children.iter().map(|(name, file)| {
            let (name, path) = (ident(name), file.replacen("src/", TO_SOURCES, 1));
            quote!(#[path = #path] #[allow(clippy::duplicate_mod)] pub(crate) mod #name; pub use #name::*;)
        });
        Some(quote!(#(#children)* #(#[allow(unused_imports)] use #check::check_by_name as check;)*
            /// The functions that the handwritten modules name.
            #[allow(dead_code, unused_imports, non_upper_case_globals)]
            mod symbols { use crate::loader::Slot; #(#symbols)* }))
    }
}

/// Includes the file at `path` below `src` in a public module.
fn include(path: &str) -> TokenStream {
    let path = format!("{TO_SOURCES}{path}");
    quote!(include!(#path);)
}
