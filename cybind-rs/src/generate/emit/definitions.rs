//! The files that define the items which a release is the first to have.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::TokenStream;
use quote::quote;

use super::format::{BANNER, formatted};
use super::scope::{Scope, TypeUnits};
use super::unit::{Layer, Unit};
use super::{constants, functions, status, types, wrappers};
use crate::base::error::Result;
use crate::base::parallel;
use crate::generate::bind::{Group, Module};
use crate::generate::portable::Portable;
use crate::spec::Specs;

/// One file of definitions.
pub struct Definitions<'a> {
    pub unit: Unit<'a>,
    pub text: String,
    /// The other files whose items it names.
    pub needs: BTreeSet<Unit<'a>>,
}

/// `portable` is the portable module of the same library.
pub fn of<'a>(
    specs: &'a Specs,
    module: &'a Module<'a>,
    portable: Option<&'a Portable<'a>>,
) -> Result<Vec<Definitions<'a>>> {
    let writer = Writer { specs, module, portable, type_units: TypeUnits::new(module) };
    let layers = [
        writer.layer(&module.types, |ty| Some(Unit::of_type(ty)), types::definitions),
        writer.layer(&module.constants, |constant| Some(Unit::of_constant(constant)), constants::definitions),
        writer.layer(module.status.as_slice(), |status| Some(Unit::of_status(status)), status::definitions),
        writer.layer(&module.functions, |function| Some(Unit::of_function(function)), functions::definitions),
        writer.layer(&module.functions, Unit::of_wrapper, wrappers::definitions),
    ];
    layers.into_iter().flatten().collect()
}

struct Writer<'a> {
    specs: &'a Specs,
    module: &'a Module<'a>,
    portable: Option<&'a Portable<'a>>,
    type_units: TypeUnits<'a>,
}

impl<'a> Writer<'a> {
    fn layer<T: Sync>(
        &self,
        bindings: &'a [T],
        unit_of: impl Fn(&'a T) -> Option<Unit<'a>>,
        define: impl Fn(&Scope<'a>, &[&'a T]) -> TokenStream + Sync,
    ) -> Vec<Result<Definitions<'a>>> {
        let mut own: BTreeMap<Unit<'a>, Vec<&T>> = BTreeMap::new();
        for binding in bindings {
            if let Some(unit) = unit_of(binding).filter(|unit| unit.origin == self.module.view.origin) {
                own.entry(unit).or_default().push(binding);
            }
        }
        let file = |(unit, bindings): (Unit<'a>, Vec<&'a T>)| {
            let mut scope = Scope::new(self.specs, self.module, self.type_units.clone(), Some(unit));
            scope.portable = self.portable;
            let items = define(&scope, &bindings);
            let imports = scope.imports();
            let code = formatted(&unit.file(), quote!(use crate::support::prelude::*; #imports #items))?;
            let text = format!("{BANNER}\n//! {}\n\n{code}", title(self.module, unit));
            Ok(Definitions { unit, text, needs: scope.into_needs() })
        };
        parallel::map(own, file)
    }
}

fn title(module: &Module<'_>, unit: Unit<'_>) -> String {
    let (layer, library, release) = (unit.layer.name(), unit.origin.library, unit.origin.release);
    let which = if release == module.first_release {
        format!("in {release}, the oldest release bound")
    } else {
        format!("that are new or changed in {release}")
    };
    match unit.group {
        Some(Group::Struct(name)) => format!("The {layer} for `{name}` {which}."),
        Some(Group::Until(last)) => {
            format!("The {layer} of `{library}` that releases have from {release} to {last}.")
        }
        Some(Group::Feature(name)) => format!("The {layer} of the feature `{name}` {which}."),
        None if unit.layer == Layer::Status => format!("How `{library}` reports failure, from {release} on."),
        None => format!("The {layer} of `{library}` {which}."),
    }
}
