//! The kinds of parameter that make a wrapper `unsafe`, and the `# Safety` text for each kind.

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
    /// For error messages. It follows the parameter's name.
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

    /// The `# Safety` text. It follows a subject such as "`stream`" or "Each of `a` and `b`".
    pub fn condition(self) -> &'static str {
        match self {
            Self::Handle => {
                "must be a live handle until this operation has finished, or a special value that C allows."
            }
            Self::IntegerAddress => {
                "must be a live handle, or the address of enough allocated memory. Until this operation has finished, \
                 nothing else may write that memory or read what the operation writes."
            }
            Self::DevicePointer => {
                "must point to enough allocated memory, normally on the device. Until this operation has finished, \
                 nothing else may write that memory or read what the operation writes."
            }
            Self::HostOrDevice => {
                "must point to host memory (a reference will do) or to device memory, whichever the handle's pointer \
                 mode selects. Device memory must stay allocated until this operation has finished."
            }
            Self::Callback => {
                "must be safe for the library to call from any thread, for as long as it is registered."
            }
            Self::HoldsPointers => {
                "holds pointers or handles, which must be valid for as long as the library uses them. A pointer must \
                 cover the size that is given with it. In a union, set the member that the library will read."
            }
            Self::HoldsUnion => "holds a union. Set the member that the library will read.",
            Self::Retained => {
                "is still used after this call returns. Until the library has finished with that memory, you must not \
                 free it, move it or race with the library on it."
            }
            Self::Raw => "must be valid for everything that the C function reads or writes through it.",
        }
    }
}

/// Finds the hazards of types, and remembers those of named types.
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
