//! Where the loader looks for one library.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::{own_major, per_platform, shout, variables};
use crate::compat::calls::CallTable;
use crate::generate::bind::Module;
use crate::model::release::{Release, Series};
use crate::spec::{LibrarySpec, MajorSpec, Specs};

pub fn definition(specs: &Specs, spec: &LibrarySpec, modules: &[Module<'_>]) -> TokenStream {
    let (search, own) = (&specs.project.search, &spec.about.loading);
    let order = if own.system_first { quote!(EnvironmentsLast) } else { quote!(EnvironmentsFirst) };
    let [homes, below_home, other_names, companions] =
        [&search.homes, &own.below_home, &own.other_names, &own.companions].map(list);
    let wheels = list(search.wheels.iter().chain(&own.wheels));
    let folders = per_platform(list(&search.linux), list(&search.windows));
    let loads = own.loads.iter().filter_map(|name| loaded(specs.library(name.get_ref())?));
    let opens = own.opens.iter().filter_map(|name| specs.library(name.get_ref()));
    let opens = opens.flat_map(|library| opened(library, modules));
    let majors = if own.is_per_major() { majors(specs, modules) } else { Vec::new() };
    quote! {
        /// Where to look.
        static SEARCH: Search = Search {
            order: Order::#order,
            homes: #homes,
            below_home: #below_home,
            wheels: #wheels,
            folders: #folders,
            other_names: #other_names,
            foreign_names: &[],
            companions: #companions,
            loads: &[#(#loads),*],
            opens: &[#(#opens),*],
            built_for: &[],
            majors: &[#(#majors),*],
        };
    }
}

/// The search for the file at `position` in the table: the library's, with what sets that file apart.
pub fn of_file(table: &CallTable<'_>, position: usize) -> TokenStream {
    let (spec, loading) = (table.spec, &table.spec.about.loading);
    let (own, others): (Vec<_>, Vec<_>) = table.versions.iter().partition(|version| version.file == position);
    let [own, others] = [own, others].map(|versions| Vec::from_iter(versions.iter().map(|it| it.release)));
    let (own_names, mut fields) = (windows_names(spec, &own), Vec::new());

    let further = own_names.iter().filter(|name| table.files[position].name.windows.as_ref() != Some(name));
    let further = Vec::from_iter(further);
    if !further.is_empty() {
        let names = per_platform(list(&loading.other_names), list(loading.other_names.iter().chain(further)));
        fields.push(quote!(other_names: #names));
    }
    let foreign = &windows_names(spec, &others) - &own_names;
    if !foreign.is_empty() {
        let names = per_platform(list([]), list(&foreign));
        fields.push(quote!(foreign_names: #names));
    }
    if !loading.opens.is_empty() && spec.series() == Series::Toolkit {
        let majors = built_for(spec, &own);
        fields.push(quote!(built_for: #majors));
    }
    if fields.is_empty() { quote!(&SEARCH) } else { quote!(&const { Search { #(#fields,)* ..SEARCH } }) }
}

/// Every name that the DLL of one of `releases` may have.
fn windows_names(spec: &LibrarySpec, releases: &[Release]) -> BTreeSet<String> {
    let pinned = releases.iter().filter_map(|release| spec.file(*release)?.windows);
    let further = releases.iter().filter_map(|release| spec.about.loading.windows_names.get(&release.major));
    pinned.chain(further.flatten().cloned()).collect()
}

/// The toolkit's majors among the `releases` of a library.
fn built_for(spec: &LibrarySpec, releases: &[Release]) -> TokenStream {
    let in_toolkit = releases.iter().filter(|_| spec.series() == Series::Toolkit);
    let majors = BTreeSet::from_iter(in_toolkit.map(|release| release.major));
    let majors = majors.into_iter().map(Literal::u32_unsuffixed);
    quote!(&[#(#majors),*])
}

fn list<'a>(texts: impl IntoIterator<Item = &'a String>) -> TokenStream {
    let texts = texts.into_iter();
    quote!(&[#(#texts),*])
}

/// Spelled out, because the feature of the loaded library may be off.
fn loaded(spec: &LibrarySpec) -> Option<TokenStream> {
    let (file, variable) = (spec.only_file()?, format!("CYBIND_{}_PATH", shout(&spec.name)));
    let (linux, windows) = (&file.linux, file.windows.as_ref().unwrap_or(&file.linux));
    let file = per_platform(quote!(#linux), quote!(#windows));
    let name = &spec.name;
    Some(quote!(Loaded { name: #name, file: #file, variable: #variable }))
}

/// Each file of a library that another opens by name. These are spelled out too.
fn opened(spec: &LibrarySpec, modules: &[Module<'_>]) -> Vec<TokenStream> {
    let mut files: BTreeMap<(String, Option<String>), Vec<Release>> = BTreeMap::new();
    for module in modules.iter().filter(|module| module.spec.name == spec.name) {
        let release = module.view.origin.release;
        if let Some(file) = spec.file(release) {
            files.entry((file.linux, file.windows)).or_default().push(release);
        }
    }
    let companions = list(&spec.about.loading.companions);
    let spell = |((linux, windows), releases): (&(String, Option<String>), &Vec<Release>)| {
        let windows = windows.as_ref().unwrap_or(linux);
        let file = per_platform(quote!(#linux), quote!(#windows));
        let (majors, variables) =
            (built_for(spec, releases), list(&variables(spec, own_major(spec, linux, releases))));
        quote!(Opened { file: #file, built_for: #majors, companions: #companions, variables: #variables })
    };
    files.iter().map(spell).collect()
}

/// The lists of files, folders and distributions that tell the major `number`.
pub fn major_signs(signs: Option<&MajorSpec>, number: u32) -> [TokenStream; 3] {
    let none = MajorSpec::default();
    let signs = signs.unwrap_or(&none);
    [&signs.files, &signs.folders, &signs.distributions].map(|patterns| {
        list(&Vec::from_iter(patterns.iter().map(|pattern| pattern.replace("{major}", &number.to_string()))))
    })
}

fn majors(specs: &Specs, modules: &[Module<'_>]) -> Vec<TokenStream> {
    let Some(signs) = &specs.project.search.major else { return Vec::new() };
    let mut features: BTreeMap<u32, BTreeMap<u32, String>> = BTreeMap::new();
    for module in modules.iter().filter(|module| module.spec.series() == Series::Toolkit) {
        let release = module.view.origin.release;
        features
            .entry(release.major)
            .or_default()
            .insert(release.minor, specs.feature(&Series::Toolkit, release));
    }
    let major = |(number, features): (&u32, &BTreeMap<u32, String>)| {
        let [files, folders, distributions] = major_signs(Some(signs), *number);
        let (number, features) = (Literal::u32_unsuffixed(*number), features.values());
        quote!(Major {
            number: #number,
            is_enabled: cfg!(any(#(feature = #features),*)),
            files: #files,
            folders: #folders,
            distributions: #distributions,
        })
    };
    features.iter().map(major).collect()
}
