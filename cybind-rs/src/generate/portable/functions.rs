//! The functions of a portable module. They are the releases' own definitions, with a route for each call.

use std::collections::BTreeSet;

use crate::compat::calls::{Route, Router};
use crate::generate::bind::{FunctionBinding, Module};
use crate::model::Kind;
use crate::model::release::Release;

/// A function, one variant of it, or a global variable.
pub struct PortableFunction<'a> {
    pub binding: &'a FunctionBinding<'a>,
    /// Its name in `sys`. `None` if it is only there to tell a wrapper a size.
    pub name: Option<String>,
    pub wrapper_name: Option<String>,
    pub route: Route,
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
pub(super) fn routed<'a: 'r, 'r>(
    router: &Router<'r>,
    module: &'a Module<'a>,
    chosen: &[Chosen<'a>],
) -> Vec<PortableFunction<'a>> {
    let sizers: BTreeSet<&str> = chosen.iter().flat_map(|function| function.binding.sizers()).collect();
    let own = module.view.origin.release;
    let routed = |binding: &'a FunctionBinding<'a>| {
        let chosen = chosen.iter().find(|plain| std::ptr::eq(plain.binding.item, binding.item));
        if chosen.is_none() && !sizers.contains(binding.item.name.as_str()) {
            return None;
        }
        let route = match &binding.item.kind {
            Kind::Variable(variable) => router.route_to_variable(&binding.item.name, variable),
            _ => router.route(&binding.item.name, binding.function()?, binding.variant),
        };
        // The call must work on every release from the oldest up to its own.
        let working = route.on_pins.range(..=own).rev().take_while(|(_, outcome)| outcome.works());
        Some(PortableFunction {
            binding,
            name: chosen.map(|chosen| chosen.name.clone()),
            wrapper_name: chosen.and_then(|chosen| chosen.wrapper_name.clone()),
            oldest: working.last().map_or(own, |(release, _)| *release),
            route,
        })
    };
    module.functions.iter().filter_map(routed).collect()
}
