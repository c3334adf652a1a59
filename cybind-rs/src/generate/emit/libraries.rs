//! The private files that all releases of a library share.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::quote;

use super::format::{ident, number, rust_file, verbatim};
use super::handwritten::plain_rust;
use super::{Files, enumerators, gates, loading};
use crate::base::assets::Templates;
use crate::base::error::Result;
use crate::compat::calls::CallTable;
use crate::generate::bind::{Code, Module, names};
use crate::generate::portable::Portable;
use crate::model::Target;
use crate::spec::{LibrarySpec, Specs};

pub fn files(
    specs: &Specs,
    table: &CallTable<'_>,
    modules: &[Module<'_>],
    portable: Option<&Portable<'_>>,
    templates: &Templates,
) -> Result<Files> {
    let (spec, mut files) = (table.spec, Files::new());
    let own = super::modules_of(spec, modules);
    let Some(newest) = own.last() else { return Ok(files) };
    let path = |module: &str| format!("src/libraries/{}/{module}.rs", spec.name);
    let mut children = vec![ident("loading")];
    for template in &spec.about.support {
        let name = names::template_module(template.get_ref());
        if ["loading", "names", "portable"].contains(&&*name) || files.contains_key(&path(&name)) {
            let error = spec.source.error(template.span(), format!("another module is called `{name}`"));
            return Err(error.help("rename the template"));
        }
        let text =
            plain_rust(templates, template.get_ref()).and_then(|text| verbatim(template.get_ref(), text));
        files.insert(path(&name), text.map_err(|error| spec.source.locate(template.span(), error))?);
        children.push(ident(&name));
    }
    let (enabled, statuses) = (gates::library_condition(spec), status_tables(spec, &own));
    let (library, newest) = (ident(&spec.name), newest.view.origin.release.to_string());
    let portable_module = portable.map(|_| {
        quote!(
            #[cfg(all(feature = "portable", #enabled))]
            pub(crate) mod portable;
        )
    });
    let index = quote! {
        use crate::error::StatusTable;
        pub(crate) mod names;
        #(#[cfg(#enabled)] pub(crate) mod #children;)*
        #portable_module
        /// Tells a reader of a binary which releases its bindings knew.
        pub(crate) static NEWEST_PIN: &str = pin_record!(library = #library, newest = #newest);
        #statuses
    };
    files.insert(path("mod"), rust_file(&path("mod"), index)?);
    files.insert(path("loading"), loading::file(&path("loading"), specs, table, modules, portable)?);
    files.insert(
        path("names"),
        verbatim(&path("names"), &enumerators::file(specs, table, modules, portable))?,
    );
    Ok(files)
}

fn status_tables(spec: &LibrarySpec, modules: &[&Module<'_>]) -> Option<TokenStream> {
    let newest = modules.last()?;
    let status = newest.status.as_ref()?;
    let names = |code: &Code<'_>| {
        let binding =
            code.definition.and_then(|item| newest.types.iter().find(|ty| ty.item.name == item.name));
        let Some(ty) = binding else { return quote!(crate::support::Enumerators::NONE) };
        let (library, name) = (ident(ty.origin.library), ident(&names::item(&ty.item.name)));
        quote!(super::#library::names::#name)
    };
    let code = |name: &str| {
        modules.iter().rev().find_map(|module| module.view.index.integer(name, Target::Linux)).map(number)
    };
    let hints = spec.status.iter().flat_map(|status| &status.hints);
    let hints = hints.filter_map(|(name, hint)| code(name.get_ref()).map(|code| quote!((#code, #hint))));
    let functions: BTreeSet<&str> =
        modules.iter().flat_map(|module| &module.functions).map(|binding| &*binding.item.name).collect();
    let function_hints = functions.into_iter().flat_map(|function| {
        let hints = spec.function_in_any_release(function).flat_map(|(_, entry)| &entry.hints);
        hints.filter_map(move |(name, hint)| {
            code(name.get_ref()).map(|code| quote!((#function, #code, #hint)))
        })
    });
    let table = |name: &str, names: TokenStream, hints: TokenStream, function_hints: TokenStream| {
        let (name, enabled) = (ident(name), gates::library_condition(spec));
        quote! {
            #[cfg(#enabled)]
            pub(crate) static #name: StatusTable = StatusTable { names: #names, hints: &[#hints], function_hints: &[#function_hints] };
        }
    };
    let main = table("STATUS", names(&status.code), quote!(#(#hints),*), quote!(#(#function_hints),*));
    let cause = status.cause.as_ref().map(|(cause, _)| table("CAUSE", names(cause), quote!(), quote!()));
    let cause = cause.into_iter();
    Some(quote! {
        /// The names of the status codes, and advice on some.
        #main
        #(
            /// The names of the codes that a status passes on.
            #cause
        )*
    })
}
