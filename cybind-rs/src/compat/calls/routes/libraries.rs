//! The releases that a portable module may meet, as the loader can tell them apart.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Router;
use crate::compat::calls::builds::{self, Loaded};
use crate::compat::calls::headers::Headers;
use crate::compat::calls::{FileTables, StructFields, records};
use crate::compat::layout::Mix;
use crate::model::release::Release;
use crate::model::{Catalog, Function, Index, Kind};
use crate::spec::{LibrarySpec, matches};

/// Every release and patch of one library that the loader knows.
pub struct Libraries<'a> {
    pub(super) spec: &'a LibrarySpec,
    pub(super) all: Vec<Headers<'a>>,
    /// For each of `all`, the functions that bind each symbol.
    pub(super) symbols: Vec<FxHashMap<&'a str, Vec<&'a Function>>>,
    /// For each file, what it can be taken for, with positions in `all`.
    pub(super) files: Vec<Vec<(Loaded, Vec<usize>)>>,
}

impl<'a> Libraries<'a> {
    pub fn new(spec: &'a LibrarySpec, catalog: &'a Catalog, tables: &[FileTables]) -> Self {
        let (pins, patches) = (catalog.pins_of(&spec.name), catalog.patches_of(&spec.name));
        let headers = |&(release, _): &(Release, Option<String>)| {
            let index = Index::new(pins.get(&release).or(patches.get(&release))?);
            Some(Headers { release, pinned: pins.contains_key(&release), index })
        };
        let (mut all, mut files): (Vec<Headers>, Vec<_>) = (Vec::new(), Vec::new());
        for file in tables {
            let own: Vec<Headers> = file.releases.iter().filter_map(headers).collect();
            let positions = |releases: Vec<Release>| -> Vec<usize> {
                (0..own.len())
                    .filter(|nth| releases.contains(&own[*nth].release))
                    .map(|nth| all.len() + nth)
                    .collect()
            };
            let possibilities = builds::possibilities(spec, &own).into_iter();
            files.push(possibilities.map(|(loaded, releases)| (loaded, positions(releases))).collect());
            all.extend(own);
        }
        Self {
            spec,
            symbols: all.iter().map(|headers| functions_by_symbol(&headers.index)).collect(),
            all,
            files,
        }
    }

    /// For the functions that `ours` declares. Handwritten adapters are for the base's alone.
    pub fn router(&'a self, ours: &'a Index<'a>, is_base: bool) -> Router<'a> {
        let mixes = |headers: &'a Headers| -> Vec<Mix> {
            let platforms = self.spec.about.platforms.iter();
            platforms.map(|target| Mix::new(self.spec, ours, &headers.index, *target)).collect()
        };
        Router { libraries: self, ours, is_base, mixes: self.all.iter().map(mixes).collect() }
    }

    /// Which releases have each field of the structs called `names`.
    pub fn struct_fields(&self, names: &BTreeSet<&str>) -> Vec<StructFields> {
        records::fields(&self.all, names)
    }

    /// Those that `pattern` covers, the newest release's first.
    pub fn symbols_meant(&self, pattern: &str) -> Vec<&'a str> {
        let mut meant: Vec<&str> = Vec::new();
        for symbols in self.symbols.iter().rev() {
            let covered: BTreeSet<&str> = symbols.keys().copied().filter(|it| matches(pattern, it)).collect();
            meant.extend(Vec::from_iter(covered.into_iter().filter(|symbol| !meant.contains(symbol))));
        }
        meant
    }
}

fn functions_by_symbol<'a>(index: &Index<'a>) -> FxHashMap<&'a str, Vec<&'a Function>> {
    let mut functions: FxHashMap<&str, Vec<&Function>> = FxHashMap::default();
    for item in &index.library.items {
        if let Kind::Function(function) = &item.kind {
            functions.entry(&function.symbol).or_default().push(function);
        }
    }
    functions
}
