//! Every known version of every library.

use std::collections::BTreeMap;

use super::items::Library;
use super::release::Release;

/// Every release of one series, oldest first.
pub type Models = BTreeMap<Release, Model>;

/// One release, with one version of each of its libraries.
#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    /// What reports call this side: the exact patch, or a header folder.
    pub label: String,
    /// Sorted by name.
    pub libraries: Vec<Library>,
}

impl Model {
    pub fn library(&self, name: &str) -> Option<&Library> {
        self.libraries.iter().find(|library| library.name == name)
    }
}

/// One library's versions, oldest first. Those of a toolkit's library go by the toolkit's numbers.
pub type Versions = BTreeMap<Release, Library>;

static NO_VERSIONS: Versions = Versions::new();

/// Both maps are keyed by the library's name.
#[derive(Debug, Default)]
pub struct Catalog {
    /// The versions that get a module.
    pub pins: BTreeMap<String, Versions>,
    /// Other published patches whose ABI differs from their pin's, by their full number.
    pub patches: BTreeMap<String, Versions>,
}

impl Catalog {
    pub fn pins_of(&self, library: &str) -> &Versions {
        self.pins.get(library).unwrap_or(&NO_VERSIONS)
    }

    pub fn patches_of(&self, library: &str) -> &Versions {
        self.patches.get(library).unwrap_or(&NO_VERSIONS)
    }

    /// Groups the versions of `libraries` by release. They must belong to one series, and be sorted by name.
    pub fn releases<'n>(&self, libraries: impl IntoIterator<Item = &'n str>) -> Models {
        let mut models = Models::new();
        for (release, library) in libraries.into_iter().flat_map(|name| self.pins_of(name)) {
            let empty = || Model { label: library.label.clone(), libraries: Vec::new() };
            models.entry(*release).or_insert_with(empty).libraries.push(library.clone());
        }
        models
    }
}
