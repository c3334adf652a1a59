//! The private module tree of one library's definitions, with the features that switch each file on.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::quote;

use super::features::types_feature;
use super::format::{ident, rust_file};
use super::gates::library_condition;
use super::unit::{Layer, Mount, Unit};
use super::users::{User, Users};
use super::{Files, portable};
use crate::base::error::Result;
use crate::spec::{LibrarySpec, Specs};

/// One file for each mount.
pub fn mounts(specs: &Specs, spec: &LibrarySpec, users: &Users<'_>) -> Result<Files> {
    let mut files = Files::new();
    for ((_, mount), units) in &users.files {
        let (tree, units) = (Tree { specs, spec, mount: *mount }, Vec::from_iter(units));
        let Some(mount) = mount else { continue };
        let (path, users) = (path(spec, &mount.module()), users_of(&units));
        let (modules, provider) = (tree.modules(&units, 0, &users), mount.provider(&spec.name));
        let fields = quote!(
            macro_rules! last_fields {
                ($facts:tt) => {
                    last_portable_fields!($facts)
                };
            }
        );
        let (doc, fields) = match mount {
            Mount::File { name, .. } => (format!("the releases that load {name:?}"), None),
            Mount::Portable => ("the portable module".to_owned(), Some(fields)),
        };
        let doc = format!(" Compiles the files of functions and wrappers for {doc}.");
        let tokens =
            quote!(#![doc = #doc] macro_rules! provider { () => { $crate::#provider }; } #fields #modules);
        files.insert(path.clone(), rust_file(&path, tokens)?);
    }
    Ok(files)
}

/// `mod.rs`, which declares the files of types and the mounts.
pub fn root(specs: &Specs, spec: &LibrarySpec, users: &Users<'_>) -> Result<Files> {
    let tree = Tree { specs, spec, mount: None };
    let units = users.files.get(&(spec.name.as_str(), None)).into_iter().flatten();
    let mut root = tree.modules(&Vec::from_iter(units), 0, &BTreeSet::new());
    for (mount, users) in users.mounts.get(spec.name.as_str()).into_iter().flatten() {
        // With `#[path]`, rustc looks for the mount's modules beside its file, where the definitions are.
        let (file, name) = (format!("{}.rs", mount.module()), ident(&mount.module()));
        let (library, needed) = (library_condition(spec), tree.condition(users));
        root.extend(quote!(#[path = #file] #[cfg(#library)] #[cfg(#needed)] pub mod #name;));
    }
    let doc =
        " The files of types and constants, then the modules that mount the files of functions and wrappers.";
    let path = path(spec, "mod");
    Ok(Files::from([(path.clone(), rust_file(&path, quote!(#![doc = #doc] #root))?)]))
}

fn path(spec: &LibrarySpec, module: &str) -> String {
    format!("src/revisions/{}/{module}.rs", spec.name)
}

type UsedUnit<'u, 'a> = (&'u Unit<'a>, &'u BTreeSet<User<'a>>);

fn users_of<'a>(units: &[UsedUnit<'_, 'a>]) -> BTreeSet<User<'a>> {
    units.iter().flat_map(|(_, users)| *users).copied().collect()
}

struct Tree<'a> {
    specs: &'a Specs,
    spec: &'a LibrarySpec,
    mount: Option<Mount<'a>>,
}

impl Tree<'_> {
    /// Declares the modules at `depth` that lead to `units`. A module with the same users as the `outer` one
    /// gets no `cfg`, so pinning a release changes only a few conditions.
    fn modules(&self, units: &[UsedUnit<'_, '_>], depth: usize, outer: &BTreeSet<User<'_>>) -> TokenStream {
        let name_of = |(unit, _): &UsedUnit<'_, '_>| unit.modules().swap_remove(depth);
        let modules = units.chunk_by(|one, other| name_of(one) == name_of(other)).map(|inside| {
            let (unit, name, users) = (inside[0].0, ident(&name_of(&inside[0])), users_of(inside));
            let is_file = depth + 1 == unit.modules().len();
            let conditions = [
                (users != *outer).then(|| self.condition(&users)),
                unit.feature().filter(|_| depth == 1).map(|feature| quote!(feature = #feature)),
                // Another library may switch this library's types on without its status.
                (is_file && unit.layer == Layer::Status).then(|| library_condition(self.spec)),
            ];
            let conditions = conditions.into_iter().flatten();
            if is_file && unit.layer == Layer::Opaque {
                let library = ident(&self.spec.name);
                let source = match self.mount {
                    Some(Mount::Portable) => quote!(crate::libraries::#library::portable::opaque),
                    _ => Unit { layer: Layer::Types, ..*unit }.path_from(None),
                };
                return quote!(#(#[cfg(#conditions)])* pub mod #name { pub use #source::*; });
            } else if is_file {
                return quote!(#(#[cfg(#conditions)])* pub mod #name;);
            }
            let revision = self.mount.filter(|_| depth == 0).map(|mount| {
                let revision = mount.revision(unit.origin.release).to_string();
                quote!(
                    macro_rules! revision { () => { #revision }; }
                )
            });
            let children = self.modules(inside, depth + 1, &users);
            quote!(#(#[cfg(#conditions)])* pub mod #name { #revision #children })
        });
        modules.collect()
    }

    fn condition(&self, users: &BTreeSet<User<'_>>) -> TokenStream {
        let features = users.iter().map(|user| match user {
            User::Release(release) => self.specs.feature(&self.spec.series(), *release),
            User::Borrower(library) => types_feature(library),
            User::Portable => portable::FEATURE.to_owned(),
        });
        let features = quote!(#(feature = #features),*);
        if users.len() == 1 { features } else { quote!(any(#features)) }
    }
}
