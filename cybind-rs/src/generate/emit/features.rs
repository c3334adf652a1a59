//! The crate's features, and when each private file needs to be compiled.
//!
//! A file's conditions speak only of its own library and series. What a library needs of another is
//! said in the manifest, so adding a library changes no file of the one that it borrows from.

use std::collections::{BTreeMap, BTreeSet};

use super::definitions::Definitions;
use super::portable;
use super::unit::Unit;
use crate::base::error::{Error, Result};
use crate::generate::bind::Module;
use crate::generate::portable::Portable;
use crate::model::Target;
use crate::model::release::{Release, Series};
use crate::spec::Specs;

/// Each feature, with those that it switches on.
pub type FeatureTable = Vec<(String, Vec<String>)>;

pub struct Features<'a> {
    specs: &'a Specs,
    pub releases: BTreeMap<Series, BTreeSet<Release>>,
    /// Each unit, with the last release that needs it. `None` while the newest does.
    pub units: BTreeMap<Unit<'a>, Option<Release>>,
    /// The superseded units that portable modules need all the same.
    pub kept_for_portable: BTreeSet<Unit<'a>>,
    /// The libraries that have a portable module.
    pub portable: BTreeSet<&'a str>,
    /// For each library, the libraries whose types it names.
    lenders: BTreeMap<&'a str, BTreeSet<&'a str>>,
    /// For each library, the features of releases that those types need and its own do not imply.
    borrowed_releases: BTreeMap<&'a str, BTreeSet<String>>,
}

/// The private feature of the loader's part in portable modules. Every crate has it, as every crate has that file.
const PORTABLE_LOADER: &str = "_portable";

/// The private feature that any release switches on. Without it, portable modules get the types alone.
pub const ANY_RELEASE: &str = "_releases";

/// The private feature for a library's types without its functions.
pub fn types_feature(library: &str) -> String {
    format!("_types-{library}")
}

/// The private feature that a release and all later ones switch on.
pub fn revisions_feature(series: &Series, release: Release) -> String {
    private_feature("revisions", series, release)
}

/// The private feature that a release and all earlier ones switch on.
pub fn until_feature(series: &Series, release: Release) -> String {
    private_feature("until", series, release)
}

fn private_feature(kind: &str, series: &Series, release: Release) -> String {
    match series {
        Series::Toolkit => format!("_{kind}-{}", release.joined("-")),
        Series::Own(library) => format!("_{kind}-{library}-{}", release.joined("-")),
    }
}

impl<'a> Features<'a> {
    pub fn new(
        specs: &'a Specs,
        modules: &[Module<'a>],
        portables: &[Portable<'a>],
        definitions: &[Definitions<'a>],
    ) -> Self {
        let mut releases: BTreeMap<Series, BTreeSet<Release>> = BTreeMap::new();
        for module in modules {
            releases.entry(module.spec.series()).or_default().insert(module.view.origin.release);
        }
        let exported: Vec<BTreeSet<Unit<'a>>> = modules.iter().map(exported_units).collect();
        let mut features = Self {
            specs,
            releases,
            units: BTreeMap::new(),
            kept_for_portable: portable_units(portables, definitions),
            portable: portables.iter().map(|portable| portable.base().view.origin.library).collect(),
            lenders: BTreeMap::new(),
            borrowed_releases: BTreeMap::new(),
        };
        for (unit, last) in last_uses(modules, &exported, definitions) {
            let newest = features.releases[&features.series_of(unit.origin.library)].last();
            features.units.insert(unit, Some(last).filter(|last| Some(last) != newest));
        }
        for (module, units) in modules.iter().zip(exported) {
            let origin = module.view.origin;
            features.borrow(origin.library, (origin.release, Some(origin.release)), &units);
        }
        for Definitions { unit, needs, .. } in definitions {
            if unit.is_portable {
                features.units.insert(*unit, None);
            } else {
                features.borrow(unit.origin.library, (unit.origin.release, features.units[unit]), needs);
            }
        }
        features
    }

    pub fn series_of(&self, library: &str) -> Series {
        self.specs.library(library).map_or(Series::Toolkit, |spec| spec.series())
    }

    /// Notes that code of `library`, compiled from release `first` to `last`, names `units`.
    fn borrow(
        &mut self,
        library: &'a str,
        (first, last): (Release, Option<Release>),
        units: &BTreeSet<Unit<'a>>,
    ) {
        for unit in units.iter().filter(|unit| unit.origin.library != library) {
            let series = self.series_of(unit.origin.library);
            let is_in_step = series == self.series_of(library);
            self.lenders.entry(library).or_default().insert(unit.origin.library);
            let needed = self.borrowed_releases.entry(library).or_default();
            if !(is_in_step && unit.origin.release <= first) {
                needed.insert(revisions_feature(&series, unit.origin.release));
            }
            if let Some(until) = self.units[unit]
                && !(is_in_step && last.is_some_and(|last| last <= until))
            {
                needed.insert(until_feature(&series, until));
            }
        }
    }

    /// Whether the library, or one that names its types, exists on Windows.
    pub fn has_types_on_windows(&self, library: &str) -> bool {
        let on_windows =
            self.specs.libraries.iter().filter(|spec| spec.about.platforms.contains(&Target::Windows));
        let mut pending: Vec<&str> = on_windows.map(|spec| spec.name.as_str()).collect();
        let mut reached = BTreeSet::new();
        while let Some(next) = pending.pop() {
            if reached.insert(next) {
                pending.extend(self.lenders.get(next).into_iter().flatten());
            }
        }
        reached.contains(library)
    }

    /// The features that users name: of libraries, releases, further declarations and dependencies.
    pub fn public(&self) -> Result<FeatureTable> {
        let libraries = self.specs.libraries.iter();
        let mut table: FeatureTable =
            libraries.map(|spec| (spec.name.clone(), vec![types_feature(&spec.name)])).collect();
        for (series, releases) in &self.releases {
            for &release in releases {
                let mut enabled = vec![
                    ANY_RELEASE.to_owned(),
                    revisions_feature(series, release),
                    until_feature(series, release),
                ];
                if let Series::Own(library) = series {
                    enabled.insert(0, library.clone());
                }
                table.push((self.specs.feature(series, release), enabled));
            }
        }
        if !self.portable.is_empty() {
            let newest = self
                .releases
                .iter()
                .filter_map(|(series, all)| Some(revisions_feature(series, *all.last()?)));
            table.push((
                portable::FEATURE.to_owned(),
                [PORTABLE_LOADER.to_owned()].into_iter().chain(newest).collect(),
            ));
        }
        table.extend(self.specs.further_features().into_keys().map(|name| (name.to_owned(), Vec::new())));
        let dependencies = self.specs.project.krate.optional_dependencies.keys();
        table.extend(dependencies.map(|name| (name.clone(), vec![format!("dep:{name}")])));

        let mut names = BTreeSet::new();
        match table.iter().find(|(name, _)| !names.insert(name)) {
            Some((name, _)) => Err(Error::new(format!("two things need the feature `{name}`"))
                .help("rename a library or a feature, or change `feature_prefix` in specs/project.toml")),
            None => Ok(table),
        }
    }

    pub fn private(&self) -> FeatureTable {
        let mut table: FeatureTable =
            [ANY_RELEASE, PORTABLE_LOADER].map(|name| (name.to_owned(), Vec::new())).into();
        for library in self.specs.libraries.iter().map(|spec| spec.name.as_str()) {
            let lenders = self.lenders.get(library).into_iter().flatten().map(|lender| types_feature(lender));
            let releases = self.borrowed_releases.get(library).into_iter().flatten().cloned();
            table.push((types_feature(library), lenders.chain(releases).collect()));
        }
        for (series, releases) in &self.releases {
            table.extend(chain(releases.iter().map(|&release| revisions_feature(series, release))));
            table.extend(chain(releases.iter().rev().map(|&release| until_feature(series, release))));
        }
        table
    }
}

/// Each feature switches on the one before it.
fn chain(features: impl Iterator<Item = String>) -> impl Iterator<Item = (String, Vec<String>)> {
    features.scan(None, |previous: &mut Option<String>, name| {
        Some((name.clone(), Vec::from_iter(previous.replace(name))))
    })
}

fn exported_units<'a>(module: &Module<'a>) -> BTreeSet<Unit<'a>> {
    let mut units: BTreeSet<Unit<'a>> = module.types.iter().map(Unit::of_type).collect();
    units.extend(module.constants.iter().map(Unit::of_constant));
    units.extend(module.status.iter().map(Unit::of_status));
    units.extend(module.functions.iter().map(Unit::of_function));
    units.extend(module.functions.iter().filter_map(Unit::of_wrapper));
    units.into_iter().map(Unit::whole_file).collect()
}

/// All that portable modules name, directly or through another unit.
fn portable_units<'a>(portables: &[Portable<'a>], definitions: &[Definitions<'a>]) -> BTreeSet<Unit<'a>> {
    let needs: BTreeMap<Unit<'a>, &BTreeSet<Unit<'a>>> =
        definitions.iter().map(|file| (file.unit, &file.needs)).collect();
    let mut pending: Vec<Unit<'a>> = needs.keys().copied().filter(|unit| unit.is_portable).collect();
    for portable in portables {
        pending.extend(exported_units(portable.base()));
        for part in &portable.parts {
            pending.extend(part.types.iter().map(|(ty, _)| Unit::of_type(ty).whole_file()));
            pending
                .extend(part.constants.iter().map(|(constant, _)| Unit::of_constant(constant).whole_file()));
        }
    }
    let mut units: BTreeSet<Unit<'a>> = BTreeSet::new();
    while let Some(unit) = pending.pop() {
        if units.insert(unit) {
            pending.extend(needs.get(&unit).copied().into_iter().flatten());
        }
    }
    units
}

/// The last release in which each unit's own library needs it, directly or through another unit.
fn last_uses<'a>(
    modules: &[Module<'a>],
    exported: &[BTreeSet<Unit<'a>>],
    definitions: &[Definitions<'a>],
) -> BTreeMap<Unit<'a>, Release> {
    let needs: BTreeMap<Unit<'a>, &BTreeSet<Unit<'a>>> =
        definitions.iter().map(|file| (file.unit, &file.needs)).collect();
    let mut last_uses = BTreeMap::new();
    for (module, units) in modules.iter().zip(exported).rev() {
        let origin = module.view.origin;
        let mut pending: Vec<Unit<'a>> = units.iter().copied().collect();
        while let Some(unit) = pending.pop() {
            if unit.origin.library == origin.library && !last_uses.contains_key(&unit) {
                last_uses.insert(unit, origin.release);
                pending.extend(needs.get(&unit).copied().into_iter().flatten());
            }
        }
    }
    last_uses
}
