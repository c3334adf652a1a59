//! Which wheels the specs ask for, and which of a pin's wheels each library sees.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use itertools::Itertools;

use super::pin::{Pin, Wheel, is_package};
use crate::base::error::Error;
use crate::model::release::{Release, Series};
use crate::spec::{LibrarySpec, Specs};

/// A wheel of a pin, with what the specs say of its package.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PinnedWheel {
    pub name: String,
    pub wheel: Wheel,
    /// The parts of its `include/` that are parsed. Empty for all.
    pub subfolders: BTreeSet<String>,
    pub on_request: bool,
}

impl Display for PinnedWheel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}=={}", self.name, self.wheel.version)
    }
}

/// What a pin has to cover.
pub struct Needs<'a> {
    specs: &'a Specs,
    pub series: Series,
    /// The wanted libraries and those whose headers they see, sorted by name. All belong to `series`.
    pub libraries: Vec<&'a LibrarySpec>,
    /// The wheels of the libraries that they use in other series.
    pub borrowed: Vec<PinnedWheel>,
}

impl<'a> Needs<'a> {
    /// The needs of the libraries `wanted`, which belong to `series`.
    pub fn new(
        specs: &'a Specs,
        series: &Series,
        wanted: &[&LibrarySpec],
        borrowed: Vec<PinnedWheel>,
    ) -> Self {
        let is_needed = |library: &&LibrarySpec| {
            wanted.iter().any(|spec| {
                let is_used = || specs.used_by(spec).iter().any(|used| used.name == library.name);
                spec.name == library.name || spec.sees_whole_release() || is_used()
            })
        };
        let libraries =
            specs.libraries.iter().filter(|it| it.series() == *series).filter(is_needed).collect();
        Self { specs, series: series.clone(), libraries, borrowed }
    }

    /// `CUDA 13.4.3`
    pub fn title(&self, release: Release) -> String {
        self.specs.title(&self.series, release)
    }

    /// The error for a `requirement` of `patch` that pip's index has no wheel for.
    pub fn unlisted(&self, patch: Release, requirement: &str) -> Error {
        Error::new(format!("pip's index has no {requirement}, which {} needs", self.title(patch)))
            .help("use another patch, or an index that has the wheel (`pip config list`)")
    }

    pub(super) fn packages(&self, release: Release) -> BTreeSet<&'a str> {
        let release = release.without_patch();
        let libraries = self.libraries.iter().filter(|library| library.is_in(release));
        libraries.flat_map(|library| library.packages(release)).map(|package| package.name.as_str()).collect()
    }

    pub(super) fn against(&self) -> BTreeSet<String> {
        self.borrowed.iter().map(PinnedWheel::to_string).collect()
    }

    /// Whether `pin` has all the packages and headers that are needed.
    pub fn are_covered_by(&self, pin: &Pin) -> bool {
        let packages = self.packages(pin.patch);
        let mut headers = self.libraries.iter().filter(|it| pin.has(it)).flat_map(|it| &it.about.headers);
        // With `uses`, the pin must say which wheel holds each header, since that tells whose header it is.
        let any_uses = self.libraries.iter().any(|library| library.uses().next().is_some());
        packages.iter().all(|package| pin.wheel(package).is_some() || pin.lacks.contains(*package))
            && headers.all(|header| pin.headers.contains_key(header))
            && (pin.locates_headers() || !any_uses)
            && pin.against == self.against()
    }
}

impl Pin {
    pub fn has(&self, library: &LibrarySpec) -> bool {
        let release = self.patch.without_patch();
        library.is_in(release)
            && !self.unavailable.contains_key(&library.name)
            && library.packages(release).all(|package| self.wheel(&package.name).is_some())
    }

    /// The wheels that the spec of `library` names.
    pub fn wheels_of(&self, specs: &Specs, library: &LibrarySpec) -> Vec<PinnedWheel> {
        let release = self.patch.without_patch();
        let packages = library.packages(release).filter(|_| library.is_in(release));
        let named = packages.filter_map(|package| self.wheel(&package.name));
        named.map(|(name, _)| self.describe(specs, library, name)).collect()
    }

    /// The wheels in which the headers of `library` are looked for, in the order of the search.
    pub fn wheels_seen_by(&self, specs: &Specs, library: &LibrarySpec) -> Vec<PinnedWheel> {
        if library.sees_whole_release() {
            return self.all_wheels(specs, library);
        }
        let used = specs.used_by(library).into_iter().filter(|used| used.series() == library.series());
        [library].into_iter().chain(used).flat_map(|spec| self.wheels_of(specs, spec)).unique().collect()
    }

    /// In reverse order of name, because the last wheel wins when all are unpacked into one folder.
    pub fn all_wheels(&self, specs: &Specs, library: &LibrarySpec) -> Vec<PinnedWheel> {
        self.wheels.keys().rev().map(|name| self.describe(specs, library, name)).collect()
    }

    /// Several specs may name one package. The wheel gets every subfolder that any of them asks for.
    fn describe(&self, specs: &Specs, library: &LibrarySpec, name: &str) -> PinnedWheel {
        let (series, release) = (library.series(), self.patch.without_patch());
        let is_meant = |package: &str| is_package(name, package, release);
        let naming_it =
            specs.libraries.iter().filter(|it| it.all_packages(release).any(|it| is_meant(&it.name)));
        let libraries = naming_it.filter(|library| library.series() == series && library.is_in(release));
        let entries = Vec::from_iter(
            libraries.flat_map(|library| library.packages(release)).filter(|it| is_meant(&it.name)),
        );
        let is_partial = entries.iter().all(|entry| !entry.subfolders.is_empty());
        let subfolders = entries.iter().filter(|_| is_partial).flat_map(|it| it.subfolders.clone()).collect();
        let on_request = entries.iter().all(|entry| entry.on_request);
        PinnedWheel { name: name.to_owned(), wheel: self.wheels[name].clone(), subfolders, on_request }
    }
}
