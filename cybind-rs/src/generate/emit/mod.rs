//! Turns bound modules into the files of a crate.

mod accessors;
mod calls;
mod constants;
mod coverage;
mod declared;
mod definitions;
mod docs;
mod enumerators;
mod exports;
mod features;
mod format;
mod frames;
mod functions;
mod gates;
mod handles;
mod handwritten;
mod imports;
mod libraries;
mod lists;
mod loading;
mod portable;
mod reference;
mod revisions;
mod scope;
mod shares;
mod status;
mod types;
mod unit;
mod users;
mod wrappers;

use std::collections::BTreeSet;

pub use self::frames::support_files;
pub use self::shares::Share;
use crate::base::assets::Templates;
use crate::base::error::Result;
use crate::base::files::Files;
use crate::base::{digest, parallel};
use crate::compat::calls::CallTable;
use crate::generate::bind::Module;
use crate::generate::portable::Portable;
use crate::spec::{LibrarySpec, Specs};
use definitions::Definitions;
use features::Features;
use users::Users;

/// One library's files, by path below `generated/`, and its share of the other files.
///
/// `modules` are those of all libraries. [`digest_of_borrowed`] must cover all that this takes from the others.
pub fn library_files<'a>(
    specs: &'a Specs,
    modules: &'a [Module<'a>],
    table: &CallTable<'a>,
    portable: Option<&'a Portable<'a>>,
    templates: &Templates,
) -> Result<(Files, Share<'a>)> {
    let (spec, own) = (table.spec, modules_of(table.spec, modules));
    let handwritten = handwritten::render(&own, templates)?;
    let define = || -> Result<(Vec<Definitions<'a>>, Users<'a>)> {
        let mut definitions = Vec::new();
        for of_module in parallel::map(&own, |module| definitions::of(specs, module, portable)) {
            definitions.append(&mut of_module?);
        }
        let users = Users::of_library(specs, &own, portable, &definitions, &handwritten);
        Ok((definitions, users))
    };
    let others = || {
        make_all(&[
            &|| libraries::files(specs, table, modules, portable, templates),
            &|| exports::files(specs, &own, portable, &handwritten),
            &|| {
                portable
                    .map_or(Ok(Files::new()), |portable| portable::library_files(specs, portable, templates))
            },
            &|| portable.map_or(Ok(Files::new()), |portable| handles::files(specs, portable, templates)),
        ])
    };
    let (defined, files) = parallel::join(define, others);
    let ((definitions, users), mut files) = (defined?, files?);
    files.extend(revisions::mounts(specs, spec, &users)?);
    let share = Share {
        library: &spec.name,
        needs: users.needs(),
        parameter_counts: calls::parameter_counts(&own),
        coverage: coverage::section(spec, &own),
        portable: portable.map(|portable| portable::share(portable, &handwritten)),
    };
    files.extend(definitions.into_iter().map(|definitions| (definitions.unit.file(), definitions.text)));
    files.extend(handwritten.files);
    Ok((files, share))
}

/// The files that span the libraries. `modules` need no functions, and `shares` are in the order of the specs.
pub fn shared_files<'a>(
    specs: &'a Specs,
    modules: &[Module<'a>],
    shares: &[Share<'a>],
    templates: &Templates,
) -> Result<Files> {
    let users = Users::of_types(specs, shares);
    let features = Features::new(specs, modules, shares, &users.lenders);
    let bound = Vec::from_iter(specs.libraries.iter().filter(|spec| !modules_of(spec, modules).is_empty()));
    make_all(&[
        &|| frames::files(specs, &features, templates),
        &|| merged(parallel::map(&bound, |spec| revisions::root(specs, spec, &users))),
        &|| gates::files(specs, modules, &features),
        &|| portable::shared_files(specs, modules, shares, templates),
        &|| calls::files(shares),
        &|| coverage::files(shares, templates),
    ])
}

/// Makes the `parts` in parallel.
fn make_all(parts: &[&(dyn Fn() -> Result<Files> + Sync)]) -> Result<Files> {
    merged(parallel::map(parts, |part| part()))
}

fn merged(parts: Vec<Result<Files>>) -> Result<Files> {
    let mut files = Files::new();
    for part in parts {
        files.extend(part?);
    }
    Ok(files)
}

/// A digest of what the other libraries decide about the files of `spec`: above all, where its types are defined.
pub fn digest_of_borrowed(specs: &Specs, spec: &LibrarySpec, modules: &[Module<'_>]) -> String {
    let of_module = |module: &Module<'_>| {
        let types = module.types.iter().map(|ty| (ty.origin, ty.group));
        let constants = module.constants.iter().filter(|constant| constant.origin.library != spec.name);
        let constants = constants.map(|constant| (constant.name, constant.origin, constant.group));
        let status = module.status.as_ref().map(|status| status.result_origin);
        digest::of_value(&(Vec::from_iter(types), Vec::from_iter(constants), module.constants.len(), status))
    };
    let places = Vec::from_iter(modules_of(spec, modules).into_iter().map(of_module));
    // The series decides whether the portable base is pinned.
    let in_series = modules.iter().filter(|module| module.spec.series() == spec.series());
    let releases = BTreeSet::from_iter(in_series.map(|module| module.view.origin.release));
    let search = loading::search::definition(specs, spec, modules).to_string();
    digest::of_value(&(places, releases, search, enumerators::newest_names(spec, modules)))
}

fn modules_of<'m, 'a>(spec: &LibrarySpec, modules: &'m [Module<'a>]) -> Vec<&'m Module<'a>> {
    modules.iter().filter(|module| module.spec.name == spec.name).collect()
}
