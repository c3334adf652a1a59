//! The module tree, with the features that switch each of its files on.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::TokenStream;
use quote::quote;

use super::Files;
use super::docs::{Doc, escape};
use super::features::{ANY_RELEASE, Features, revisions_feature, types_feature, until_feature};
use super::format::{ident, rust_file};
use super::portable;
use super::unit::{Layer, PORTABLE, Unit};
use crate::base::error::Result;
use crate::generate::bind::Module;
use crate::model::Target;
use crate::model::history::Origin;
use crate::model::release::{Release, Series};
use crate::spec::{Abi, LibrarySpec, Specs};

pub fn library_condition(spec: &LibrarySpec) -> TokenStream {
    condition(&spec.name, spec.about.platforms.contains(&Target::Windows))
}

/// For a unit that is not only types. A release's functions are of no use to a program that names no release,
/// unless a portable module takes that release's handwritten types.
pub fn code_condition(spec: &LibrarySpec, unit: Unit<'_>) -> TokenStream {
    let library = library_condition(spec);
    if unit.is_portable || unit.layer == Layer::Status || spec.about.abi == Abi::PerRelease {
        return library;
    }
    quote!(all(#library, feature = #ANY_RELEASE))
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
    let pinned: BTreeSet<&str> = modules.iter().map(|module| module.view.origin.library).collect();
    let revised: BTreeSet<&str> = features.units.keys().map(|unit| unit.origin.library).collect();
    let (libraries, revisions) = (index(features, &pinned), index(features, &revised));
    let mut trees = vec![
        (
            "src/libraries".to_owned(),
            quote!(#![doc = " What spans the releases of each library."] #libraries),
        ),
        (
            "src/revisions".to_owned(),
            quote!(#![doc = " Each revision of each item, defined once, by the release that introduced it."] #revisions),
        ),
    ];
    for spec in specs.libraries.iter().filter(|spec| revised.contains(spec.name.as_str())) {
        trees.push((format!("src/revisions/{}", spec.name), revisions_tree(spec, features)));
    }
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
fn index(features: &Features<'_>, libraries: &BTreeSet<&str>) -> TokenStream {
    let declarations = libraries.iter().map(|library| {
        let enabled = condition(&types_feature(library), features.has_types_on_windows(library));
        let library = ident(library);
        quote!(#[cfg(#enabled)] pub(crate) mod #library;)
    });
    declarations.collect()
}

fn revisions_tree(spec: &LibrarySpec, features: &Features<'_>) -> TokenStream {
    let series = spec.series();
    let mut by_release: BTreeMap<Release, BTreeMap<Option<&str>, TokenStream>> = BTreeMap::new();
    for (unit, last) in features.units.iter().filter(|(unit, _)| unit.origin.library == spec.name) {
        // What is still in use names no later release, so pinning one leaves its line alone.
        let until = last.map(|last| until_feature(&series, last)).map(|feature| {
            if features.kept_for_portable.contains(unit) {
                quote!(any(feature = #feature, feature = "portable"))
            } else {
                quote!(feature = #feature)
            }
        });
        let library = (!unit.holds_types()).then(|| code_condition(spec, *unit));
        let further = unit.feature().map(|feature| quote!(feature = #feature));
        let (conditions, name) = (library.into_iter().chain(further).chain(until), ident(&unit.module()));
        let list = by_release.entry(unit.origin.release).or_default().entry(unit.subfolder()).or_default();
        list.extend(quote!(#(#[cfg(#conditions)])* pub mod #name;));
    }
    let releases = by_release.iter().map(|(&release, folders)| {
        let (feature, name) = (revisions_feature(&series, release), ident(&release.module()));
        let folders = folders.iter().map(|(subfolder, files)| {
            let Some(name) = subfolder.map(ident) else { return files.clone() };
            let feature = (name == PORTABLE).then_some(portable::FEATURE).into_iter();
            quote!(#(#[cfg(feature = #feature)])* pub mod #name { #files })
        });
        quote!(#[cfg(feature = #feature)] pub mod #name { #(#folders)* })
    });
    quote! {
        //! The features that need each file of revisions.
        #(#releases)*
    }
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
