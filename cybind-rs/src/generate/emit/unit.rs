//! The private modules of revisions.

use proc_macro2::TokenStream;
use quote::quote;

use super::format::ident;
use crate::generate::bind::{ConstantBinding, FunctionBinding, Group, Status, TypeBinding, Wrapping, names};
use crate::model::history::Origin;

/// The subfolder of the types that have a file of their own.
const GROUPS: &str = "structs";
/// That of a portable module's copies of functions and wrappers.
pub const PORTABLE: &str = "portable";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Types,
    Constants,
    Status,
    Functions,
    Wrappers,
}

impl Layer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Types => "types",
            Self::Constants => "constants",
            Self::Status => "status",
            Self::Functions => "functions",
            Self::Wrappers => "wrappers",
        }
    }
}

/// A private module of revisions. It is a file, unless it has a group: the layers of a group share one.
/// Features switch whole files on, so no item needs a `cfg`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unit<'a> {
    pub origin: Origin<'a>,
    pub is_portable: bool,
    pub group: Option<Group<'a>>,
    pub layer: Layer,
}

impl<'a> Unit<'a> {
    pub fn of_type(ty: &TypeBinding<'a>) -> Self {
        Self { origin: ty.origin, layer: Layer::Types, group: ty.group, is_portable: false }
    }

    pub fn of_constant(constant: &ConstantBinding<'a>) -> Self {
        Self { origin: constant.origin, layer: Layer::Constants, group: constant.group, is_portable: false }
    }

    pub fn of_status(status: &Status<'a>) -> Self {
        Self { origin: status.origin, layer: Layer::Status, group: None, is_portable: false }
    }

    pub fn of_function(function: &FunctionBinding<'a>) -> Self {
        Self {
            origin: function.origin,
            layer: Layer::Functions,
            group: function.group,
            is_portable: function.portable.is_some(),
        }
    }

    /// Of its function's release, unless a later one wraps the function in another way.
    pub fn of_wrapper(function: &FunctionBinding<'a>) -> Option<Self> {
        match function.wrapping {
            Wrapping::Generated { origin, .. } => {
                Some(Self { origin, layer: Layer::Wrappers, ..Self::of_function(function) })
            }
            _ => None,
        }
    }

    /// The one unit that stands for all of this one's file.
    pub fn whole_file(self) -> Self {
        if self.group.is_some() { Self { layer: Layer::Types, ..self } } else { self }
    }

    /// Whether other libraries may need its file. One that also has functions gates those itself.
    pub fn holds_types(self) -> bool {
        matches!(self.whole_file().layer, Layer::Types | Layer::Constants)
    }

    /// The further feature that it is behind.
    pub fn feature(self) -> Option<&'a str> {
        match self.group? {
            Group::Feature(feature) => Some(feature),
            Group::Struct(_) => None,
        }
    }

    pub fn subfolder(self) -> Option<&'static str> {
        self.is_portable
            .then_some(PORTABLE)
            .or(matches!(self.group, Some(Group::Struct(_))).then_some(GROUPS))
    }

    /// The name of its file's module.
    pub fn module(self) -> String {
        match self.group {
            Some(Group::Struct(name) | Group::Feature(name)) => names::item(name),
            None => self.layer.name().to_owned(),
        }
    }

    pub fn path(self) -> TokenStream {
        let (library, below) = (ident(self.origin.library), self.path_in_library());
        quote!(crate::revisions::#library::#below)
    }

    /// The path from the module of its library's revisions: `v12_2::types`.
    pub fn path_in_library(self) -> TokenStream {
        let between =
            self.subfolder().map(ident).into_iter().chain(self.group.map(|_| ident(&self.module())));
        let (release, layer) = (ident(&self.origin.release.module()), ident(self.layer.name()));
        quote!(#release::#(#between::)* #layer)
    }

    /// That of the slots of its functions.
    pub fn symbols_path(self) -> TokenStream {
        let path = self.path();
        quote!(#path::symbols)
    }

    /// The short path from a neighbour, or else the full one.
    pub fn path_from(self, user: Option<Self>) -> TokenStream {
        if user.is_some_and(|user| Self { layer: self.layer, ..user } == self) {
            let layer = ident(self.layer.name());
            return quote!(super::#layer);
        }
        self.path()
    }

    pub fn file(self) -> String {
        let subfolder = self.subfolder().map(|name| format!("{name}/")).unwrap_or_default();
        format!("{}/{subfolder}{}.rs", revisions_folder(self.origin), self.module())
    }
}

pub fn revisions_folder(origin: Origin<'_>) -> String {
    format!("src/revisions/{}/{}", origin.library, origin.release.module())
}
