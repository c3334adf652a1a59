//! Every known version of every library.

use std::collections::BTreeMap;

use super::{Library, Model, Models};
use crate::model::release::Release;

/// One library's versions, oldest first. Those of a toolkit's library go by the toolkit's numbers.
pub type Versions = BTreeMap<Release, Library>;

static NO_VERSIONS: Versions = Versions::new();

/// Both maps go by the library's name.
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

    /// The releases that `libraries`, which are of one series and sorted by name, make up together.
    pub fn releases<'n>(&self, libraries: impl IntoIterator<Item = &'n str>) -> Models {
        let mut models = Models::new();
        for (release, library) in libraries.into_iter().flat_map(|name| self.pins_of(name)) {
            let empty = || Model { label: library.label.clone(), libraries: Vec::new() };
            models.entry(*release).or_insert_with(empty).libraries.push(library.clone());
        }
        models
    }
}
