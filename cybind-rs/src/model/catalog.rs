//! Every known version of every library.

use std::collections::BTreeMap;

use super::items::Library;
use super::release::Release;

/// Every release of one series, oldest first.
pub type Models = BTreeMap<Release, Model>;

/// The libraries that a release has and that cannot be read, each with the wheel that pip's index lacks.
pub type Unavailable = BTreeMap<String, String>;

/// One release, with one version of each of its libraries.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Model {
    /// What reports call this side: the exact patch, or a header folder.
    pub label: String,
    /// Sorted by name.
    pub libraries: Vec<Library>,
    pub unavailable: Unavailable,
}

impl Model {
    pub fn library(&self, name: &str) -> Option<&Library> {
        self.libraries.iter().find(|library| library.name == name)
    }
}

/// One library's versions, oldest first. Those of a toolkit's library go by the toolkit's numbers.
pub type Versions = BTreeMap<Release, Library>;

static NO_VERSIONS: Versions = Versions::new();

/// The maps are keyed by the library's name.
#[derive(Debug, Default)]
pub struct Catalog {
    /// The versions that get a module.
    pub pins: BTreeMap<String, Versions>,
    /// Other published patches whose ABI differs from their pin's, by their full number.
    pub patches: BTreeMap<String, Versions>,
    /// For each release that has the library and gives no model of it, the wheel that pip's index lacks.
    pub unavailable: BTreeMap<String, BTreeMap<Release, String>>,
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
        let (libraries, mut models) = (Vec::from_iter(libraries), Models::new());
        for (release, library) in libraries.iter().flat_map(|name| self.pins_of(name)) {
            let empty = || Model { label: library.label.clone(), ..Model::default() };
            models.entry(*release).or_insert_with(empty).libraries.push(library.clone());
        }
        for (name, wheels) in self.unavailable.iter().filter(|(name, _)| libraries.contains(&name.as_str())) {
            for (release, model) in &mut models {
                model.unavailable.extend(wheels.get(release).map(|wheel| (name.clone(), wheel.clone())));
            }
        }
        models
    }
}
