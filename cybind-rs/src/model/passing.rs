//! Where a calling convention puts a value that is passed or returned.

mod aarch64;
mod registers;
pub mod system_v;

use super::{Exotic, Index, Target, Type};
pub use registers::{Class, Passing};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Abi {
    /// x86-64 Linux, as gcc implements it.
    SystemV,
    /// AArch64 Linux.
    Aarch64,
    /// x86-64 Windows.
    Windows,
}

impl Abi {
    /// The conventions of the machines that have `target`'s layouts.
    pub fn of(target: Target) -> &'static [Self] {
        match target {
            Target::Linux => &[Self::SystemV, Self::Aarch64],
            Target::Windows => &[Self::Windows],
        }
    }
}

impl Index<'_> {
    /// `None` if `ty` has no size, or the model cannot tell.
    pub fn passing(&self, ty: &Type, abi: Abi) -> Option<Passing> {
        match abi {
            _ if self.resolve(ty).is_va_list() => Some(Passing::Registers(vec![Class::Integer])),
            Abi::SystemV => system_v::passing(self, ty),
            Abi::Aarch64 => aarch64::passing(self, ty),
            Abi::Windows => self.passing_on_windows(ty),
        }
    }

    fn passing_on_windows(&self, ty: &Type) -> Option<Passing> {
        let is_float = match self.resolve(ty) {
            Type::Primitive(primitive) => primitive.is_float(),
            Type::Exotic(exotic) => match &**exotic {
                Exotic::Aligned { of, .. } | Exotic::Atomic(of) => return self.passing_on_windows(of),
                exotic => *exotic == Exotic::LongDouble,
            },
            _ => false,
        };
        Some(match self.layout(ty, Target::Windows)?.size {
            1 | 2 | 4 | 8 => Passing::Registers(vec![if is_float { Class::Sse } else { Class::Integer }]),
            _ => Passing::Memory,
        })
    }
}
