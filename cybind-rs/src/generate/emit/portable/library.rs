//! A library's `portable/mod.rs`: the files that its portable module may load, and that module's names.

use std::collections::BTreeSet;

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::{opaque, trampolines};
use crate::base::assets::Templates;
use crate::base::error::Result;
use crate::generate::bind::names;
use crate::generate::emit::Files;
use crate::generate::emit::format::{ident, rust_file, verbatim};
use crate::generate::emit::loading::{optional, static_name};
use crate::generate::portable::{Age, Part, Portable, PortableFunction};
use crate::model::release::Series;
use crate::spec::Specs;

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

    let trampolines = trampolines::file(specs, portable);
    let has_trampolines = trampolines.as_ref().map(|_| quote! { pub(super) mod trampolines; });
    if let Some(tokens) = trampolines {
        files.insert(path("trampolines"), rust_file(&path("trampolines"), tokens)?);
    }
    let opaque = opaque::file(portable);
    let has_opaque = opaque.as_ref().map(|_| quote! { pub(crate) mod opaque; });
    if let Some(tokens) = opaque {
        files.insert(path("opaque"), rust_file(&path("opaque"), tokens)?);
    }
    let description = description(portable);
    let tokens = quote! {
        //! The files that the portable module may load, and its handwritten adapters.

        #![allow(clippy::too_many_arguments, reason = "the signatures are C's")]

        #(mod #children;)*
        #has_opaque
        #has_trampolines

        use super::loading;
        use crate::loader::portable::*;

        #description
    };
    files.insert(path("mod"), rust_file(&path("mod"), tokens)?);
    Ok(files)
}

fn description(portable: &Portable<'_>) -> TokenStream {
    let (spec, table) = (portable.spec, portable.table);
    let is_in_toolkit = spec.series() == Series::Toolkit;
    let files = table.files.iter().enumerate().rev().map(|(position, file)| {
        let versions = table.versions_in(position).into_iter().filter(|_| is_in_toolkit);
        let majors: BTreeSet<u32> = versions.map(|version| version.release.major).collect();
        let lacked = portable.functions().filter(|function| function.row.is_lacking(position));
        let lacks: BTreeSet<&str> = lacked.map(|function| function.binding.symbol).collect();
        let (library, majors) =
            (static_name(&file.name.linux), majors.into_iter().map(Literal::u32_unsuffixed));
        quote!(File { library: &loading::#library, majors: &[#(#majors),*], lacks: &[#(#lacks),*] })
    });
    let follows_major = spec.about.loading.is_per_major() || is_in_toolkit && table.files.len() > 1;
    let toolkit = optional(follows_major.then(|| quote!(&crate::portable::TOOLKIT)));
    let base = portable.base().view.origin.release.to_string();
    let renamed = portable.parts.iter().flat_map(renamed);
    let is_indirect = |function: &&PortableFunction<'_>| {
        function
            .binding
            .function()
            .is_none_or(|function| function.signature.variadic || !function.added_sizes.is_empty())
    };
    let indirect = portable.functions().filter(is_indirect);
    let indirect = indirect.filter_map(|function| function.name.as_deref()).map(names::item);
    quote! {
        pub(crate) static PORTABLE: Portable = Portable {
            files: &[#(#files),*],
            toolkit: #toolkit,
            base: #base,
            renamed: &[#(#renamed),*],
            indirect: &[#(#indirect),*],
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
