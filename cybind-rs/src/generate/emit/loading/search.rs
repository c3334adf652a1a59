//! Where the loader looks for one library.

use std::collections::BTreeMap;

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::{per_platform, shout};
use crate::generate::bind::Module;
use crate::model::release::Series;
use crate::spec::{LibrarySpec, MajorSpec, Specs};

pub fn definition(specs: &Specs, spec: &LibrarySpec, modules: &[Module<'_>]) -> TokenStream {
    let (search, own) = (&specs.project.search, &spec.about.loading);
    let order = if own.system_first { quote!(EnvironmentsLast) } else { quote!(EnvironmentsFirst) };
    let [homes, below_home, other_names, companions] =
        [&search.homes, &own.below_home, &own.other_names, &own.companions].map(list);
    let wheels = list(search.wheels.iter().chain(&own.wheels));
    let folders = per_platform(list(&search.linux), list(&search.windows));
    let loads = own.loads.iter().filter_map(|name| loaded(specs.library(name.get_ref())?));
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
            companions: #companions,
            loads: &[#(#loads),*],
            majors: &[#(#majors),*],
        };
    }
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
    Some(quote!(Loaded { file: #file, variable: #variable }))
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
