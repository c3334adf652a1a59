//! The functions of a portable module. They are the releases' own definitions, each with its row of the call table.

use std::collections::BTreeSet;

use crate::compat::calls::{CallTable, Row};
use crate::generate::bind::{FunctionBinding, Module};
use crate::model::release::Release;

/// A function, one variant of it, or a global variable.
pub struct PortableFunction<'a> {
    pub binding: &'a FunctionBinding<'a>,
    /// Its name in `sys`. `None` if it is only there to tell a wrapper a size.
    pub name: Option<String>,
    pub wrapper_name: Option<String>,
    pub row: &'a Row,
    /// The first release on which it works.
    pub oldest: Release,
}

/// A function that the portable module offers, with the names that it has there.
pub(super) struct Chosen<'a> {
    pub binding: &'a FunctionBinding<'a>,
    pub name: String,
    pub wrapper_name: Option<String>,
}

/// Each variant of the `chosen` functions, and the functions that their wrappers ask for sizes.
pub(super) fn with_rows<'a>(
    table: &'a CallTable<'a>,
    module: &'a Module<'a>,
    chosen: &[Chosen<'a>],
) -> Vec<PortableFunction<'a>> {
    let sizers: BTreeSet<&str> = chosen.iter().flat_map(|function| function.binding.sizers()).collect();
    let own = module.view.origin.release;
    let with_row = |binding: &'a FunctionBinding<'a>| {
        let chosen = chosen.iter().find(|plain| std::ptr::eq(plain.binding.item, binding.item));
        let row = module
            .row(binding)
            .filter(|_| chosen.is_some() || sizers.contains(binding.item.name.as_str()))?;
        Some(PortableFunction {
            binding,
            name: chosen.map(|chosen| chosen.name.clone()),
            wrapper_name: chosen.and_then(|chosen| chosen.wrapper_name.clone()),
            oldest: table.oldest(row, own),
            row,
        })
    };
    module.functions.iter().filter_map(with_row).collect()
}
