//! Puts the versions of all libraries in the order in which they may define a type that they share.

use super::Specs;
use crate::model::Catalog;
use crate::model::history::{self, Version, View};
use crate::model::release::Series;

impl Specs {
    /// Every version of every library. The toolkit's come before the others, older versions before
    /// newer ones, and a library after the libraries that it uses.
    pub fn views<'a>(&self, catalog: &'a Catalog) -> Vec<View<'a>> {
        let mut versions = Vec::new();
        for spec in &self.libraries {
            let (series, uses) = (spec.series(), self.used_by(spec).len());
            let place_of_series = if series == Series::Toolkit { 0 } else { 1 + uses };
            for (&release, library) in catalog.pins_of(&spec.name) {
                let version = Version { release, library, initializers: spec.initializers() };
                versions.push(((place_of_series, series.clone(), release, uses), version));
            }
        }
        versions.sort_by(|(one, _), (other, _)| one.cmp(other));
        history::views(&Vec::from_iter(versions.into_iter().map(|(_, version)| version)))
    }
}
