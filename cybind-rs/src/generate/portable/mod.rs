//! Decides what each library's portable module holds. `compat` routes its calls.

mod functions;
mod keys;
mod parts;

use std::collections::BTreeSet;

use rayon::prelude::*;

pub use functions::PortableFunction;
pub use parts::{Age, Part};

use crate::base::console;
use crate::base::error::{Error, Result};
use crate::compat::calls::{self, FileTables, Libraries, Passage, Plans, Route, StructFields};
use crate::generate::bind::{FunctionBinding, Module};
use crate::model::Catalog;
use crate::spec::{Abi, LibrarySpec, Specs};

/// One library's portable module.
pub struct Portable<'a> {
    pub spec: &'a LibrarySpec,
    /// The first part is the base's, and is always there.
    pub parts: Vec<Part<'a>>,
    pub files: &'a [FileTables],
    /// The structs that a translated call reaches.
    pub structs: Vec<StructFields>,
}

impl<'a> Portable<'a> {
    pub fn base(&self) -> &'a Module<'a> {
        self.parts[0].module
    }

    pub fn functions(&self) -> impl Iterator<Item = &PortableFunction<'a>> {
        self.parts.iter().flat_map(|part| &part.functions)
    }

    /// The portable module's use of the definition that `binding` has, if it uses that definition.
    pub fn function(&self, binding: &FunctionBinding<'_>) -> Option<&PortableFunction<'a>> {
        let definition = (binding.defined_as(), binding.origin);
        self.functions().find(|it| (it.binding.defined_as(), it.binding.origin) == definition)
    }

    /// Whether the module re-exports the base's handwritten types. That is sound if every call is guarded and
    /// there is only one file to load. A later release's file does not count, as pinning it must not split the types.
    pub fn shares_handwritten(&self) -> bool {
        let base = self.base().view.origin.release;
        let is_by_base = |file: &&FileTables| file.releases.iter().any(|(release, _)| *release <= base);
        self.spec.about.abi == Abi::PerRelease && self.files.iter().filter(is_by_base).count() == 1
    }

    /// Warns of a file that reports no version. A call that differs between its releases is refused on all of them.
    fn warn_of_unknown_versions(&self) {
        let lacks_version = |file: &&FileTables| {
            file.builds.is_none() && file.releases.iter().any(|(_, version)| version.is_none())
        };
        for file in self.files.iter().filter(lacks_version) {
            let differs = |route: &Route| {
                let passages = file.releases.iter().filter_map(|(release, _)| route.on_pins.get(release));
                let mut own =
                    passages.filter(|passage| !matches!(passage, Passage::Absent | Passage::Redirected));
                route.steps.len() == 1 && own.next().is_some_and(|first| own.any(|other| other != first))
            };
            if let Some(function) = self.functions().find(|function| differs(&function.route)) {
                console::warning(format_args!(
                    "releases of {} differ in `{}`, so the portable module refuses it until {} has a `[library.version]` that tells them apart",
                    file.file.linux, function.binding.item.name, self.spec.source.path
                ));
            }
        }
    }
}

pub fn plan<'a>(
    specs: &'a Specs,
    catalog: &'a Catalog,
    modules: &'a [Module<'a>],
    skew: &'a Plans<'a>,
) -> Result<Vec<Portable<'a>>> {
    let mut wanted: Vec<(&LibrarySpec, Vec<&Module>, usize)> = Vec::new();
    for spec in specs.libraries.iter().filter(|spec| spec.portable.skip.is_none()) {
        let Some(base) = specs.portable_base(spec) else { continue };
        let release = |module: &Module| module.view.origin.release;
        let own: Vec<&Module> = modules.iter().filter(|module| module.spec.name == spec.name).collect();
        if modules.iter().any(|module| module.spec.series() == spec.series() && release(module) == base) {
            // A library that came after the base uses its first release as the base.
            wanted.extend(own.iter().position(|module| release(module) >= base).map(|nth| (spec, own, nth)));
        } else if !own.is_empty() {
            console::warning(format_args!(
                "`{}` gets no portable module, as its base {base} is not pinned",
                spec.name
            ));
        }
    }
    let plan = |(spec, own, base): (&'a LibrarySpec, Vec<&'a Module<'a>>, usize)| {
        let files = &skew[spec.name.as_str()];
        Error::check_all(keys::check(spec, &own))?;
        let libraries = Libraries::new(spec, catalog, files);
        let parts = parts::of(&libraries, &own, base);
        let structs = libraries.struct_fields(&parts.iter().flat_map(translated_structs).collect());
        let portable = Portable { spec, parts, files, structs };
        portable.warn_of_unknown_versions();
        Ok(portable)
    };
    // In order, so that the error is the first library's.
    wanted.into_par_iter().map(plan).collect::<Vec<_>>().into_iter().collect()
}

fn translated_structs<'a>(part: &Part<'a>) -> BTreeSet<&'a str> {
    let is_translated = |function: &&PortableFunction| {
        calls::guards(part.module.spec, &function.binding.item.name)
            || function.route.on_pins.values().any(|it| *it == Passage::Translated)
    };
    let translated = part.functions.iter().filter(is_translated);
    parts::reached_types(part.module, translated.map(|function| function.binding.item))
}
