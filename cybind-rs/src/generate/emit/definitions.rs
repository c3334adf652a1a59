//! The files of what a module is the first to have.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::TokenStream;
use quote::quote;
use rayon::prelude::*;

use super::format::{BANNER, formatted, ident};
use super::scope::{Scope, TypeUnits};
use super::unit::{Layer, Unit};
use super::{constants, functions, gates, status, types, wrappers};
use crate::base::error::Result;
use crate::generate::bind::{FunctionBinding, Group, Module};
use crate::generate::portable;
use crate::spec::Specs;

/// One file. Its units each stand for a [whole file](Unit::whole_file).
pub struct Definitions<'a> {
    pub unit: Unit<'a>,
    pub text: String,
    pub needs: BTreeSet<Unit<'a>>,
}

/// The formatted items of one unit.
struct Part<'a> {
    unit: Unit<'a>,
    code: String,
    needs: BTreeSet<Unit<'a>>,
}

pub fn of<'a>(specs: &'a Specs, module: &'a Module<'a>) -> Result<Vec<Definitions<'a>>> {
    let writer = Writer { specs, module, functions: &module.functions, type_units: TypeUnits::new(module) };
    let parts = [
        writer.layer(&module.types, |ty| Some(Unit::of_type(ty)), types::definitions),
        writer.layer(&module.constants, |constant| Some(Unit::of_constant(constant)), constants::definitions),
        writer.layer(module.status.as_slice(), |status| Some(Unit::of_status(status)), status::definitions),
        writer.layer(&module.functions, |function| Some(Unit::of_function(function)), functions::definitions),
        writer.layer(&module.functions, Unit::of_wrapper, wrappers::definitions),
    ];
    files(module, parts.into_iter().flatten())
}

/// A portable module's copies of the functions and wrappers of one release.
pub fn of_portable<'a>(specs: &'a Specs, part: &'a portable::Part<'a>) -> Result<Vec<Definitions<'a>>> {
    let portable::Part { module, functions, .. } = part;
    let writer = Writer { specs, module, functions, type_units: TypeUnits::new(module) };
    let parts = [
        writer.layer(functions, |function| Some(Unit::of_function(function)), functions::definitions),
        writer.layer(functions, Unit::of_wrapper, wrappers::definitions),
    ];
    files(module, parts.into_iter().flatten())
}

fn files<'a>(
    module: &Module<'_>,
    parts: impl Iterator<Item = Result<Part<'a>>>,
) -> Result<Vec<Definitions<'a>>> {
    let mut files: BTreeMap<Unit<'a>, Definitions<'a>> = BTreeMap::new();
    for part in parts {
        let part = part?;
        let unit = part.unit.whole_file();
        let file = files.entry(unit).or_insert_with(|| Definitions {
            unit,
            text: format!("{BANNER}\n//! {}\n", title(module, unit)),
            needs: BTreeSet::new(),
        });
        file.text.push('\n');
        file.text += &part.code;
        file.needs.extend(part.needs.into_iter().map(Unit::whole_file));
    }
    Ok(files.into_values().collect())
}

struct Writer<'a> {
    specs: &'a Specs,
    module: &'a Module<'a>,
    functions: &'a [FunctionBinding<'a>],
    type_units: TypeUnits<'a>,
}

impl<'a> Writer<'a> {
    fn layer<T: Sync>(
        &self,
        bindings: &'a [T],
        unit_of: impl Fn(&'a T) -> Option<Unit<'a>>,
        define: impl Fn(&Scope<'a>, &[&'a T]) -> TokenStream + Sync,
    ) -> Vec<Result<Part<'a>>> {
        let mut own: BTreeMap<Unit<'a>, Vec<&T>> = BTreeMap::new();
        for binding in bindings {
            if let Some(unit) = unit_of(binding).filter(|unit| unit.origin == self.module.view.origin) {
                own.entry(unit).or_default().push(binding);
            }
        }
        let part = |(unit, bindings): (Unit<'a>, Vec<&'a T>)| {
            let mut scope = Scope::new(self.specs, self.module, self.type_units.clone(), Some(unit));
            scope.functions = self.functions;
            let items = define(&scope, &bindings);
            let imports = scope.imports();
            let mut code = quote!(use crate::support::prelude::*; #imports #items);
            if unit.group.is_some() {
                // Another library may switch the file on for its types alone.
                let enabled = (!matches!(unit.layer, Layer::Types | Layer::Constants))
                    .then(|| gates::code_condition(self.module.spec, unit));
                let (enabled, layer) = (enabled.into_iter(), ident(unit.layer.name()));
                code = quote!(#(#[cfg(#enabled)])* pub mod #layer { #code });
            }
            Ok(Part { unit, code: formatted(&unit.file(), code)?, needs: scope.into_needs() })
        };
        own.into_par_iter().map(part).collect()
    }
}

fn title(module: &Module<'_>, unit: Unit<'_>) -> String {
    let (layer, library, release) = (unit.layer.name(), unit.origin.library, unit.origin.release);
    let which = if unit.is_portable {
        format!("that the portable module takes from {release}")
    } else if release == module.first_release {
        format!("in {release}, the oldest release bound")
    } else {
        format!("that are new or changed in {release}")
    };
    match unit.group {
        Some(Group::Struct(name)) => format!("The items that go with `{name}` {which}."),
        Some(Group::Feature(name)) => format!("The items of the feature `{name}` {which}."),
        None if unit.layer == Layer::Status => format!("How `{library}` reports failure, from {release} on."),
        None => format!("The {layer} of `{library}` {which}."),
    }
}
