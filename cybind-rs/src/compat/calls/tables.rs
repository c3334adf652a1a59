//! Everything that the loader needs to know about each file of a library.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::builds::{self, Builds};
use super::guards::{Guard, Planner};
use super::headers::Headers;
use super::records::{self, StructFields};
use super::{Probe, claims, declarations, is_guarded, keys, probe, versions};
use crate::base::error::{Error, Result};
use crate::model::release::Release;
use crate::model::{Catalog, Index};
use crate::spec::{FileSpec, LibrarySpec, Specs};

pub struct FileTables {
    pub file: FileSpec,
    /// Each release that binds the file, oldest first, with the version that its library reports.
    /// A patch is among them if the guards treat it differently.
    pub releases: Vec<(Release, Option<String>)>,
    pub probe: Option<Probe>,
    pub builds: Option<Builds>,
    pub guards: Vec<Guard>,
    pub structs: Vec<StructFields>,
}

/// The tables of each library, by its name.
pub type Plans<'a> = BTreeMap<&'a str, Vec<FileTables>>;

pub fn plan<'a>(specs: &'a Specs, catalog: &Catalog) -> Result<Plans<'a>> {
    let plan = |spec: &'a LibrarySpec| Ok((spec.name.as_str(), tables(spec, catalog)?));
    // In order, so that the error is the first library's.
    specs.libraries.par_iter().map(plan).collect::<Vec<_>>().into_iter().collect()
}

/// One table for each file, oldest first. Fails if a release contradicts the spec.
pub(super) fn tables(spec: &LibrarySpec, catalog: &Catalog) -> Result<Vec<FileTables>> {
    let pins = catalog.pins_of(&spec.name).iter().map(|pin| (pin, true));
    let patches =
        catalog.patches_of(&spec.name).iter().filter(|_| is_guarded(spec)).map(|patch| (patch, false));
    let mut files: Vec<(FileSpec, Vec<Headers>)> = Vec::new();
    for ((&release, library), pinned) in pins.chain(patches) {
        let file = spec.file(release).ok_or_else(|| {
            Error::new(format!("{} names no file to load for {release}", spec.source.path))
                .help("add a `[[library.file]]` that covers it")
        })?;
        let headers = Headers { release, pinned, index: Index::new(library) };
        match files.iter_mut().find(|(known, _)| known.linux == file.linux) {
            Some((_, all)) => all.push(headers),
            None if pinned => files.push((file, vec![headers])),
            None => {}
        }
    }
    claims::check(spec, &files.iter().map(|(_, all)| pins_among(all)).collect::<Vec<_>>())?;
    let tables: Vec<FileTables> =
        files.into_iter().map(|(file, all)| file_tables(spec, file, all)).collect::<Result<_>>()?;
    keys::check(spec, catalog, &tables)?;
    Ok(tables)
}

fn pins_among<'h, 'a>(all: &'h [Headers<'a>]) -> Vec<&'h Headers<'a>> {
    all.iter().filter(|headers| headers.pinned).collect()
}

fn file_tables(spec: &LibrarySpec, file: FileSpec, mut all: Vec<Headers>) -> Result<FileTables> {
    all.sort_by_key(|headers| headers.release);
    let probe = match &spec.about.version {
        Some(version) => probe::find(spec, &version.function, &pins_among(&all))?,
        None => None,
    };
    let reported =
        |headers: &Headers| Ok((headers.release, versions::reported(spec, probe.as_ref(), headers)?));
    let mut releases: Vec<(Release, Option<String>)> = all.iter().map(reported).collect::<Result<_>>()?;
    if spec.about.builds.is_none() {
        let redundant = declarations::redundant_patches(spec, &all, &releases);
        all.retain(|headers| !redundant.contains(&headers.release));
        releases.retain(|(release, _)| !redundant.contains(release));
    }

    let declarations = declarations::by_symbol(spec, &all);
    let planner = Planner { spec, all: &all, possibilities: &builds::possibilities(spec, &all) };
    let guards = declarations.iter().flat_map(|(symbol, declarations)| planner.guards(symbol, declarations));
    let reached = declarations.values().flatten().flat_map(|declaration| &declaration.reached);
    let (builds, structs) = match &spec.about.builds {
        Some(builds) => (Some(builds::table(spec, builds, &pins_among(&all))?), Vec::new()),
        None if is_guarded(spec) => {
            (None, records::fields(&all, &reached.map(|item| item.name.as_str()).collect()))
        }
        None => (None, Vec::new()),
    };
    Ok(FileTables { file, releases, probe, builds, guards: guards.collect(), structs })
}
