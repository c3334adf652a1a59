//! Everything that the loader needs to know about each file of a library.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::declarations::{self, Declaration};
use super::headers::Headers;
use super::records::{self, StructFields};
use super::{PlainSignature, Probe, Translation, claims, decide, probe, versions, writes};
use crate::error::{Error, Result};
use crate::model::{Catalog, Index, PerTarget};
use crate::release::Release;
use crate::spec::{FileSpec, LibrarySpec, Specs};

pub struct FileTables {
    pub file: FileSpec,
    /// Each release that binds the file, oldest first, with the version that its library reports.
    pub releases: Vec<(Release, Option<String>)>,
    pub probe: Option<Probe>,
    pub guards: Vec<Guard>,
    pub structs: Vec<StructFields>,
}

/// The rules for one symbol, for the releases whose bindings share one layout of it.
pub struct Guard {
    pub symbol: String,
    pub bindings: Vec<Release>,
    /// The struct that makes a library of an unknown version unsafe to call.
    pub writes: Option<String>,
    /// By the loaded library's release. The others get the symbol itself.
    pub cases: Vec<(Vec<Release>, Action)>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Action {
    /// `outputs` has the position of each parameter to translate.
    Adapt { signature: PlainSignature, outputs: Vec<(usize, PerTarget<Translation>)> },
    /// With what differs.
    Refuse(String),
    /// The library may export the symbol all the same, with any signature.
    Undeclared,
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
    let mut files: Vec<(FileSpec, Vec<Headers>)> = Vec::new();
    for (&release, library) in catalog.pins_of(&spec.name) {
        let file = spec.file(release).ok_or_else(|| {
            Error::new(format!("{} names no file to load for {release}", spec.source.path))
                .help("add a `[[library.file]]` that covers it")
        })?;
        let headers = Headers { release, index: Index::new(library) };
        match files.iter_mut().find(|(known, _)| known.linux == file.linux) {
            Some((_, releases)) => releases.push(headers),
            None => files.push((file, vec![headers])),
        }
    }
    claims::check(spec, &files)?;
    files.into_iter().map(|(file, releases)| file_tables(spec, file, &releases)).collect()
}

fn file_tables(spec: &LibrarySpec, file: FileSpec, all: &[Headers]) -> Result<FileTables> {
    let declarations = declarations::by_symbol(spec, all);
    let reached = declarations.values().flatten().flat_map(|declaration| &declaration.reached);
    let probe = match &spec.about.version {
        Some(version) => probe::find(spec, &version.function, all)?,
        None => None,
    };
    let reported =
        |headers: &Headers| Ok((headers.release, versions::reported(spec, probe.as_ref(), headers)?));
    let guards = declarations.iter().flat_map(|(symbol, declarations)| {
        declarations.iter().map(move |ours| guard(spec, symbol, ours, declarations, all))
    });
    Ok(FileTables {
        file,
        releases: all.iter().map(reported).collect::<Result<_>>()?,
        probe,
        structs: records::fields(all, &reached.map(|item| item.name.as_str()).collect()),
        guards: guards.filter(|guard| guard.writes.is_some() || !guard.cases.is_empty()).collect(),
    })
}

fn guard(
    spec: &LibrarySpec,
    symbol: &str,
    ours: &Declaration,
    declarations: &[Declaration],
    all: &[Headers],
) -> Guard {
    let declaring: BTreeSet<&Release> = declarations.iter().flat_map(|known| &known.releases).collect();
    let silent: Vec<Release> =
        all.iter().map(|headers| headers.release).filter(|release| !declaring.contains(release)).collect();
    let others = declarations.iter().filter(|theirs| !std::ptr::eq(*theirs, ours));
    let loaded = others.map(|theirs| (&theirs.releases, Some((theirs.index, theirs.function))));

    let mut cases: Vec<(Vec<Release>, Action)> = Vec::new();
    for (releases, theirs) in loaded.chain([(&silent, None)]).filter(|(releases, _)| !releases.is_empty()) {
        let Some(action) = decide(spec, ours.name, (ours.index, ours.function), theirs) else { continue };
        match cases.iter_mut().find(|(_, known)| *known == action) {
            Some((known, _)) => known.extend(releases),
            None => cases.push((releases.clone(), action)),
        }
    }
    Guard {
        symbol: symbol.to_owned(),
        bindings: ours.releases.clone(),
        writes: writes::unvouched_struct(spec, ours.name, ours.index, ours.function),
        cases,
    }
}
