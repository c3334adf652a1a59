//! Turns bound modules into the files of a crate.

mod accessors;
mod calls;
mod constants;
mod coverage;
mod docs;
mod exports;
mod format;
mod frames;
mod functions;
mod gates;
mod handwritten;
mod libraries;
mod loading;
mod scope;
mod status;
mod types;
mod wrappers;

use rayon::prelude::*;

use crate::assets::Templates;
use crate::bind::Module;
use crate::error::Result;
use crate::model::Models;
use crate::output::Files;
use crate::spec::Specs;
use scope::{Definitions, Layer, Scope};

/// The crate and its coverage table, by path below `generated/`.
pub fn crate_files(
    specs: &Specs,
    models: &Models,
    modules: &[Module<'_>],
    templates: &Templates,
) -> Result<Files> {
    let handwritten = handwritten::render(modules, templates)?;

    let work: Vec<(&Module<'_>, Layer)> =
        modules.iter().flat_map(|module| Layer::ALL.map(|layer| (module, layer))).collect();
    let (definitions, (exports, libraries)) = rayon::join(
        || work.par_iter().map(|(module, layer)| define(specs, module, *layer)).collect::<Result<Vec<_>>>(),
        || {
            let exports = modules.par_iter().map(|module| exports::files(specs, module, &handwritten));
            let libraries = specs
                .libraries
                .par_iter()
                .map(|spec| libraries::files(specs, spec, models, modules, templates));
            (exports.collect::<Result<Vec<Files>>>(), libraries.collect::<Result<Vec<Files>>>())
        },
    );
    let definitions: Vec<Definitions<'_>> = definitions?.into_iter().flatten().collect();

    let mut files = frames::files(specs, modules, templates)?;
    files.extend(gates::files(specs, modules, &definitions)?);
    files.extend(definitions.into_iter().map(|definitions| (definitions.unit.file(), definitions.text)));
    files.extend(exports?.into_iter().chain(libraries?).flatten());
    files.extend(handwritten.files);
    files.extend(calls::files(modules)?);
    files.extend(coverage::files(specs, modules, templates)?);
    Ok(files)
}

/// The file of what `module` is the first to have in `layer`, if there is any such thing.
fn define<'a>(specs: &'a Specs, module: &'a Module<'a>, layer: Layer) -> Result<Option<Definitions<'a>>> {
    let scope = Scope::new(specs, module, layer);
    let items = match layer {
        Layer::Types => types::definitions(&scope),
        Layer::Constants => constants::definitions(&scope),
        Layer::Functions => functions::definitions(&scope),
        Layer::Wrappers => wrappers::definitions(&scope),
    };
    if items.is_empty() { Ok(None) } else { scope.finish(items).map(Some) }
}
