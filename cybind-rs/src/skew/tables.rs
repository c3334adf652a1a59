//! Everything that the loader needs to know about each file of a library.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::records::{self, RecordFields};
use super::versions::{self, Probe};
use super::{PlainSignature, Translation, claims, decide, guards, writes};
use crate::error::{Error, Result};
use crate::model::{Catalog, Function, Index, Item, Kind, PerTarget, Signature};
use crate::release::Release;
use crate::spec::{FileSpec, LibrarySpec, Specs};

pub struct FileTables {
    pub file: FileSpec,
    /// Each release that binds the file, oldest first, with the version that its library reports.
    pub releases: Vec<(Release, Option<String>)>,
    pub probe: Option<Probe>,
    pub guards: Vec<Guard>,
    pub records: Vec<RecordFields>,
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
}

/// One release of the library.
pub(super) struct Side<'a> {
    pub release: Release,
    pub index: Index<'a>,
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
    let mut files: Vec<(FileSpec, Vec<Side>)> = Vec::new();
    for (&release, library) in catalog.pins_of(&spec.name) {
        let file = spec.file(release).ok_or_else(|| {
            Error::new(format!("{} names no file to load for {release}", spec.source.path))
                .help("add a `[[library.file]]` that covers it")
        })?;
        let side = Side { release, index: Index::new(library) };
        match files.iter_mut().find(|(known, _)| known.linux == file.linux) {
            Some((_, sides)) => sides.push(side),
            None => files.push((file, vec![side])),
        }
    }
    claims::check(spec, &files)?;
    files.into_iter().map(|(file, sides)| file_tables(spec, file, &sides)).collect()
}

fn file_tables(spec: &LibrarySpec, file: FileSpec, sides: &[Side]) -> Result<FileTables> {
    let shapes = shapes(spec, sides);
    let reached = shapes.values().flatten().flat_map(|shape| &shape.reached);
    Ok(FileTables {
        file,
        releases: (sides.iter().map(|side| Ok((side.release, versions::reported(spec, side)?))))
            .collect::<Result<_>>()?,
        probe: versions::probe(spec, sides)?,
        records: records::fields(sides, &reached.map(|item| item.name.as_str()).collect()),
        guards: (shapes.iter())
            .flat_map(|(symbol, shapes)| {
                shapes.iter().map(move |ours| guard(spec, symbol, ours, shapes, sides))
            })
            .filter(|guard| guard.writes.is_some() || !guard.cases.is_empty())
            .collect(),
    })
}

/// The releases in which a symbol has one signature and reaches the same types. Comparing these,
/// not releases, keeps the work linear in releases that change nothing.
struct Shape<'s, 'a> {
    name: &'a str,
    function: &'a Function,
    index: &'s Index<'a>,
    reached: Vec<&'a Item>,
    releases: Vec<Release>,
}

fn shapes<'s, 'a>(spec: &LibrarySpec, sides: &'s [Side<'a>]) -> BTreeMap<&'a str, Vec<Shape<'s, 'a>>> {
    let mut shapes: BTreeMap<&str, Vec<Shape>> = BTreeMap::new();
    for Side { release, index } in sides {
        for item in &index.library.items {
            let (Kind::Function(function), true) = (&item.kind, guards(spec, &item.name)) else { continue };
            let reached = reached(index, &function.signature);
            for symbol in [&function.symbol].into_iter().chain(function.variants.values()) {
                let known = shapes.entry(symbol).or_default();
                let same = |shape: &&mut Shape| {
                    shape.name == item.name
                        && shape.function.signature == function.signature
                        && shape.reached.len() == reached.len()
                        && shape.reached.iter().zip(&reached).all(|(one, other)| same_layout(one, other))
                };
                match known.iter_mut().rev().find(same) {
                    Some(shape) => shape.releases.push(*release),
                    None => known.push(Shape {
                        name: &item.name,
                        function,
                        index,
                        reached: reached.clone(),
                        releases: vec![*release],
                    }),
                }
            }
        }
    }
    shapes
}

fn same_layout(one: &Item, other: &Item) -> bool {
    match (&one.kind, &other.kind) {
        (Kind::Enum(one), Kind::Enum(other)) => one.size == other.size,
        _ => std::ptr::eq(one, other) || (one.name == other.name && one.kind == other.kind),
    }
}

fn reached<'a>(index: &Index<'a>, signature: &'a Signature) -> Vec<&'a Item> {
    let (mut pending, mut seen, mut items) = (Vec::new(), BTreeSet::new(), Vec::new());
    signature.for_each_mention(&mut |name| pending.push(name));
    while let Some(name) = pending.pop() {
        if let Some(item) = index.type_item(name).filter(|_| seen.insert(name)) {
            item.for_each_mention(&mut |name| pending.push(name));
            items.push(item);
        }
    }
    items
}

fn guard(spec: &LibrarySpec, symbol: &str, ours: &Shape, shapes: &[Shape], sides: &[Side]) -> Guard {
    let declaring: BTreeSet<Release> =
        shapes.iter().flat_map(|shape| shape.releases.iter().copied()).collect();
    let silent: Vec<Release> =
        sides.iter().map(|side| side.release).filter(|release| !declaring.contains(release)).collect();
    let others = shapes.iter().filter(|theirs| !std::ptr::eq(*theirs, ours));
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
