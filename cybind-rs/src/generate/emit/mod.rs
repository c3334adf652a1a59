//! Turns bound modules into the files of a crate.

mod accessors;
mod calls;
mod constants;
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
mod lists;
mod loading;
mod portable;
mod reference;
mod revisions;
mod scope;
mod status;
mod types;
mod unit;
mod users;
mod wrappers;

use rayon::prelude::*;

use crate::base::assets::Templates;
use crate::base::error::Result;
use crate::base::files::Files;
use crate::compat::calls::CallTables;
use crate::generate::bind::Module;
use crate::generate::portable::Portable;
use crate::spec::{LibrarySpec, Specs};
use definitions::Definitions;
use features::Features;
use users::Users;

/// The crate and its coverage table, by path below `generated/`.
pub fn crate_files(
    specs: &Specs,
    modules: &[Module<'_>],
    tables: &CallTables<'_>,
    portables: &[Portable<'_>],
    templates: &Templates,
) -> Result<Files> {
    let handwritten = handwritten::render(modules, templates)?;
    let portable_of = |spec: &LibrarySpec| portables.iter().find(|portable| portable.spec.name == spec.name);
    let definitions =
        modules.par_iter().map(|module| definitions::of(specs, module, portable_of(module.spec)));
    let definitions: Vec<Definitions<'_>> =
        definitions.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let users = Users::new(specs, modules, portables, &definitions, &handwritten);
    let features = Features::new(specs, modules, portables, &users.lenders);

    let of_library = |spec: &LibrarySpec| {
        let own: Vec<&Module<'_>> = modules.iter().filter(|module| module.spec.name == spec.name).collect();
        if own.is_empty() {
            return Ok(Files::new());
        }
        let (table, portable) = (&tables[spec.name.as_str()], portable_of(spec));
        let mut files = libraries::files(specs, table, modules, portable, templates)?;
        files.extend(revisions::files(specs, spec, &users)?);
        files.extend(exports::files(specs, &own, portable, &handwritten)?);
        Ok(files)
    };
    let libraries: Vec<Files> = specs.libraries.par_iter().map(of_library).collect::<Result<_>>()?;

    let mut files = frames::files(specs, &features, templates)?;
    files.extend(libraries.into_iter().flatten());
    files.extend(gates::files(specs, modules, &features)?);
    files.extend(portable::files(specs, modules, portables, &handwritten, templates)?);
    files.extend(definitions.into_iter().map(|definitions| (definitions.unit.file(), definitions.text)));
    files.extend(handwritten.files);
    files.extend(calls::files(modules)?);
    files.extend(coverage::files(specs, modules, templates)?);
    Ok(files)
}
