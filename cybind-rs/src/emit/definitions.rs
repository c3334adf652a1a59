//! The files of what a module is the first to have.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::TokenStream;
use quote::quote;
use rayon::prelude::*;

use super::docs::Doc;
use super::format::rust_file;
use super::scope::{Scope, TypeUnits};
use super::unit::{Imports, Layer, Unit};
use super::{constants, functions, status, types, wrappers};
use crate::bind::{FunctionBinding, Module, names};
use crate::error::Result;
use crate::spec::Specs;

pub struct Definitions<'a> {
    pub unit: Unit<'a>,
    pub text: String,
    pub needs: BTreeSet<Unit<'a>>,
}

pub fn of<'a>(specs: &'a Specs, module: &'a Module<'a>) -> Result<Vec<Definitions<'a>>> {
    let writer = Writer { specs, module, type_units: TypeUnits::new(module) };
    let files = [
        writer.layer(&module.types, Unit::of_type, types::definitions),
        writer.layer(&module.constants, Unit::of_constant, constants::definitions),
        writer.layer(module.status.as_slice(), Unit::of_status, status::definitions),
        writer.layer(&module.functions, Unit::of_symbol, functions::symbols),
        writer.layer(
            &module.functions,
            |function| Unit::of_wrapper(function).unwrap_or(Unit::of_function(function)),
            functions_and_wrappers,
        ),
    ];
    files.into_iter().flatten().collect()
}

/// Each function of `sys`, followed by its wrapper.
fn functions_and_wrappers<'a>(scope: &Scope<'a>, bindings: &[&FunctionBinding<'a>]) -> TokenStream {
    let (mut symbols, mut items) = (Imports::default(), TokenStream::new());
    for binding in bindings {
        let name = names::item(binding.defined_as());
        scope.need(Unit::of_symbol(binding));
        symbols.add(Unit::of_symbol(binding), &name, &name);
        if scope.unit == Some(Unit::of_function(binding)) {
            items.extend(functions::definition(scope, binding));
        }
        items.extend(wrappers::definition(scope, binding));
    }
    let symbols = symbols.as_symbols();
    quote!(#symbols #items)
}

struct Writer<'a> {
    specs: &'a Specs,
    module: &'a Module<'a>,
    type_units: TypeUnits<'a>,
}

impl<'a> Writer<'a> {
    fn layer<T: Sync>(
        &self,
        bindings: &'a [T],
        unit_of: impl Fn(&'a T) -> Unit<'a>,
        define: impl Fn(&Scope<'a>, &[&'a T]) -> TokenStream + Sync,
    ) -> Vec<Result<Definitions<'a>>> {
        let mut own: BTreeMap<Unit<'a>, Vec<&T>> = BTreeMap::new();
        for binding in bindings {
            let unit = unit_of(binding);
            if unit.origin == self.module.view.origin {
                own.entry(unit).or_default().push(binding);
            }
        }
        let file = |(unit, bindings): (Unit<'a>, Vec<&'a T>)| {
            let scope = Scope::new(self.specs, self.module, self.type_units.clone(), Some(unit));
            let items = define(&scope, &bindings);
            let (doc, imports) = (Doc::default().line(title(unit)).inner(), scope.imports());
            let text = rust_file(&unit.file(), quote!(#doc use crate::support::prelude::*; #imports #items))?;
            Ok(Definitions { unit, text, needs: scope.into_needs() })
        };
        own.into_par_iter().map(file).collect()
    }
}

fn title(unit: Unit<'_>) -> String {
    let (layer, library, release) = (unit.layer.name(), unit.origin.library, unit.origin.release);
    match unit.group {
        Some(group) => format!("The {layer} that go with `{group}` and are new or changed in {release}."),
        None if unit.layer == Layer::Status => format!("How `{library}` reports failure, from {release} on."),
        None => format!("The {layer} of `{library}` that are new or changed in {release}."),
    }
}
