//! One library's call table. Release modules, portable modules, reports and `audit` all read their answers here.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::call::Context;
use super::enums::Enums;
use super::fields::{self, StructFields};
use super::memos::Memos;
use super::plan::{Action, Adaptation};
use super::planner;
use super::row::{Row, Step};
use super::versions::{self, LibraryFile, Version};
use crate::base::error::Result;
use crate::model::Library;
use crate::model::release::Release;
use crate::spec::{LibrarySpec, Specs};

pub struct CallTable<'a> {
    pub spec: &'a LibrarySpec,
    /// Every release and patch that may be loaded, oldest first.
    pub versions: Vec<Version<'a>>,
    /// The library's file names, oldest first.
    pub files: Vec<LibraryFile>,
    pub rows: Vec<Row>,
    /// The structs that `has_field` knows.
    pub structs: Vec<StructFields>,
    /// The positions of each symbol's rows.
    by_symbol: FxHashMap<String, Vec<usize>>,
    /// The positions of the rows that carry anything.
    carriers: Vec<usize>,
    enums: Enums<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// A release's module, which loads only that release's file.
    Release,
    Portable,
}

/// What happens to a call.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome<'t> {
    Direct,
    /// The adaptation is `None` where handwritten code does all the work.
    Adapt(Option<&'t Adaptation>),
    /// Another symbol gets the same arguments.
    Redirect,
    /// The text says what differs.
    Refuse(&'t str),
    Absent,
}

impl Outcome<'_> {
    pub fn works(self) -> bool {
        !matches!(self, Self::Refuse(_) | Self::Absent)
    }
}

impl<'a> CallTable<'a> {
    /// Each of `models` comes with its release, and with whether that release is pinned and so has bindings.
    pub fn new(
        specs: &Specs,
        spec: &'a LibrarySpec,
        models: impl Iterator<Item = (Release, bool, &'a Library)>,
    ) -> Result<Self> {
        Self::among(specs, spec, models, |_| true)
    }

    /// A table that has the right answers only where both the bindings and the library are of a wanted version.
    /// That is far quicker to make, and enough to compare two versions.
    pub fn among(
        specs: &Specs,
        spec: &'a LibrarySpec,
        models: impl Iterator<Item = (Release, bool, &'a Library)>,
        is_wanted: impl Fn(Release) -> bool,
    ) -> Result<Self> {
        let (versions, files) = versions::arrange(spec, models)?;
        let wanted = (0..versions.len()).filter(|at| is_wanted(versions[*at].release)).collect();
        let (product, enums) = (specs.product(spec), Enums::new(spec, &versions));
        let is_from = |base: Release| versions.iter().position(|it| it.is_pinned && it.release >= base);
        let base = specs.portable_base(spec).and_then(is_from);
        let context = Context {
            spec,
            product,
            versions: &versions,
            wanted,
            base,
            enums: &enums,
            memos: Memos::default(),
        };
        let rows = planner::rows(&context, &files);
        drop(context);
        let mut by_symbol: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        for (position, row) in rows.iter().enumerate() {
            by_symbol.entry(row.symbol.clone()).or_default().push(position);
        }
        let structs = fields::known(spec, &versions, &rows);
        let carriers = (0..rows.len()).filter(|position| !rows[*position].carried.is_empty()).collect();
        Ok(Self { spec, versions, files, rows, structs, by_symbol, carriers, enums })
    }

    /// The position of a release, or of a patch that is given in full.
    pub fn position(&self, release: Release) -> Option<usize> {
        self.versions.iter().position(|version| version.release == release)
    }

    /// The versions of the file at the position `file`.
    pub fn versions_in(&self, file: usize) -> Vec<&Version<'a>> {
        self.versions.iter().filter(|version| version.file == file).collect()
    }

    /// The enums of the release `own` in which a number means something else in the release `other`.
    pub fn renumbered_enums(&self, own: Release, other: Release) -> Vec<&str> {
        let renumbered =
            self.position(own).zip(self.position(other)).map(|(own, other)| self.enums.between(own, other));
        renumbered.into_iter().flatten().map(|(name, ..)| name).collect()
    }

    /// Two versions give the numbers of the enum `name` the same meanings if this is equal for both. It is `None` if
    /// all versions do.
    pub fn numbering_of(&self, name: &str, version: usize) -> Option<usize> {
        self.enums.scheme(name, version)
    }

    /// The revision of `symbol` that the bindings of `release` have.
    pub fn row(&self, symbol: &str, release: Release) -> Option<&Row> {
        let mut rows = self.by_symbol.get(symbol)?.iter().map(|position| &self.rows[*position]);
        rows.find(|row| row.releases.contains(&release))
    }

    /// The calls of `release` that carry `item`.
    pub fn carriers(&self, item: &str, release: Release) -> impl Iterator<Item = &Row> {
        let rows = self.carriers.iter().map(|position| &self.rows[*position]);
        rows.filter(move |row| row.releases.contains(&release) && row.carries(item).is_some())
    }

    /// Whether a release's module goes straight to a library that may differ, because nothing tells its release.
    pub fn is_unchecked(&self, row: &Row, loaded: usize, caller: Caller) -> bool {
        let Version { file, kind, .. } = self.versions[loaded];
        let differs = matches!(row.steps[0].actions[file][kind], Action::Adapt(_) | Action::Refuse(_));
        let loads_it = || {
            row.releases
                .iter()
                .any(|own| self.position(*own).is_some_and(|own| self.versions[own].file == file))
        };
        differs && loads_it() && caller == Caller::Release && !self.files[file].tells_releases()
    }

    /// What a call does on the library of the version at the position `loaded`. The loader's `Row::bind` takes
    /// the same steps.
    pub fn outcome<'t>(&'t self, row: &'t Row, loaded: usize, caller: Caller) -> Outcome<'t> {
        let Version { file, kind, .. } = self.versions[loaded];
        let is_unchecked = caller == Caller::Release && !self.files[file].tells_releases();
        let mut outcome = Outcome::Absent;
        let is_usable = |step: &&Step| caller == Caller::Portable || !step.is_portable_only;
        for step in row.steps.iter().filter(is_usable).filter(|step| step.is_exported[loaded]) {
            match if is_unchecked { &Action::Call } else { &step.actions[file][kind] } {
                Action::Adapt(adaptation) => return Outcome::Adapt(Some(adaptation)),
                Action::Call if step.handwritten.is_some() => return Outcome::Adapt(None),
                Action::Call if step.symbol == row.symbol => return Outcome::Direct,
                Action::Call => return Outcome::Redirect,
                Action::Refuse(why) if outcome == Outcome::Absent => outcome = Outcome::Refuse(why),
                Action::Refuse(_) | Action::Undeclared => {}
            }
        }
        outcome
    }

    /// The outcome of a portable call on each pinned release.
    pub fn portable_outcomes<'t>(&'t self, row: &'t Row) -> Vec<(Release, Outcome<'t>)> {
        let pins = self.versions.iter().enumerate().filter(|(_, version)| version.is_pinned);
        pins.map(|(loaded, version)| (version.release, self.outcome(row, loaded, Caller::Portable))).collect()
    }

    /// The first release of the unbroken run, up to `own`, on which a portable call works.
    pub fn oldest(&self, row: &Row, own: Release) -> Release {
        let earlier = self.portable_outcomes(row).into_iter().rev().skip_while(|(release, _)| *release > own);
        earlier.take_while(|(_, outcome)| outcome.works()).last().map_or(own, |(release, _)| release)
    }

    /// The output fields that the library of some release before the row's own leaves without a value.
    pub fn absent_fields<'t>(&'t self, row: &'t Row) -> BTreeSet<&'t str> {
        let mut fields = BTreeSet::new();
        for loaded in 0..self.position(row.first).filter(|_| row.adapter.is_some()).unwrap_or(0) {
            if let Outcome::Adapt(Some(adaptation)) = self.outcome(row, loaded, Caller::Portable) {
                fields.extend(adaptation.effects.absent.iter().map(String::as_str));
            }
        }
        fields
    }

    /// The pinned releases around `own` for whose positions `holds` is true, in words.
    pub fn releases_around(&self, own: Release, holds: impl Fn(usize) -> bool) -> String {
        versions::run_around(&self.versions, self.position(own).unwrap_or_default(), holds)
    }

    /// The releases around the row's own on which the call works, in words.
    pub fn needs(&self, row: &Row, file: usize, caller: Caller) -> String {
        let in_file = self
            .versions
            .iter()
            .position(|it| it.is_pinned && it.file == file && row.releases.contains(&it.release));
        let own = in_file.or(self.position(row.first)).unwrap_or_default();
        versions::run_around(&self.versions, own, |loaded| {
            (caller == Caller::Portable || self.versions[loaded].file == file)
                && self.outcome(row, loaded, caller).works()
        })
    }
}
