//! The private files of definitions, and the modules that mount them.

use proc_macro2::TokenStream;
use quote::quote;
use serde::{Deserialize, Serialize};

use super::format::ident;
use super::loading::static_name;
use crate::generate::bind::{
    ConstantBinding, FunctionBinding, Group, Module, Status, TypeBinding, Wrapping, names,
};
use crate::model::history::Origin;
use crate::model::release::Release;

/// The name by which a public module, and the lists that it includes, reach its [`Mount`].
/// C reserves names that start with two underscores, so no declaration has this one.
pub const MOUNT: &str = "__mount";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Layer {
    Types,
    Constants,
    Status,
    /// No file: each mount says which definitions the names of opaque structs stand for.
    Opaque,
    Functions,
    Wrappers,
}

impl Layer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Types => "types",
            Self::Constants => "constants",
            Self::Status => "status",
            Self::Opaque => "opaque",
            Self::Functions => "functions",
            Self::Wrappers => "wrappers",
        }
    }
}

/// One private file of definitions. Features switch whole files on, so no item needs a `cfg`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unit<'a> {
    #[serde(borrow)]
    pub origin: Origin<'a>,
    pub group: Option<Group<'a>>,
    pub layer: Layer,
}

impl<'a> Unit<'a> {
    pub fn of_type(ty: &TypeBinding<'a>) -> Self {
        Self { origin: ty.origin, layer: Layer::Types, group: ty.group }
    }

    /// Where functions and public modules take the type from.
    pub fn offering(ty: &TypeBinding<'a>) -> Self {
        Self { layer: if ty.opaque.is_some() { Layer::Opaque } else { Layer::Types }, ..Self::of_type(ty) }
    }

    pub fn of_constant(constant: &ConstantBinding<'a>) -> Self {
        Self { origin: constant.origin, layer: Layer::Constants, group: constant.group }
    }

    pub fn of_status(status: &Status<'a>) -> Self {
        Self { origin: status.origin, layer: Layer::Status, group: None }
    }

    pub fn of_function(function: &FunctionBinding<'a>) -> Self {
        Self { origin: function.origin, layer: Layer::Functions, group: function.group }
    }

    /// A wrapper is defined by its function's release, unless a later release wraps the function in another way.
    pub fn of_wrapper(function: &FunctionBinding<'a>) -> Option<Self> {
        let Wrapping::Generated { origin, .. } = function.wrapping else { return None };
        Some(Self { origin, layer: Layer::Wrappers, group: function.group })
    }

    /// Whether the file depends on who calls the library, and so is compiled once in each [`Mount`] that needs it.
    pub fn is_mounted(self) -> bool {
        matches!(self.layer, Layer::Opaque | Layer::Functions | Layer::Wrappers)
    }

    /// The further feature that the file is behind.
    pub fn feature(self) -> Option<&'a str> {
        match self.group? {
            Group::Feature(feature) => Some(feature),
            Group::Struct(_) | Group::Until(_) => None,
        }
    }

    /// The modules that lead to the file from its library's module or from a mount: `v12_2`, then `types`.
    pub fn modules(self) -> Vec<String> {
        let group = match self.group {
            Some(Group::Struct(name)) => vec!["structs".to_owned(), names::item(name)],
            Some(Group::Until(last)) => vec![format!("until_{}", last.module())],
            Some(Group::Feature(name)) => vec![names::item(name)],
            None => Vec::new(),
        };
        [vec![self.origin.release.module()], group, vec![self.layer.name().to_owned()]].concat()
    }

    /// The path by which the file `user` names this one. `None` stands for a public module.
    /// A mounted file does not know its mount, so paths between mounted files are relative.
    pub fn path_from(self, user: Option<Self>) -> TokenStream {
        let place = |unit: Self| (unit.origin, unit.group, unit.is_mounted());
        let path = match user {
            Some(user) if place(user) == place(self) => vec!["super".into(), self.layer.name().into()],
            _ if !self.is_mounted() => {
                [["crate", "revisions", self.origin.library].map(String::from).into(), self.modules()]
                    .concat()
            }
            Some(user) => [vec!["super".into(); user.modules().len()], self.modules()].concat(),
            None => [vec![MOUNT.into()], self.modules()].concat(),
        };
        let path = path.iter().map(|module| ident(module));
        quote!(#(#path)::*)
    }

    pub fn file(self) -> String {
        format!("src/revisions/{}/{}.rs", self.origin.library, self.modules().join("/"))
    }
}

/// A private module that compiles the files of functions and wrappers for one provider of addresses.
/// Each mount has its own slots, so two mounts can call different files of a library in one process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Mount<'a> {
    /// Serves the releases that load the file `name`. The oldest of them is `since`.
    File {
        since: Release,
        name: &'a str,
    },
    Portable,
}

impl<'a> Mount<'a> {
    pub fn of(module: &'a Module<'_>) -> Self {
        Self::File { since: module.file_since, name: &module.file.linux }
    }

    pub fn module(self) -> String {
        format!("via_{}", self.provider_name().to_lowercase())
    }

    /// The path from the crate's root to the static that fills the mount's slots.
    pub fn provider(self, library: &str) -> TokenStream {
        let (library, name) = (ident(library), ident(&self.provider_name()));
        quote!(libraries::#library::loading::#name)
    }

    fn provider_name(self) -> String {
        match self {
            Self::File { name, .. } => static_name(name).to_string(),
            Self::Portable => "PORTABLE".to_owned(),
        }
    }

    /// The `revision` in the records of the functions that the release `defined` defines.
    /// `audit` learns from it which file a release module loads, so there it is a release of that file.
    pub fn revision(self, defined: Release) -> Release {
        match self {
            Self::File { since, .. } => defined.max(since),
            Self::Portable => defined,
        }
    }
}

pub fn revisions_folder(origin: Origin<'_>) -> String {
    format!("src/revisions/{}/{}", origin.library, origin.release.module())
}
