//! Which releases and patches pip's index has.

use std::collections::BTreeSet;

use super::client::Wheels;
use super::needs::Needs;
use super::pin::{Pin, patch_of};
use super::pip::{self, NO_SUCH_VERSION};
use crate::base::error::{Error, Result};
use crate::model::release::Release;

/// Stands for the releases that are yet to come.
const FUTURE: Release = Release { major: u32::MAX, minor: 0, patch: None };
const HELP: &str = "check the network and pip's index (`pip config list`)";

impl Wheels<'_> {
    /// Every published patch of a series. It is empty if the specs name no package. Older `pinned` releases
    /// may come from another package than future ones, so each package is asked.
    pub fn published(
        &self,
        needs: &Needs,
        pinned: impl Iterator<Item = Release>,
    ) -> Result<BTreeSet<Release>> {
        let package_of = |release: Release| self.numbering_package(needs, release).ok();
        let mut published = BTreeSet::new();
        for package in BTreeSet::from_iter(pinned.chain([FUTURE]).filter_map(package_of)) {
            let is_its_own = |patch: &Release| package_of(*patch).as_ref() == Some(&package);
            published.extend(self.patches_of(&package)?.into_iter().filter(is_its_own));
        }
        published.retain(|patch| needs.libraries.iter().any(|library| library.is_in(patch.without_patch())));
        Ok(published)
    }

    /// The patches that the index has of the release of `pin`.
    pub fn published_patches(&self, needs: &Needs, pin: &Pin) -> Result<BTreeSet<Release>> {
        let (release, package) = (pin.patch.without_patch(), self.numbering_package(needs, pin.patch)?);
        let mut patches = self.patches_of(&package)?;
        patches.retain(|patch| patch.without_patch() == release);
        if patches.is_empty() {
            return Err(Error::new(format!("pip's index lists no {package} {release}")).help(HELP));
        }
        Ok(patches)
    }

    /// Never empty: a package without a published patch is an error.
    fn patches_of(&self, package: &str) -> Result<BTreeSet<Release>> {
        if self.cache.is_offline() {
            let error = Error::new(format!("only pip's index knows the versions of {package}"));
            return Err(error.help("run without --offline"));
        }
        let patches_in =
            |versions: &[String]| BTreeSet::from_iter(versions.iter().filter_map(|it| patch_of(it)));
        let listed = self.index().and_then(|mut index| index.versions(package));
        let mut patches = patches_in(&listed.unwrap_or_default());
        if patches.is_empty() {
            let asked = [format!("{package}{NO_SUCH_VERSION}")];
            if let Err(refusal) = self.cache.writer()?.download(&asked, &pip::header_platforms()) {
                patches = patches_in(&refusal.offered);
                if patches.is_empty() && (refusal.is_unanswered || refusal.offered.is_empty()) {
                    return Err(refusal.error);
                }
            }
        }
        if patches.is_empty() {
            return Err(Error::new(format!("pip's index lists no {package}")).help(HELP));
        }
        Ok(patches)
    }
}
