//! Which libraries share their version numbers, and which build on which.

use std::collections::{BTreeMap, BTreeSet};

use toml::Spanned;

use super::all::Specs;
use super::library::LibrarySpec;
use super::project::FolderSpec;
use crate::model::release::{Release, Series};

impl LibrarySpec {
    pub fn series(&self) -> Series {
        if self.about.series.is_some() { Series::Own(self.name.clone()) } else { Series::Toolkit }
    }

    /// The libraries that it names in `uses`.
    pub fn uses(&self) -> impl Iterator<Item = &Spanned<String>> {
        self.about.uses.iter().flatten()
    }

    /// Whether the library may include any header of its release, because its spec has no `uses`.
    pub fn sees_whole_release(&self) -> bool {
        self.about.uses.is_none() && self.about.series.is_none()
    }
}

impl Specs {
    /// Each series that has a library, the toolkit's first.
    pub fn series(&self) -> BTreeSet<Series> {
        self.libraries.iter().map(LibrarySpec::series).collect()
    }

    /// Sorted by name.
    pub fn libraries_of(&self, series: &Series) -> impl Iterator<Item = &LibrarySpec> {
        self.libraries.iter().filter(move |library| library.series() == *series)
    }

    /// `ctk-13-4`, or `nccl-2-27` in a library's own series.
    pub fn feature(&self, series: &Series, release: Release) -> String {
        match series {
            Series::Toolkit => format!("{}{}", self.project.krate.feature_prefix, release.joined("-")),
            Series::Own(library) => format!("{library}-{}", release.joined("-")),
        }
    }

    /// What docs and messages put before a release's number.
    pub fn product<'a>(&'a self, spec: &'a LibrarySpec) -> &'a str {
        if spec.about.series.is_some() { &spec.about.title } else { &self.project.krate.product }
    }

    /// As `product`, for a series.
    pub fn product_of(&self, series: &Series) -> &str {
        self.owner(series).map_or(&self.project.krate.product, |spec| self.product(spec))
    }

    /// `CUDA 13.4.3`, or `NCCL 2.27` in a library's own series.
    pub fn title(&self, series: &Series, release: Release) -> String {
        format!("{} {release}", self.product_of(series))
    }

    /// The releases of `series` whose headers are in a folder.
    pub fn folders(&self, series: &Series) -> &BTreeMap<Release, FolderSpec> {
        self.owner(series)
            .and_then(|spec| spec.about.series.as_ref())
            .map_or(&self.project.folders, |own| &own.folders)
    }

    /// The file and the table that name the folder of `release`, for messages.
    pub fn folder_entry(&self, series: &Series, release: Release) -> (&str, String) {
        match self.owner(series) {
            Some(spec) => (&spec.source.path, format!("[library.series.release.\"{release}\"]")),
            None => ("specs/project.toml", format!("[release.\"{release}\"]")),
        }
    }

    fn owner(&self, series: &Series) -> Option<&LibrarySpec> {
        self.library(series.library()?)
    }

    /// The libraries that `spec` builds on, directly or not, nearest first.
    pub fn used_by(&self, spec: &LibrarySpec) -> Vec<&LibrarySpec> {
        let mut used: Vec<&LibrarySpec> = Vec::new();
        let (mut user, mut visited) = (Some(spec), 0);
        while let Some(spec) = user {
            for library in spec.uses().filter_map(|name| self.library(name.get_ref())) {
                if !used.iter().any(|known| known.name == library.name) {
                    used.push(library);
                }
            }
            user = used.get(visited).copied();
            visited += 1;
        }
        used
    }

    /// The release of the series of `used` that `spec` is parsed against, if it names one.
    pub fn against(&self, spec: &LibrarySpec, used: &LibrarySpec) -> Option<Release> {
        let is_sibling = |name: &str| self.library(name).is_some_and(|it| it.series() == used.series());
        let mut named = spec.about.series.iter().flat_map(|series| &series.against);
        named.find(|(name, _)| is_sibling(name.get_ref())).map(|(_, release)| *release)
    }
}
