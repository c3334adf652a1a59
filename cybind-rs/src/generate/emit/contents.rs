//! What each private file defines, so that a public module can take a whole one without listing it.

use std::collections::{BTreeMap, BTreeSet};

use super::unit::Unit;
use crate::generate::bind::{FunctionBinding, Module, Wrapping, names};
use crate::generate::portable::Portable;

/// The public names in each unit.
#[derive(Default)]
pub struct Contents<'a>(BTreeMap<Unit<'a>, BTreeSet<String>>);

impl<'a> Contents<'a> {
    pub fn new(modules: &[Module<'a>], portables: &[Portable<'a>]) -> Self {
        let mut contents = Self::default();
        for module in modules {
            let types = module.types.iter().map(|ty| (Unit::of_type(ty), ty.item.name.as_str()));
            let constants =
                module.constants.iter().map(|constant| (Unit::of_constant(constant), constant.name));
            types.chain(constants).for_each(|(unit, name)| contents.add(module, unit, name));
            contents.add_functions(module, &module.functions);
        }
        for part in portables.iter().flat_map(|portable| &portable.parts) {
            contents.add_functions(part.module, &part.functions);
        }
        contents
    }

    pub fn of(&self, unit: Unit<'a>) -> impl Iterator<Item = &str> {
        self.0.get(&unit).into_iter().flatten().map(String::as_str)
    }

    fn add_functions(&mut self, module: &Module<'a>, functions: &[FunctionBinding<'a>]) {
        for binding in functions {
            self.add(module, Unit::of_function(binding), binding.defined_as());
            if let (Wrapping::Generated { wrapper, defined_as, .. }, Some(unit)) =
                (&binding.wrapping, Unit::of_wrapper(binding))
            {
                wrapper.forms(defined_as).iter().for_each(|form| self.add(module, unit, &form.defined_as));
            }
        }
    }

    fn add(&mut self, module: &Module<'a>, unit: Unit<'a>, name: &str) {
        if unit.origin == module.view.origin {
            self.0.entry(unit).or_default().insert(names::item(name));
        }
    }
}
