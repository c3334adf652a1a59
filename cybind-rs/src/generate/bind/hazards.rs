//! What in a parameter's type keeps a wrapper from being safe.

use rustc_hash::FxHashMap;

use crate::model::{Index, Kind, Type};
use crate::spec::LibrarySpec;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Hazard {
    Handle,
    /// An integer that the spec lists in `device_addresses`.
    IntegerAddress,
    DevicePointer,
    HostOrDevice,
    Callback,
    HoldsPointers,
    HoldsUnion,
    Retained,
    Raw,
}

impl Hazard {
    /// Follows the parameter's name.
    pub fn description(self) -> &'static str {
        match self {
            Self::Handle => "is a raw handle",
            Self::IntegerAddress | Self::DevicePointer => "is a device address",
            Self::HostOrDevice => "is a host or a device address",
            Self::Callback => "is a callback",
            Self::HoldsPointers => "holds pointers, handles or addresses",
            Self::HoldsUnion => "holds a union",
            Self::Retained => "is used after the call returns",
            Self::Raw => "is a raw pointer",
        }
    }

    /// What callers must see to. Follows the names of the parameters.
    pub fn condition(self) -> &'static str {
        match self {
            Self::Handle => {
                "each came from the library and outlives the call and its work, or is a special value that C allows."
            }
            Self::IntegerAddress | Self::DevicePointer => {
                "each is valid, and free of conflicting access, for all that the call and its work do with it."
            }
            Self::HostOrDevice => {
                "each points to host memory, for which a reference will do, or to device memory, whichever the \
                 handle's pointer mode says. Device memory stays valid until the work has run."
            }
            Self::Callback => {
                "it is sound to call with what the library passes, from any thread, for as long as it is registered."
            }
            Self::HoldsPointers => {
                "each pointer, handle and address inside is valid, for the sizes given beside it, for as long as \
                 the library uses it. In a union, the member that the library reads is the one that was set."
            }
            Self::HoldsUnion => "in each union, the member that the library reads is the one that was set.",
            Self::Retained => {
                "the memory stays valid, in place and free of conflicting access until the library is done with \
                 it, which is after this call returns."
            }
            Self::Raw => "the pointer is valid for all that the C function reads or writes through it.",
        }
    }
}

pub struct Hazards<'a> {
    spec: &'a LibrarySpec,
    index: &'a Index<'a>,
    by_type_name: FxHashMap<&'a str, Option<Hazard>>,
}

impl<'a> Hazards<'a> {
    pub fn new(spec: &'a LibrarySpec, index: &'a Index<'a>) -> Self {
        Self { spec, index, by_type_name: FxHashMap::default() }
    }

    /// The hazard of handing a value of `ty` to the library.
    pub fn of(&mut self, ty: &'a Type) -> Option<Hazard> {
        match ty {
            Type::Void | Type::Primitive(_) => None,
            Type::Function(_) => Some(Hazard::Callback),
            Type::Pointer { to, .. } if matches!(self.index.resolve(to), Type::Function(_)) => {
                Some(Hazard::Callback)
            }
            Type::Pointer { .. } | Type::Exotic(_) => Some(Hazard::Handle),
            Type::Array { of, .. } => self.of(of),
            Type::Named(name) => {
                if let Some(known) = self.by_type_name.get(name.as_str()) {
                    return *known;
                }
                let hazard = self.of_named(name);
                self.by_type_name.insert(name, hazard);
                hazard
            }
        }
    }

    fn of_named(&mut self, name: &str) -> Option<Hazard> {
        if self.spec.about.device_addresses.iter().any(|address| address.get_ref() == name) {
            return Some(Hazard::IntegerAddress);
        }
        match &self.index.type_item(name)?.kind {
            Kind::Typedef(target) => self.of(target),
            Kind::Record(record) => {
                let mut worst = record.union.then_some(Hazard::HoldsUnion);
                for field in &record.fields {
                    match self.of(&field.ty) {
                        None => {}
                        Some(Hazard::HoldsUnion) => worst = Some(Hazard::HoldsUnion),
                        Some(_) => return Some(Hazard::HoldsPointers),
                    }
                }
                worst
            }
            _ => None,
        }
    }
}
