//! The modules above the libraries' own, with the features that switch each library on.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::quote;

use super::Files;
use super::docs::{Doc, escape};
use super::features::{Features, types_feature};
use super::format::{ident, rust_file};
use crate::base::error::Result;
use crate::generate::bind::Module;
use crate::model::Target;
use crate::model::history::Origin;
use crate::model::release::{Release, Series};
use crate::spec::{LibrarySpec, Specs};

pub fn library_condition(spec: &LibrarySpec) -> TokenStream {
    condition(&spec.name, spec.about.platforms.contains(&Target::Windows))
}

fn condition(feature: &str, on_windows: bool) -> TokenStream {
    if on_windows { quote!(feature = #feature) } else { quote!(all(feature = #feature, target_os = "linux")) }
}

/// The folder of a public module: `src/v13_4/driver`, or `src/nccl/v2_27` for a series of its own.
pub fn public_folder(module: &Module<'_>) -> String {
    let Origin { library, release } = module.view.origin;
    match module.spec.series() {
        Series::Toolkit => format!("src/{}/{library}", release.module()),
        Series::Own(_) => format!("src/{library}/{}", release.module()),
    }
}

pub fn files(specs: &Specs, modules: &[Module<'_>], features: &Features<'_>) -> Result<Files> {
    let libraries = index(modules, features);
    let private = [
        ("src/libraries", " What spans the releases of each library."),
        ("src/revisions", " Each revision of each item, defined once, by the release that introduced it."),
    ];
    let mut trees =
        Vec::from(private.map(|(folder, doc)| (folder.to_owned(), quote!(#![doc = #doc] #libraries))));
    for (series, releases) in &features.releases {
        match series {
            Series::Toolkit => {
                trees.extend(releases.iter().map(|&release| toolkit_tree(specs, modules, release)))
            }
            Series::Own(_) => trees
                .extend(specs.libraries_of(series).map(|spec| series_tree(specs, spec, releases, features))),
        }
    }
    let file = |(folder, tokens): (String, TokenStream)| {
        let path = format!("{folder}/mod.rs");
        rust_file(&path, tokens).map(|text| (path, text))
    };
    trees.into_iter().map(file).collect()
}

/// A private module for each library, compiled wherever its types are wanted.
fn index(modules: &[Module<'_>], features: &Features<'_>) -> TokenStream {
    let libraries: BTreeSet<&str> = modules.iter().map(|module| module.view.origin.library).collect();
    let declarations = libraries.iter().map(|library| {
        let enabled = condition(&types_feature(library), features.has_types_on_windows(library));
        let library = ident(library);
        quote!(#[cfg(#enabled)] pub(crate) mod #library;)
    });
    declarations.collect()
}

/// The libraries of one release of the toolkit.
fn toolkit_tree(specs: &Specs, modules: &[Module<'_>], release: Release) -> (String, TokenStream) {
    let doc = Doc::default()
        .line(format!("Bindings for {} {release}.", escape(&specs.project.krate.product)))
        .inner();
    let is_pinned = |spec: &&LibrarySpec| {
        modules.iter().any(|module| module.view.origin == Origin { library: &spec.name, release })
    };
    let libraries = specs.libraries_of(&Series::Toolkit).filter(is_pinned).map(|spec| {
        let (name, enabled) = (ident(&spec.name), library_condition(spec));
        quote!(#[cfg(#enabled)] pub mod #name;)
    });
    (format!("src/{}", release.module()), quote!(#doc #(#libraries)*))
}

/// The versions of a library that is in no toolkit.
fn series_tree(
    specs: &Specs,
    spec: &LibrarySpec,
    releases: &BTreeSet<Release>,
    features: &Features<'_>,
) -> (String, TokenStream) {
    let is_portable = features.portable.contains(spec.name.as_str());
    let doc = Doc::default()
        .line(format!("{}, one module for each version.", escape(&spec.about.title)))
        .optional_line(
            is_portable
                .then(|| "With the feature `portable`, this module itself runs on any version.".to_owned()),
        )
        .inner();
    let (library, enabled) = (ident(&spec.name), library_condition(spec));
    let portable = is_portable
        .then(|| quote!(#[cfg(all(feature = "portable", #enabled))] pub use crate::portable::#library::*;));
    let on_windows = spec.about.platforms.contains(&Target::Windows);
    let versions = releases.iter().map(|&release| {
        let (name, enabled) =
            (ident(&release.module()), condition(&specs.feature(&spec.series(), release), on_windows));
        quote!(#[cfg(#enabled)] pub mod #name;)
    });
    (format!("src/{}", spec.name), quote!(#doc #portable #(#versions)*))
}
