//! The module tree, and the features that switch each of its files on.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::TokenStream;
use quote::quote;

use super::Files;
use super::definitions::Definitions;
use super::docs::{Doc, escape};
use super::format::{ident, rust_file};
use super::unit::Unit;
use crate::bind::Module;
use crate::error::Result;
use crate::model::Target;
use crate::release::Release;
use crate::spec::{LibrarySpec, Specs};

/// The private feature that a release and all later ones switch on.
pub fn revisions_feature(release: Release) -> String {
    format!("_revisions-{}", release.joined("-"))
}

pub fn library_condition(spec: &LibrarySpec) -> TokenStream {
    let name = &spec.name;
    if spec.about.platforms.contains(&Target::Windows) {
        quote!(feature = #name)
    } else {
        quote!(all(feature = #name, target_os = "linux"))
    }
}

/// Who needs a unit, directly or through other units.
#[derive(Default)]
struct Users<'a> {
    libraries: BTreeSet<&'a str>,
    releases: BTreeSet<Release>,
}

/// For each library, itself and those that use any of its units.
type Borrowers<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

pub fn files(specs: &Specs, modules: &[Module<'_>], definitions: &[Definitions<'_>]) -> Result<Files> {
    let users = users(modules, definitions);
    let borrowers = borrowers(modules, &users);
    let mut trees = revisions_trees(specs, modules, &users, &borrowers);
    trees.push(("src/libraries/mod.rs".to_owned(), libraries_tree(specs, &borrowers)));
    for same_release in modules.chunk_by(|a, b| a.view.origin.release == b.view.origin.release) {
        let release = same_release[0].view.origin.release;
        let doc = Doc::default()
            .line(format!("Bindings for {} {release}.", escape(&specs.project.krate.product)))
            .inner();
        let libraries = same_release.iter().map(|module| {
            let (name, enabled) = (ident(&module.spec.name), library_condition(module.spec));
            quote!(#[cfg(#enabled)] pub mod #name;)
        });
        trees.push((format!("src/{}/mod.rs", release.module()), quote!(#doc #(#libraries)*)));
    }
    trees.into_iter().map(|(path, tokens)| Ok((path.clone(), rust_file(&path, tokens)?))).collect()
}

fn users<'a>(modules: &[Module<'a>], definitions: &[Definitions<'a>]) -> BTreeMap<Unit<'a>, Users<'a>> {
    let mut users: BTreeMap<Unit<'a>, Users<'a>> = BTreeMap::new();
    for module in modules {
        let mut units: BTreeSet<Unit<'a>> = module.types.iter().map(Unit::of_type).collect();
        units.extend(module.constants.iter().map(Unit::of_constant));
        units.extend(module.status.iter().map(Unit::of_status));
        units.extend(module.functions.iter().map(Unit::of_function));
        units.extend(module.functions.iter().filter_map(Unit::of_wrapper));
        for unit in units {
            let users = users.entry(unit).or_default();
            users.libraries.insert(module.view.origin.library);
            users.releases.insert(module.view.origin.release);
        }
    }
    let mut grew = true;
    while std::mem::take(&mut grew) {
        for file in definitions.iter().rev() {
            let Some(passed_on) = users.remove(&file.unit) else { continue };
            for needed in file.needs.iter().filter(|needed| **needed != file.unit) {
                let users = users.entry(*needed).or_default();
                let before = users.libraries.len() + users.releases.len();
                users.libraries.extend(&passed_on.libraries);
                users.releases.extend(&passed_on.releases);
                grew |= users.libraries.len() + users.releases.len() > before;
            }
            users.insert(file.unit, passed_on);
        }
    }
    users
}

fn borrowers<'a>(modules: &[Module<'a>], users: &BTreeMap<Unit<'a>, Users<'a>>) -> Borrowers<'a> {
    let libraries = modules.iter().map(|module| module.view.origin.library);
    let mut borrowers: Borrowers<'a> =
        libraries.map(|library| (library, BTreeSet::from([library]))).collect();
    for (unit, users) in users {
        borrowers.entry(unit.origin.library).or_default().extend(&users.libraries);
    }
    borrowers
}

fn any(conditions: Vec<TokenStream>) -> TokenStream {
    if let [only] = &conditions[..] { only.clone() } else { quote!(any(#(#conditions),*)) }
}

fn any_library<'a>(specs: &Specs, libraries: impl IntoIterator<Item = &'a str>) -> TokenStream {
    any(libraries.into_iter().filter_map(|name| specs.library(name)).map(library_condition).collect())
}

/// One file for each library, and one that lists those.
fn revisions_trees(
    specs: &Specs,
    modules: &[Module<'_>],
    users: &BTreeMap<Unit<'_>, Users<'_>>,
    borrowers: &Borrowers<'_>,
) -> Vec<(String, TokenStream)> {
    let newest = modules.last().map(|module| module.view.origin.release);
    let mut tree: BTreeMap<&str, BTreeMap<Release, TokenStream>> = BTreeMap::new();
    for (unit, users) in users {
        // A unit has only the conditions that the modules around it lack. So what is still in use names
        // no later release, and pinning one leaves its line alone.
        let libraries = (users.libraries != borrowers[unit.origin.library])
            .then(|| any_library(specs, users.libraries.iter().copied()));
        let releases = (users.releases.last() != newest.as_ref()).then(|| {
            let features = users.releases.iter().map(|release| specs.project.feature(*release));
            any(features.map(|feature| quote!(feature = #feature)).collect())
        });
        let (conditions, name) = (libraries.into_iter().chain(releases), ident(&unit.module()));
        let declaration = quote!(#(#[cfg(#conditions)])* pub mod #name;);
        tree.entry(unit.origin.library)
            .or_default()
            .entry(unit.origin.release)
            .or_default()
            .extend(declaration);
    }
    let libraries = tree.keys().map(|library| {
        let (enabled, library) = (any_library(specs, borrowers[library].iter().copied()), ident(library));
        quote!(#[cfg(#enabled)] pub mod #library;)
    });
    let index = quote! {
        //! Each revision of each item, defined once, by the release that introduced it.
        #(#libraries)*
    };
    let files = tree.iter().map(|(library, releases)| {
        let (names, units) = (releases.keys().map(|release| ident(&release.module())), releases.values());
        let features = releases.keys().map(|release| revisions_feature(*release));
        let tokens = quote! {
            //! The features that need each file of revisions.
            #(#[cfg(feature = #features)] pub mod #names { #units })*
        };
        (format!("src/revisions/{library}/mod.rs"), tokens)
    });
    files.chain([("src/revisions/mod.rs".to_owned(), index)]).collect()
}

fn libraries_tree(specs: &Specs, borrowers: &Borrowers<'_>) -> TokenStream {
    let libraries = borrowers.iter().map(|(library, borrowers)| {
        let (enabled, library) = (any_library(specs, borrowers.iter().copied()), ident(library));
        quote!(#[cfg(#enabled)] pub(crate) mod #library;)
    });
    quote! {
        //! What spans the releases of each library.
        #(#libraries)*
    }
}
