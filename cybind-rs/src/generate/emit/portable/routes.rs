//! A library's `portable/mod.rs`: its files, and the route of each call that needs one.

use std::collections::BTreeSet;

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::trampolines::Trampolines;
use crate::base::assets::Templates;
use crate::base::error::Result;
use crate::compat::calls::{Route, StepAction};
use crate::generate::bind::{FunctionBinding, names};
use crate::generate::emit::Files;
use crate::generate::emit::format::{ident, rust_file, verbatim};
use crate::generate::emit::loading::{Tables, optional, static_name};
use crate::generate::portable::{Age, Part, Portable, PortableFunction};
use crate::model::release::{Release, Series};
use crate::spec::{Abi, Specs};

pub fn files(specs: &Specs, portable: &Portable<'_>, templates: &Templates) -> Result<Files> {
    let spec = portable.spec;
    let path = |module: &str| format!("src/libraries/{}/portable/{module}.rs", spec.name);
    let mut files = Files::new();
    let mut children = Vec::new();
    for template in &spec.portable.templates {
        let name = names::template_module(template.get_ref());
        let text = templates.source(template.get_ref()).and_then(|text| verbatim(template.get_ref(), text));
        files.insert(path(&name), text.map_err(|error| spec.source.locate(template.span(), error))?);
        children.push(ident(&name));
    }

    let releases = portable.files.iter().flat_map(|file| &file.releases).map(|(release, _)| *release);
    let (mut tables, mut trampolines) =
        (Tables::new(releases.collect()), Trampolines::new(specs, portable.base()));
    let mut routes: Vec<TokenStream> = Vec::new();
    for (part, binding, route) in routed(portable).filter(|(.., route)| !route.is_plain) {
        routes.push(route_entry(part, binding, route, &mut tables, &mut trampolines));
    }
    if let Some(tokens) = trampolines.into_file() {
        files.insert(path("trampolines"), rust_file(&path("trampolines"), tokens)?);
        children.push(ident("trampolines"));
    }
    let (description, definitions) = (description(portable, &routes, &mut tables), tables.definitions());
    let tokens = quote! {
        //! How the portable module's calls reach the library of each release.
        #![allow(clippy::too_many_arguments, clippy::unnecessary_cast, clippy::redundant_closure, reason = "the signatures are C's")]

        #(mod #children;)*

        use std::ffi::*;
        use std::mem::transmute;

        use super::loading;
        use crate::loader::portable::*;
        use crate::loader::*;

        #description
        #definitions
    };
    files.insert(path("mod"), rust_file(&path("mod"), tokens)?);
    Ok(files)
}

fn routed<'p, 'a>(
    portable: &'p Portable<'a>,
) -> impl Iterator<Item = (&'p Part<'a>, &'p FunctionBinding<'a>, &'p Route)> {
    portable
        .parts
        .iter()
        .flat_map(|part| part.functions.iter().map(move |function| (part, function.binding, &function.route)))
}

fn description(portable: &Portable<'_>, routes: &[TokenStream], tables: &mut Tables) -> TokenStream {
    let spec = portable.spec;
    let is_in_toolkit = spec.series() == Series::Toolkit;
    let files = portable.files.iter().enumerate().rev().map(|(position, file)| {
        let majors: BTreeSet<u32> =
            file.releases.iter().filter(|_| is_in_toolkit).map(|(release, _)| release.major).collect();
        let lacked =
            routed(portable).filter(|(.., route)| route.is_plain && route.lacking.contains(&position));
        let lacks: BTreeSet<&str> = lacked.map(|(_, binding, _)| binding.symbol).collect();
        let (library, majors) =
            (static_name(&file.file.linux), majors.into_iter().map(Literal::u32_unsuffixed));
        quote!(File { library: &loading::#library, majors: &[#(#majors),*], lacks: &[#(#lacks),*] })
    });
    let follows_major = spec.about.loading.is_per_major() || is_in_toolkit && portable.files.len() > 1;
    let toolkit = optional(follows_major.then(|| quote!(&crate::portable::TOOLKIT)));
    let (is_stable, base) = (spec.about.abi == Abi::Stable, portable.base().view.origin.release.to_string());
    let renamed = portable.parts.iter().flat_map(renamed);
    let is_indirect = |function: &&PortableFunction<'_>| {
        function
            .binding
            .function()
            .is_none_or(|function| function.signature.variadic || !function.added_sizes.is_empty())
    };
    let indirect = portable.functions().filter(is_indirect);
    let indirect = indirect.filter_map(|function| function.name.as_deref()).map(names::item);
    let structs = portable.structs.iter().map(|fields| tables.struct_fields(fields));
    quote! {
        pub(crate) static PORTABLE: Portable = Portable {
            files: &[#(#files),*],
            toolkit: #toolkit,
            is_stable: #is_stable,
            base: #base,
            renamed: &[#(#renamed),*],
            indirect: &[#(#indirect),*],
            structs: &[#(#structs),*],
            routes: &[#(#routes),*],
            newest_pin: &super::NEWEST_PIN,
            choice: Choice::new(),
        };
    }
}

/// The rows of the names in `part` that are not the base's symbol of that name.
fn renamed(part: &Part<'_>) -> Vec<TokenStream> {
    let (is_base, revision) = (part.age == Age::Base, part.module.view.origin.release.to_string());
    let mut rows: Vec<TokenStream> = Vec::new();
    for PortableFunction { binding, name, .. } in &part.functions {
        let (None, Some(name)) = (binding.variant, name.as_deref()) else { continue };
        let symbol = binding.symbol;
        let others = is_base.then(|| binding.other_names(&part.module.view.index));
        let in_rust = names::item(name);
        let names: BTreeSet<&str> = others.into_iter().flatten().chain([name, &in_rust]).collect();
        let names = names.into_iter().filter(|name| !is_base || *name != symbol);
        rows.extend(names.map(|name| quote!((#name, #symbol, #revision))));
    }
    rows
}

fn route_entry(
    part: &Part<'_>,
    binding: &FunctionBinding<'_>,
    route: &Route,
    tables: &mut Tables,
    trampolines: &mut Trampolines<'_>,
) -> TokenStream {
    let (symbol, release) = (binding.symbol, part.module.view.origin.release);
    let mut steps: Vec<TokenStream> = Vec::new();
    for step in &route.steps {
        let cases = step.cases.iter().map(|(loaded, action)| {
            let action = match action {
                StepAction::Generated(action) => tables.action((symbol, release), loaded, action),
                StepAction::Handwritten(function, older) => {
                    trampolines.action(binding, function, &step.symbol, older)
                }
            };
            let loaded = tables.loaded(loaded);
            quote!((#loaded, #action))
        });
        let symbol = &step.symbol;
        steps.push(quote!(Step { symbol: #symbol, cases: &[#(#cases),*] }));
    }
    let (revision, needs, writes) =
        (release.to_string(), needs(route, release), optional(route.writes.as_ref()));
    let defined = binding.origin.release.to_string();
    quote!(Route { symbol: #symbol, revisions: [#defined, #revision], needs: #needs, writes: #writes, steps: &[#(#steps),*] })
}

/// The unbroken run of releases, around its `own`, on which a call works.
fn needs(route: &Route, own: Release) -> String {
    let pins: Vec<(Release, bool)> =
        route.on_pins.iter().map(|(release, passage)| (*release, passage.works())).collect();
    match pins.split(|(_, works)| !works).find(|run| run.iter().any(|(release, _)| *release == own)) {
        Some(run @ [(first, _), ..]) if run.last() == pins.last() => format!("{first} or later"),
        Some([(first, _), .., (last, _)]) => format!("{first} to {last}"),
        _ => own.to_string(),
    }
}
