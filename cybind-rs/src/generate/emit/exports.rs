//! The public modules of one library of one release, which re-export revisions by name.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::TokenStream;
use quote::quote;

use super::contents::Contents;
use super::docs::{Doc, escape};
use super::format::{ident, rust_file};
use super::handwritten::Handwritten;
use super::imports::Imports;
use super::scope::{Scope, TypeUnits};
use super::unit::Unit;
use super::{Files, loading};
use crate::base::error::Result;
use crate::compat::calls;
use crate::generate::bind::{Module, Wrapping, names};
use crate::spec::Specs;

pub fn files(
    specs: &Specs,
    module: &Module<'_>,
    contents: &Contents<'_>,
    handwritten: &Handwritten<'_>,
) -> Result<Files> {
    let scope = Scope::new(specs, module, TypeUnits::new(module), None);
    let folder = super::gates::public_folder(module);
    [("sys.rs", sys(&scope, contents)), ("mod.rs", library(&scope, contents, handwritten))]
        .into_iter()
        .map(|(name, tokens)| {
            let path = format!("{folder}/{name}");
            Ok((path.clone(), rust_file(&path, tokens)?))
        })
        .collect()
}

/// Re-exports for the plain module, under `None`, and for each variant's submodule.
pub type ByVariant<'a> = BTreeMap<Option<&'a str>, Imports<'a>>;

pub fn reexports<'a>(scope: &Scope<'_>, by_variant: ByVariant<'a>, contents: &Contents<'a>) -> TokenStream {
    let modules = by_variant.into_iter().map(|(variant, mut imports)| {
        // The oldest release lists every name, so that a search finds it. Later ones would only repeat those.
        if scope.origin.release > scope.module.first_release {
            imports.take_whole_units(contents);
        }
        let lists = imports.reexports(scope.origin.library);
        let Some((name, define)) =
            variant.and_then(|name| scope.module.spec.about.variants.get_key_value(name))
        else {
            return lists;
        };
        let doc = Doc::default()
            .text(&format!("The functions that differ when C is built with `{define}`."))
            .outer();
        let name = ident(name);
        quote!(#doc pub mod #name { #lists })
    });
    modules.collect()
}

fn sys(scope: &Scope<'_>, contents: &Contents<'_>) -> TokenStream {
    let module = scope.module;
    let mut exports = ByVariant::new();
    let plain = exports.entry(None).or_default();
    let types = module.types.iter().filter(|ty| ty.exported).map(|ty| (Unit::of_type(ty), &*ty.item.name));
    let constants = module.constants.iter().map(|constant| (Unit::of_constant(constant), constant.name));
    for (unit, name) in types.chain(constants) {
        let name = names::item(name);
        plain.add(unit, &name, &name);
    }
    for binding in &module.functions {
        let (imports, defined) =
            (exports.entry(binding.variant).or_default(), names::item(binding.defined_as()));
        for name in binding.other_names(scope.index).into_iter().chain([binding.item.name.as_str()]) {
            imports.add(Unit::of_function(binding), &defined, &names::item(name));
        }
    }
    let (doc, exports) = (sys_doc(scope), reexports(scope, exports, contents));
    quote!(#doc #exports)
}

pub fn sys_doc(scope: &Scope<'_>) -> TokenStream {
    Doc::default()
        .line(format!("`{}` as C sees it: C's names, signatures and return values.", escape(&scope.module.spec.about.headers.join("`, `"))))
        .text("A function that cannot be called, because its library or symbol is absent or unsafe to use, returns a failure value. Callers of each must keep to what the C function asks.")
        .inner()
}

fn library(scope: &Scope<'_>, contents: &Contents<'_>, handwritten: &Handwritten<'_>) -> TokenStream {
    let mut exports = ByVariant::new();
    for binding in &scope.module.functions {
        if let (Wrapping::Generated { wrapper, defined_as, .. }, Some(unit)) =
            (&binding.wrapping, Unit::of_wrapper(binding))
        {
            for form in wrapper.forms(defined_as) {
                let imports = exports.entry(form.variant.or(binding.variant)).or_default();
                imports.add(unit, &form.defined_as, &form.wrapper.name);
            }
        }
    }
    let title = format!(
        "{}, of {}.",
        escape(&scope.module.spec.about.title),
        scope.named_release(scope.origin.release)
    );
    let doc = Doc::default()
        .line(title)
        .line("Wrappers return their outputs in a [`Result`]. [`sys`] has the C declarations.")
        .inner();
    let (library, file) = (ident(scope.origin.library), loading::static_name(&scope.module.file.linux));
    let release = scope.origin.release.to_string();
    let queries =
        queries(scope, quote!(LIBRARY.offers(crate::support::symbol_of(function, RENAMED), #release)));
    let (exports, renames) = (reexports(scope, exports, contents), renames(scope));
    let (load_from, handwritten) = (load_from(), handwritten_modules(scope, handwritten));
    quote! {
        #doc
        pub mod sys;
        #[doc(no_inline)]
        pub use crate::{Error, Result};
        #exports
        use crate::libraries::#library::loading::#file as LIBRARY;
        #queries
        /// Each name that C maps to a symbol of another name, with that symbol.
        const RENAMED: &[(&str, &str)] = &[#(#renames),*];
        #load_from
        #handwritten
    }
}

pub fn load_from() -> TokenStream {
    quote! {
        /// Loads the library from the file at `path`, in place of any search or environment variable.
        /// All releases that have the same file name then use it, and so do libraries that load it by name.
        ///
        /// # Errors
        ///
        /// If the file is unusable, or another copy of the library is in the process already.
        ///
        /// # Safety
        ///
        /// The file is a build of this library. Loading it runs its code.
        #[inline]
        pub unsafe fn load_from(path: impl AsRef<std::path::Path>) -> Result<()> {
            unsafe { LIBRARY.load_from(path.as_ref()) }
        }
    }
}

fn renames(scope: &Scope<'_>) -> Vec<TokenStream> {
    let mut renames = Vec::new();
    for binding in scope.module.functions.iter().filter(|binding| binding.variant.is_none()) {
        let aliases = binding.function().into_iter().flat_map(|function| &function.aliases);
        for name in aliases.chain([&binding.item.name]).filter(|name| *name != binding.symbol) {
            let symbol = binding.symbol;
            renames.push(quote!((#name, #symbol)));
        }
    }
    renames
}

/// The functions that ask `LIBRARY` about itself. `is_available` is the body of that one.
pub fn queries(scope: &Scope<'_>, is_available: TokenStream) -> TokenStream {
    let skew = calls::identifies_release(scope.module.spec).then(|| {
        quote! {
            /// Treats a loaded library of an unknown version as if it were of the known release `like`.
            ///
            /// # Safety
            ///
            /// Every struct of the loaded library has the layout that it has in `like`.
            #[inline]
            pub unsafe fn assume_compatible(like: &str) -> Result<()> {
                unsafe { LIBRARY.assume_compatible(like) }
            }
            /// Whether the loaded library fills `field` of the C struct `record`. One that it lacks holds a stand-in value.
            #[inline]
            pub fn has_field(record: &str, field: &str) -> Result<bool> {
                LIBRARY.has_field(record, field)
            }
        }
    });
    quote! {
        /// The version that the loaded library reports. Loads it if need be.
        #[inline]
        pub fn loaded_version() -> Result<crate::Version> {
            LIBRARY.version()
        }
        /// The file that the library was loaded from. Loads it if need be.
        #[inline]
        pub fn loaded_path() -> Result<std::path::PathBuf> {
            LIBRARY.path()
        }
        /// Whether the C function of this name can be called with the library on this machine.
        #[inline]
        pub fn is_available(function: &str) -> bool {
            #is_available
        }
        #skew
    }
}

pub fn handwritten_modules(scope: &Scope<'_>, handwritten: &Handwritten<'_>) -> Option<TokenStream> {
    let children = handwritten.children.get(&scope.origin)?;
    let texts = children.values().filter_map(|path| handwritten.files.get(path));
    let words: BTreeSet<&str> = texts
        .flat_map(|text| text.split(|letter: char| !letter.is_alphanumeric() && letter != '_'))
        .collect();
    // A slot cannot be copied, so templates get a reference to each that they may name.
    let symbols = scope.functions.iter().filter(|binding| binding.variant.is_none()).filter_map(|binding| {
        let name = ident(words.get(&*names::item(&binding.item.name))?);
        let slots = Unit::of_function(binding).symbols_path();
        Some(quote!(pub static #name: &Slot = &#slots::#name;))
    });
    let check = scope.module.status.iter().map(|status| Unit::of_status(status).path());
    let children = children.iter().map(|(name, file)| {
        let (name, path) = (ident(name), file.replacen("src/", "../../", 1));
        quote!(#[path = #path] #[allow(clippy::duplicate_mod)] pub(crate) mod #name; pub use #name::*;)
    });
    Some(quote!(#(#children)* #(#[allow(unused_imports)] use #check::check_by_name as check;)*
        /// The functions that the handwritten modules name.
        #[allow(dead_code, unused_imports, non_upper_case_globals)]
        mod symbols { use crate::loader::Slot; #(#symbols)* }))
}
