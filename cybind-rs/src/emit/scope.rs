//! One file of definitions in the making: spells types, and gathers the imports that this needs.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use rustc_hash::FxHashMap;

use super::docs::Doc;
use super::format::{ident, number, rust_file};
use crate::bind::{Module, names};
use crate::error::Result;
use crate::history::Origin;
use crate::model::{Index, PerTarget, Primitive, Signature, Type};
use crate::spec::Specs;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Types,
    Constants,
    Functions,
    Wrappers,
}

impl Layer {
    pub const ALL: [Self; 4] = [Self::Types, Self::Constants, Self::Functions, Self::Wrappers];

    pub fn name(self) -> &'static str {
        match self {
            Self::Types => "types",
            Self::Constants => "constants",
            Self::Functions => "functions",
            Self::Wrappers => "wrappers",
        }
    }

    pub fn of(self, origin: Origin<'_>) -> Unit<'_> {
        Unit { origin, layer: self }
    }
}

/// A private file of revisions. Features switch whole units on, so no item needs a `cfg`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unit<'a> {
    pub origin: Origin<'a>,
    pub layer: Layer,
}

impl Unit<'_> {
    pub fn path(self) -> TokenStream {
        let (library, release) = (ident(self.origin.library), ident(&self.origin.release.module()));
        let layer = ident(self.layer.name());
        quote!(crate::revisions::#library::#release::#layer)
    }

    pub fn file(self) -> String {
        format!("{}/{}.rs", revisions_folder(self.origin), self.layer.name())
    }
}

pub fn revisions_folder(origin: Origin<'_>) -> String {
    format!("src/revisions/{}/{}", origin.library, origin.release.module())
}

pub struct Definitions<'a> {
    pub unit: Unit<'a>,
    pub text: String,
    pub needs: BTreeSet<Unit<'a>>,
}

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

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `below` is a path to a module inside each unit, such as `::symbols`.
    pub fn tokens(&self, visibility: TokenStream, below: TokenStream) -> TokenStream {
        let lists = self.0.iter().map(|(unit, names)| {
            let path = unit.path();
            let names = names.iter().map(|(name, defined)| {
                let (name, defined) = (ident(name), defined.as_deref().map(ident).into_iter());
                quote!(#(#defined as)* #name)
            });
            quote!(#visibility use #path #below::{#(#names),*};)
        });
        lists.collect()
    }
}

pub struct Scope<'a> {
    pub specs: &'a Specs,
    pub module: &'a Module<'a>,
    pub index: &'a Index<'a>,
    pub origin: Origin<'a>,
    layer: Layer,
    type_origins: FxHashMap<&'a str, Origin<'a>>,
    imports: RefCell<Imports<'a>>,
    needs: RefCell<BTreeSet<Unit<'a>>>,
}

impl<'a> Scope<'a> {
    pub fn new(specs: &'a Specs, module: &'a Module<'a>, layer: Layer) -> Self {
        Self {
            specs,
            module,
            index: &module.view.index,
            origin: module.view.origin,
            layer,
            type_origins: module.types.iter().map(|ty| (ty.item.name.as_str(), ty.origin)).collect(),
            imports: RefCell::default(),
            needs: RefCell::default(),
        }
    }

    /// Notes that this file names something of `unit`.
    pub fn need(&self, unit: Unit<'a>) {
        self.needs.borrow_mut().insert(unit);
    }

    pub fn type_unit(&self, name: &str) -> Unit<'a> {
        let unit = Layer::Types.of(self.type_origins.get(name).copied().unwrap_or(self.origin));
        self.need(unit);
        unit
    }

    pub fn type_name(&self, name: &str) -> Ident {
        let (unit, rust) = (self.type_unit(name), names::item(name));
        if unit != self.layer.of(self.origin) {
            self.imports.borrow_mut().add(unit, &rust, &rust);
        }
        ident(&rust)
    }

    pub fn ty(&self, ty: &Type) -> TokenStream {
        match ty {
            Type::Void => quote!(c_void),
            Type::Primitive(primitive) => primitive_type(*primitive),
            Type::Named(name) => {
                let name = self.type_name(name);
                quote!(#name)
            }
            Type::Pointer { to, constant } => {
                let pointee = self.ty(to);
                match (self.index.resolve(to), constant) {
                    (Type::Function(_), _) => quote!(Option<#pointee>),
                    (_, true) => quote!(*const #pointee),
                    (_, false) => quote!(*mut #pointee),
                }
            }
            Type::Array { of, len } => {
                let (element, len) = (self.ty(of), number(*len));
                quote!([#element; #len])
            }
            Type::Function(signature) => self.function_pointer(signature),
        }
    }

    /// The element type of a buffer: `void` stands for bytes.
    pub fn element(&self, ty: &Type) -> TokenStream {
        if self.is_void(ty) { quote!(u8) } else { self.ty(ty) }
    }

    pub fn is_void(&self, ty: &Type) -> bool {
        *self.index.resolve(ty) == Type::Void
    }

    pub fn function_pointer(&self, signature: &Signature) -> TokenStream {
        let params = signature.params.iter().map(|param| self.ty(&param.ty));
        let params = params.chain(signature.variadic.then(|| quote!(...)));
        let returns = self.returns(&signature.returns);
        quote!(unsafe extern "C" fn(#(#params),*) #returns)
    }

    pub fn returns(&self, ty: &Type) -> Option<TokenStream> {
        (!self.is_void(ty)).then(|| self.ty(ty)).map(|ty| quote!(-> #ty))
    }

    /// `13.4` with the product's name.
    pub fn named_release(&self, release: crate::release::Release) -> String {
        format!("{} {release}", super::docs::escape(&self.specs.project.krate.product))
    }

    pub fn type_imports(&self) -> TokenStream {
        self.imports.borrow().tokens(quote!(), quote!())
    }

    pub fn finish(self, items: TokenStream) -> Result<Definitions<'a>> {
        let unit = self.layer.of(self.origin);
        let title = format!(
            "The {} of `{}` that are new or changed in {}.",
            self.layer.name(),
            self.origin.library,
            self.origin.release
        );
        let (doc, imports) = (Doc::default().line(title).inner(), self.type_imports());
        let text = rust_file(&unit.file(), quote!(#doc use crate::support::prelude::*; #imports #items))?;
        Ok(Definitions { unit, text, needs: self.needs.into_inner() })
    }
}

/// `item` for each platform on which `fact` differs.
pub fn per_target<T>(fact: &PerTarget<T>, item: impl Fn(&T) -> TokenStream) -> TokenStream {
    match fact {
        PerTarget::Same(value) => item(value),
        PerTarget::Split { linux, windows } => {
            let (linux, windows) = (item(linux), item(windows));
            quote!(#[cfg(not(windows))] #linux #[cfg(windows)] #windows)
        }
    }
}

pub fn primitive_type(primitive: Primitive) -> TokenStream {
    let name = ident(match primitive {
        Primitive::Bool => "bool",
        Primitive::Char => "c_char",
        Primitive::SChar | Primitive::I8 => "i8",
        Primitive::UChar | Primitive::U8 => "u8",
        Primitive::Short | Primitive::I16 => "i16",
        Primitive::UShort | Primitive::U16 => "u16",
        Primitive::Int => "c_int",
        Primitive::UInt => "c_uint",
        Primitive::Long => "c_long",
        Primitive::ULong => "c_ulong",
        Primitive::LongLong | Primitive::I64 => "i64",
        Primitive::ULongLong | Primitive::U64 => "u64",
        Primitive::Float => "f32",
        Primitive::Double => "f64",
        Primitive::I32 => "i32",
        Primitive::U32 => "u32",
        Primitive::I128 => "i128",
        Primitive::U128 => "u128",
        Primitive::Size => "usize",
        Primitive::SSize => "isize",
    });
    quote!(#name)
}

/// The integer inside an enum of `size` bytes.
pub fn enum_integer(size: u64) -> Primitive {
    match size {
        1 => Primitive::I8,
        2 => Primitive::I16,
        8 => Primitive::I64,
        _ => Primitive::I32,
    }
}
