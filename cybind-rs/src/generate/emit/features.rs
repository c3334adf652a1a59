//! The crate's cargo features.

use std::collections::{BTreeMap, BTreeSet};

use super::{Share, handles, portable};
use crate::base::error::{Error, Result};
use crate::generate::bind::Module;
use crate::model::Target;
use crate::model::release::{Release, Series};
use crate::spec::Specs;

/// Each feature, with those that it switches on.
pub type FeatureTable = Vec<(String, Vec<String>)>;

pub struct Features<'a> {
    specs: &'a Specs,
    pub releases: BTreeMap<Series, BTreeSet<Release>>,
    /// The libraries that have a portable module.
    pub portable: BTreeSet<&'a str>,
    /// For each library, the other libraries whose types it names.
    lenders: &'a BTreeMap<&'a str, BTreeSet<&'a str>>,
}

/// The private feature for the portable part of the loader. Every crate has that code, so every crate has the feature.
const PORTABLE_LOADER: &str = "_portable";

/// The same for the part of the loader that typed attributes need.
const HANDLES_LOADER: &str = "_handles";

/// The private feature for a library's types without its functions.
pub fn types_feature(library: &str) -> String {
    format!("_types-{library}")
}

impl<'a> Features<'a> {
    pub fn new(
        specs: &'a Specs,
        modules: &[Module<'a>],
        shares: &[Share<'a>],
        lenders: &'a BTreeMap<&'a str, BTreeSet<&'a str>>,
    ) -> Self {
        let mut releases: BTreeMap<Series, BTreeSet<Release>> = BTreeMap::new();
        for module in modules {
            releases.entry(module.spec.series()).or_default().insert(module.view.origin.release);
        }
        let portable =
            shares.iter().filter(|share| share.portable.is_some()).map(|share| share.library).collect();
        Self { specs, releases, portable, lenders }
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

    pub fn has_handles(&self) -> bool {
        self.specs
            .libraries
            .iter()
            .any(|spec| spec.has_handles() && self.portable.contains(spec.name.as_str()))
    }

    /// The features that users name: of libraries, releases, further declarations and dependencies.
    pub fn public(&self) -> Result<FeatureTable> {
        let libraries = self.specs.libraries.iter();
        let mut table: FeatureTable =
            libraries.map(|spec| (spec.name.clone(), vec![types_feature(&spec.name)])).collect();
        for (series, releases) in &self.releases {
            let enabled = match series {
                Series::Toolkit => Vec::new(),
                Series::Own(library) => vec![library.clone()],
            };
            table.extend(
                releases.iter().map(|&release| (self.specs.feature(series, release), enabled.clone())),
            );
        }
        if !self.portable.is_empty() {
            table.push((portable::FEATURE.to_owned(), vec![PORTABLE_LOADER.to_owned()]));
        }
        if self.has_handles() {
            table.push((
                handles::FEATURE.to_owned(),
                [portable::FEATURE, HANDLES_LOADER].map(String::from).into(),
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
        let types = self.specs.libraries.iter().map(|spec| {
            let lenders = self.lenders.get(spec.name.as_str()).into_iter().flatten();
            (types_feature(&spec.name), lenders.map(|lender| types_feature(lender)).collect())
        });
        [PORTABLE_LOADER, HANDLES_LOADER]
            .map(|name| (name.to_owned(), Vec::new()))
            .into_iter()
            .chain(types)
            .collect()
    }
}
