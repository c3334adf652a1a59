//! Spells C types in Rust for one file of definitions, and collects the imports that the file needs.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use rustc_hash::FxHashMap;

use super::format::{ident, number};
use super::imports::Imports;
use super::unit::{Layer, Unit};
use crate::generate::bind::{Module, names};
use crate::generate::portable::Portable;
use crate::model::history::Origin;
use crate::model::release::Release;
use crate::model::{Index, Kind, PerTarget, Primitive, Signature, Type};
use crate::spec::Specs;

/// Where each type of one module is defined.
#[derive(Clone)]
pub struct TypeUnits<'a>(Arc<FxHashMap<&'a str, Unit<'a>>>);

impl<'a> TypeUnits<'a> {
    pub fn new(module: &Module<'a>) -> Self {
        Self(Arc::new(module.types.iter().map(|ty| (ty.item.name.as_str(), Unit::offering(ty))).collect()))
    }
}

pub struct Scope<'a> {
    pub specs: &'a Specs,
    pub module: &'a Module<'a>,
    /// The library's portable module, which shares the definitions.
    pub portable: Option<&'a Portable<'a>>,
    pub index: &'a Index<'a>,
    pub origin: Origin<'a>,
    /// `None` for a file that is no file of definitions.
    pub unit: Option<Unit<'a>>,
    /// Whether the file is part of a public module, and so has that module's form of an opaque struct.
    pub is_public: bool,
    type_units: TypeUnits<'a>,
    imports: RefCell<Imports<'a>>,
    needs: RefCell<BTreeSet<Unit<'a>>>,
}

impl<'a> Scope<'a> {
    pub fn new(
        specs: &'a Specs,
        module: &'a Module<'a>,
        type_units: TypeUnits<'a>,
        unit: Option<Unit<'a>>,
    ) -> Self {
        Self {
            specs,
            module,
            portable: None,
            index: &module.view.index,
            origin: module.view.origin,
            unit,
            is_public: false,
            type_units,
            imports: RefCell::default(),
            needs: RefCell::default(),
        }
    }

    /// Notes that this file names something of `unit`.
    pub fn need(&self, unit: Unit<'a>) {
        self.needs.borrow_mut().insert(unit);
    }

    pub fn type_unit(&self, name: &str) -> Unit<'a> {
        let own = Unit { origin: self.origin, layer: Layer::Types, group: None };
        let mut unit = self.type_units.0.get(name).copied().unwrap_or(own);
        if !self.is_public && !self.unit.is_some_and(Unit::is_mounted) {
            unit.layer = Layer::Types;
        }
        self.need(unit);
        unit
    }

    pub fn type_name(&self, name: &str) -> Ident {
        self.import(self.type_unit(name), &names::item(name))
    }

    pub fn import(&self, unit: Unit<'a>, name: &str) -> Ident {
        self.import_as(unit, name, name)
    }

    pub fn import_as(&self, unit: Unit<'a>, defined: &str, name: &str) -> Ident {
        if Some(unit) != self.unit {
            self.need(unit);
            self.imports.borrow_mut().add(unit, defined, name);
        }
        ident(name)
    }

    /// Whether `name` is that of a newtype, which no variable may shadow.
    pub fn is_constructor(&self, name: &str) -> bool {
        self.index.definition_named(name).is_some_and(|ty| matches!(ty.kind, Kind::Enum(_)))
    }

    /// A name for a variable that the generator introduces. The name shadows no constructor.
    pub fn local(&self, name: &str) -> Ident {
        let mut name = name.to_owned();
        while self.is_constructor(&name) {
            name.push('_');
        }
        ident(&name)
    }

    pub fn ty(&self, ty: &Type) -> TokenStream {
        match ty {
            Type::Void => quote!(c_void),
            Type::Primitive(primitive) => primitive_type(*primitive),
            Type::Named(name) => {
                let name = self.type_name(name);
                quote!(#name)
            }
            // `bind` lets only a `va_list` through, as a parameter or behind a pointer. Rust passes it on unread.
            Type::Exotic(_) => quote!(*mut c_void),
            Type::Pointer { to, .. } if to.is_va_list() => quote!(*mut c_void),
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
    pub fn named_release(&self, release: Release) -> String {
        format!("{} {release}", super::docs::escape(self.specs.product(self.module.spec)))
    }

    /// `release`, unless it is the library's oldest pin. An item of that pin may be older than the pin.
    pub fn unless_first(&self, release: Release) -> Option<Release> {
        (release > self.module.first_release).then_some(release)
    }

    pub fn imports(&self) -> TokenStream {
        self.imports.borrow().tokens(quote!(), |unit| unit.path_from(self.unit))
    }

    pub fn into_needs(self) -> BTreeSet<Unit<'a>> {
        self.needs.into_inner()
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
