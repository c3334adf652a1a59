//! `src/portable/mod.rs`: the list of portable modules, and the facts by which they choose a major.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use crate::base::assets::Templates;
use crate::base::error::Result;
use crate::generate::bind::Module;
use crate::generate::emit::format::{ident, rust_file, verbatim};
use crate::generate::emit::loading::{major_signs, optional, per_platform, static_name};
use crate::generate::emit::{Files, Share, gates};
use crate::model::history::Origin;
use crate::model::release::Series;
use crate::spec::{FileSpec, Specs};

const PATH: &str = "src/portable/mod.rs";

pub fn files(
    specs: &Specs,
    modules: &[Module<'_>],
    shares: &[Share<'_>],
    templates: &Templates,
) -> Result<Files> {
    let signs = specs.project.search.major.as_ref();
    let mut files = Files::new();
    let (can_run, machine) = match signs.and_then(|signs| signs.check.as_ref()) {
        Some(check)
            if let Some(module) = modules.iter().rfind(|module| module.spec.name == check.library) =>
        {
            files.insert(
                "src/portable/machine.rs".to_owned(),
                verbatim(&check.template, templates.source(&check.template)?)?,
            );
            (quote!(|major| machine::can_run(&checker::LIBRARY, major)), Some(checker(module)))
        }
        _ => (quote!(|_| true), None),
    };
    let libraries = shares.iter().filter_map(|share| {
        let portable = share.portable.as_ref()?;
        let origin = Origin { library: share.library, release: portable.base };
        let module = modules.iter().find(|module| module.view.origin == origin)?;
        let (name, enabled) = (ident(share.library), gates::library_condition(module.spec));
        let base = portable.needs_base_module.then(|| base(specs, module));
        Some(quote!(#[cfg(#enabled)] pub mod #name; #base))
    });
    let majors = files_by_major(modules).into_iter().map(|(number, own)| {
        let own = own.iter().map(|FileSpec { linux, windows, .. }| {
            let windows = windows.as_ref().unwrap_or(linux);
            per_platform(quote!(#linux), quote!(#windows))
        });
        let [_, folders, distributions] = major_signs(signs, number);
        let number = Literal::u32_unsuffixed(number);
        quote!(crate::loader::Major { number: #number, is_enabled: true, files: &[#(#own),*], folders: #folders, distributions: #distributions })
    });
    let (product, variable) =
        (&specs.project.krate.product, optional(signs.and_then(|signs| signs.variable.as_ref())));
    let tokens = quote! {
        //! The modules that run on every release, and the choice of major that they share.

        #(#libraries)*
        #machine

        use crate::loader::portable::Toolkit;

        #[allow(dead_code, reason = "the features decide what is used")]
        pub(crate) static TOOLKIT: Toolkit = Toolkit {
            product: #product,
            majors: &[#(#majors),*],
            variable: #variable,
            can_run: #can_run,
            choice: std::sync::OnceLock::new(),
        };
    };
    files.insert(PATH.to_owned(), rust_file(PATH, tokens)?);
    Ok(files)
}

pub fn base_name(base: &Module<'_>) -> Ident {
    format_ident!("{}_{}", base.spec.name, base.view.origin.release.module())
}

/// Reaches the base release's module, whose handwritten types the portable module shares.
/// If the base's feature is off, the module is compiled here privately.
fn base(specs: &Specs, base: &Module<'_>) -> TokenStream {
    let (series, release) = (base.spec.series(), base.view.origin.release);
    let (library, module) = (ident(&base.spec.name), ident(&release.module()));
    let public =
        if series == Series::Toolkit { quote!(#module::#library) } else { quote!(#library::#module) };
    let (name, feature, enabled) =
        (base_name(base), specs.feature(&series, release), gates::library_condition(base.spec));
    let path = format!("{}/mod.rs", gates::public_folder(base).replacen("src/", "../", 1));
    quote! {
        #[cfg(all(#enabled, not(feature = #feature)))]
        #[path = #path]
        #[allow(dead_code, unused_imports)]
        mod #name;
        #[cfg(all(#enabled, feature = #feature))]
        use crate::#public as #name;
    }
}

/// Reaches the library that tells what the machine can run.
/// If that library's feature is off, its loader is compiled here privately.
fn checker(module: &Module<'_>) -> TokenStream {
    let (name, file) = (&module.spec.name, static_name(&module.file.linux));
    let (library, path) = (ident(name), format!("../libraries/{name}/loading.rs"));
    let enabled = gates::library_condition(module.spec);
    quote! {
        mod machine;
        #[cfg(not(#enabled))]
        #[path = #path]
        #[allow(dead_code, unused_imports, nonstandard_style, clippy::duplicate_mod)]
        mod loading;
        mod checker {
            #[cfg(#enabled)]
            pub(super) use crate::libraries::#library::loading::#file as LIBRARY;
            #[cfg(not(#enabled))]
            pub(super) use super::loading::#file as LIBRARY;
        }
    }
}

/// Each major of the toolkit, with the library files that no other major has.
fn files_by_major<'m>(modules: &'m [Module<'_>]) -> BTreeMap<u32, Vec<&'m FileSpec>> {
    let mut by_major: BTreeMap<u32, Vec<&FileSpec>> = BTreeMap::new();
    let mut users: BTreeMap<&str, (&FileSpec, BTreeSet<u32>)> = BTreeMap::new();
    for module in modules.iter().filter(|module| module.spec.series() == Series::Toolkit) {
        let major = module.view.origin.release.major;
        by_major.entry(major).or_default();
        if module.spec.only_file().is_none() {
            users.entry(&module.file.linux).or_insert((&module.file, BTreeSet::new())).1.insert(major);
        }
    }
    for (file, majors) in users.into_values().filter(|(_, majors)| majors.len() == 1) {
        majors.into_iter().for_each(|major| by_major.entry(major).or_default().push(file));
    }
    by_major
}
