//! Turns bound modules into the files of a crate.

mod accessors;
mod calls;
mod constants;
mod contents;
mod coverage;
mod declared;
mod definitions;
mod docs;
mod exports;
mod features;
mod format;
mod frames;
mod functions;
mod gates;
mod handwritten;
mod imports;
mod libraries;
mod loading;
mod portable;
mod reference;
mod scope;
mod status;
mod types;
mod unit;
mod wrappers;

use rayon::prelude::*;

use crate::base::assets::Templates;
use crate::base::error::Result;
use crate::base::files::Files;
use crate::compat::calls::Plans;
use crate::generate::bind::Module;
use crate::generate::portable::Portable;
use crate::spec::Specs;
use contents::Contents;
use definitions::Definitions;
use features::Features;

/// The crate and its coverage table, by path below `generated/`.
pub fn crate_files(
    specs: &Specs,
    modules: &[Module<'_>],
    skew: &Plans<'_>,
    portables: &[Portable<'_>],
    templates: &Templates,
) -> Result<Files> {
    let handwritten = handwritten::render(modules, templates)?;
    let contents = Contents::new(modules, portables);

    let (definitions, (exports, libraries)) = rayon::join(
        || {
            let parts = portables.par_iter().flat_map(|portable| &portable.parts);
            let of_releases = modules.par_iter().map(|module| definitions::of(specs, module));
            of_releases
                .chain(parts.map(|part| definitions::of_portable(specs, part)))
                .collect::<Result<Vec<_>>>()
        },
        || {
            let exports =
                modules.par_iter().map(|module| exports::files(specs, module, &contents, &handwritten));
            let libraries = specs.libraries.par_iter().map(|spec| {
                let is_portable = portables.iter().any(|portable| portable.spec.name == spec.name);
                libraries::files(specs, spec, &skew[spec.name.as_str()], modules, is_portable, templates)
            });
            (exports.collect::<Result<Vec<Files>>>(), libraries.collect::<Result<Vec<Files>>>())
        },
    );
    let definitions: Vec<Definitions<'_>> = definitions?.into_iter().flatten().collect();

    let features = Features::new(specs, modules, portables, &definitions);
    let mut files = frames::files(specs, &features, templates)?;
    files.extend(gates::files(specs, modules, &features)?);
    files.extend(definitions.into_iter().map(|definitions| (definitions.unit.file(), definitions.text)));
    files.extend(exports?.into_iter().chain(libraries?).flatten());
    files.extend(portable::files(specs, modules, portables, &contents, &handwritten, templates)?);
    files.extend(handwritten.files);
    files.extend(calls::files(modules)?);
    files.extend(coverage::files(specs, modules, templates)?);
    Ok(files)
}
