//! A portable module's own copies of a release's functions.

use std::collections::BTreeSet;

use crate::compat::calls::{Route, Router};
use crate::generate::bind::{FunctionBinding, Module, PortableFacts, PortableNames, Wrapping};
use crate::model::Kind;
use crate::model::release::Release;

/// Each variant of the `chosen` functions, and the functions that their wrappers ask for sizes.
pub(super) fn of<'a: 'r, 'r>(
    router: &Router<'r>,
    module: &'a Module<'a>,
    chosen: &[(&'a FunctionBinding<'a>, PortableNames)],
) -> (Vec<FunctionBinding<'a>>, Vec<Route>) {
    let sizers: BTreeSet<&str> = chosen.iter().flat_map(|(binding, _)| binding.sizers()).collect();
    let copy = |binding: &'a FunctionBinding<'a>| {
        let names = chosen
            .iter()
            .find(|(plain, _)| std::ptr::eq(plain.item, binding.item))
            .map(|(_, names)| names.clone());
        if names.is_none() && !sizers.contains(binding.item.name.as_str()) {
            return None;
        }
        let route = match &binding.item.kind {
            Kind::Variable(variable) => router.route_to_variable(&binding.item.name, variable),
            _ => router.route(&binding.item.name, binding.function()?, binding.variant),
        };
        let oldest = oldest(&route, module.view.origin.release);
        Some((portable_copy(module, binding, PortableFacts { names, oldest }), route))
    };
    module.functions.iter().filter_map(copy).unzip()
}

/// The first of the unbroken run of releases, up to its `own`, on which a call works.
fn oldest(route: &Route, own: Release) -> Release {
    let run = route.on_pins.range(..=own).rev().take_while(|(_, passage)| passage.works());
    run.last().map_or(own, |(release, _)| *release)
}

fn portable_copy<'a>(
    module: &Module<'a>,
    binding: &FunctionBinding<'a>,
    facts: PortableFacts,
) -> FunctionBinding<'a> {
    let origin = module.view.origin;
    let wrapping = match &binding.wrapping {
        Wrapping::Generated { wrapper, defined_as, .. } if facts.names.is_some() => {
            Wrapping::Generated { defined_as: defined_as.clone(), wrapper: wrapper.clone(), origin }
        }
        _ => Wrapping::SysOnly(String::new()),
    };
    let group = binding.group.filter(|group| group.is_feature());
    FunctionBinding { origin, group, wrapping, portable: Some(facts), ..*binding }
}
