//! A library's `loading.rs`: what the loader needs to find it, and its part of the call table.
//!
//! The file compiles whichever releases are enabled, so it names none of their types.

mod probe;
mod rows;
pub(super) mod search;
mod sets;
mod signature;

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

pub use self::search::major_signs;
use super::format::{formatted, verbatim};
use crate::base::error::Result;
use crate::compat::calls::{Builds, CallTable, Loaded, Version};
use crate::generate::bind::Module;
use crate::generate::portable::Portable;
use crate::model::release::Release;
use crate::spec::{Abi, BuildRange, LibrarySpec, Specs};

pub fn file(
    path: &str,
    specs: &Specs,
    table: &CallTable<'_>,
    modules: &[Module<'_>],
    portable: Option<&Portable<'_>>,
) -> Result<String> {
    let spec = table.spec;
    let search = search::definition(specs, spec, modules);
    // Handwritten types that a portable module shares load through the release's functions.
    let chooses_major =
        portable.is_some() && spec.about.abi == Abi::PerRelease && spec.about.loading.is_per_major();
    let libraries = (0..table.files.len()).map(|file| library(specs, table, file, chooses_major));
    let rows = rows::text(specs, table, portable);
    let portable = portable.map(|_| {
        let enabled = super::gates::library_condition(spec);
        let library = super::format::ident(&spec.name);
        quote!(#[cfg(all(feature = "portable", #enabled))] pub(crate) use crate::libraries::#library::portable::PORTABLE;)
    });
    let tokens = quote! {
        //! How to find the library, and what to do when it is of another release than its caller.
        #![allow(clippy::all, reason = "the signatures are C's")]

        use std::ffi::*;
        use std::mem::transmute;

        use crate::loader::*;

        #portable
        #search
        #(#libraries)*
    };
    verbatim(path, &(formatted(path, tokens)? + &rows))
}

/// `LIBZ_SO_1` for `libz.so.1`.
pub fn static_name(linux_file: &str) -> Ident {
    let name = shout(linux_file);
    let starts_well = name.starts_with(|first: char| first.is_ascii_alphabetic());
    format_ident!("{}{name}", if starts_well { "" } else { "FILE_" })
}

fn shout(text: &str) -> String {
    text.to_ascii_uppercase().replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

pub fn per_platform(linux: TokenStream, windows: TokenStream) -> TokenStream {
    if linux.to_string() == windows.to_string() {
        linux
    } else {
        quote!(if cfg!(windows) { #windows } else { #linux })
    }
}

pub fn optional(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or_else(|| quote!(None), |value| quote!(Some(#value)))
}

/// The loader's `Library` for the file at `position` in the table.
fn library(specs: &Specs, table: &CallTable<'_>, position: usize, chooses_major: bool) -> TokenStream {
    let (spec, file, versions) = (table.spec, &table.files[position], table.versions_in(position));
    let (name, product, linux) = (&spec.name, specs.product(spec), &file.name.linux);
    let windows = file.name.windows.as_ref().unwrap_or(linux);
    let file_name = per_platform(quote!(#linux), quote!(#windows));

    let own_major = own_major(spec, linux, &Vec::from_iter(versions.iter().map(|version| version.release)));
    let (variables, search) = (variables(spec, own_major), search::of_file(table, position));
    let major = optional(own_major.and(reported_major(&versions)).map(Literal::u32_unsuffixed));

    let releases = versions.iter().map(|Version { release, reported, .. }| {
        let (release, version) = (release.to_string(), reported.as_deref().unwrap_or("unknown"));
        quote!((#release, #version))
    });
    let patches = versions.iter().filter(|it| !it.is_pinned).map(|patch| patch.release.to_string());
    let (library, doc) = (static_name(linux), format!(" `{linux}`"));
    let scale = spec.about.version.as_ref().map_or(&[][..], |version| &version.scale);
    let probe_name = format_ident!("{library}_VERSION");
    let probe_constant = file.probe.as_ref().map(|found| probe::constant(&probe_name, found, scale));
    let probe = optional(file.probe.as_ref().and(Some(probe_name)));
    let build_name = format_ident!("{library}_BUILD");
    let build_constant = file.builds.as_ref().map(|builds| probe::constant(&build_name, &builds.probe, &[]));
    let builds = optional(file.builds.as_ref().map(|table| builds(table, &build_name)));
    let (is_stable, rows) = (spec.about.abi == Abi::Stable, format_ident!("{library}_ROWS"));
    let enabled = super::gates::library_condition(spec);
    let prepare =
        chooses_major.then(|| quote!(#[cfg(all(feature = "portable", #enabled))] let _ = PORTABLE.path();));
    quote! {
        #[doc = #doc]
        pub(crate) static #library: Library = Library::new(Description {
            name: #name,
            product: #product,
            file: #file_name,
            variables: &[#(#variables),*],
            search: #search,
            prepare: || { #prepare },
            probe: #probe,
            major: #major,
            is_stable: #is_stable,
            releases: &[#(#releases),*],
            patches: &[#(#patches),*],
            builds: #builds,
            rows: #rows,
            structs: STRUCTS,
        });

        #probe_constant
        #build_constant
    }
}

fn builds(builds: &Builds, probe: &Ident) -> TokenStream {
    let spell = |exceptions: &[(BuildRange, Loaded)]| {
        let exceptions = exceptions.iter().map(|(range, loaded)| {
            let [since, until] = [&range.since, &range.until]
                .map(|build| build.0.iter().copied().map(Literal::u32_unsuffixed));
            let name = loaded.to_string();
            quote!(Exception { since: &[#(#since),*], until: &[#(#until),*], name: #name })
        });
        quote!(&[#(#exceptions),*])
    };
    let skip_parts = Literal::usize_unsuffixed(builds.skip_parts);
    let exceptions = per_platform(spell(&builds.linux), spell(&builds.windows));
    quote!(Builds { probe: #probe, skip_parts: #skip_parts, exceptions: #exceptions })
}

/// The environment variables that name a file of the library. The one with the file's own major is first.
fn variables(spec: &LibrarySpec, own_major: Option<u32>) -> Vec<String> {
    let majors = own_major.map(|major| format!("{major}_")).into_iter().chain([String::new()]);
    majors.map(|major| format!("CYBIND_{}_{major}PATH", shout(&spec.name))).collect()
}

/// The major of the `releases` of the file `linux`, if the spec gives other majors other files.
fn own_major(spec: &LibrarySpec, linux: &str, releases: &[Release]) -> Option<u32> {
    let (first, last) = (releases.iter().min()?, releases.iter().max()?);
    let next = spec.file(Release { major: last.major.checked_add(1)?, minor: 0, patch: None });
    (first.major == last.major && next.is_some_and(|next| next.linux != linux)).then_some(last.major)
}

fn reported_major(versions: &[&Version<'_>]) -> Option<u32> {
    let mut majors =
        versions.iter().map(|version| version.reported.as_ref()?.split('.').next()?.parse().ok());
    let first = majors.next()??;
    majors.all(|major| major == Some(first)).then_some(first)
}
