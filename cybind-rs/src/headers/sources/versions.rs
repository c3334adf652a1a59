//! Every known version of one library, read without those of any other.

use std::collections::BTreeSet;

use super::Sources;
use crate::base::error::Result;
use crate::model::Library;
use crate::model::release::Release;
use crate::spec::LibrarySpec;

pub struct KnownVersion {
    /// A release, or in full a patch that has no module.
    pub release: Release,
    pub is_pin: bool,
    /// The name and the version of the wheel that holds it.
    pub wheel: Option<(String, String)>,
    pub model: Library,
}

impl Sources<'_> {
    /// The pins, each followed by its patches that differ.
    pub fn versions_of(&self, spec: &LibrarySpec) -> Result<Vec<KnownVersion>> {
        let mut origins = self.origins()?;
        origins.retain(|origin| origin.spec.name == spec.name);
        let versions = origins.iter().zip(self.load_each(&origins)?).map(|(origin, model)| {
            let package = spec.packages(origin.release).next();
            let wheel = origin.pin.zip(package).and_then(|(pin, package)| pin.wheel(&package.name));
            KnownVersion {
                release: origin.version,
                is_pin: !origin.is_other_patch(),
                wheel: wheel.map(|(name, wheel)| (name.clone(), wheel.version.clone())),
                model,
            }
        });
        Ok(versions.collect())
    }

    /// The releases of the library's series, whether or not they have it. It reads no snapshot.
    pub fn releases_beside(&self, spec: &LibrarySpec) -> BTreeSet<Release> {
        self.releases(&spec.series())
    }
}
