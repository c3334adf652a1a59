//! Which releases and patches pip's index has.

use std::collections::BTreeSet;

use super::cache::Writer;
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
    /// Every published patch of a series. It is empty if the specs name no package. A series may move from one
    /// package to another, so each is asked.
    pub fn published(&self, needs: &Needs) -> Result<BTreeSet<Release>> {
        let packages_of = |release: Release| self.numbering_packages(needs, release).unwrap_or_default();
        let bounds = needs.libraries.iter().flat_map(|library| library.package_bounds()).chain([FUTURE]);
        let mut published = BTreeSet::new();
        for package in BTreeSet::from_iter(bounds.flat_map(packages_of)) {
            let is_its_own = |patch: &Release| packages_of(*patch).contains(&package);
            published.extend(self.patches_of(&package, None)?.into_iter().filter(is_its_own));
        }
        published.retain(|patch| needs.libraries.iter().any(|library| library.is_in(patch.without_patch())));
        Ok(published)
    }

    /// The patches that the index has of the release of `pin`.
    pub fn published_patches(&self, needs: &Needs, pin: &Pin) -> Result<BTreeSet<Release>> {
        let (release, packages) = (pin.patch.without_patch(), self.numbering_packages(needs, pin.patch)?);
        let mut patches = BTreeSet::new();
        for package in &packages {
            patches.extend(
                self.patches_of(package, None)?.into_iter().filter(|it| it.without_patch() == release),
            );
        }
        if patches.is_empty() {
            return Err(
                Error::new(format!("pip's index lists no {} {release}", packages.join(" or "))).help(HELP)
            );
        }
        Ok(patches)
    }

    /// The package to take `wanted` from. Of several builds, that is the first with the newest patch.
    pub(super) fn package_with(&self, writer: &Writer<'_>, needs: &Needs, wanted: Release) -> Result<String> {
        let mut packages = self.numbering_packages(needs, wanted)?;
        let (mut best, mut newest) = (0, None);
        for (position, package) in packages.iter().enumerate().filter(|_| packages.len() > 1) {
            let patches = self.patches_of(package, Some(writer))?;
            let found = patches.into_iter().rfind(|patch| [*patch, patch.without_patch()].contains(&wanted));
            if found > newest {
                (best, newest) = (position, found);
            }
        }
        Ok(packages.swap_remove(best))
    }

    /// Never empty: a package without a published patch is an error. A caller that holds the cache's `writer` passes it.
    fn patches_of(&self, package: &str, writer: Option<&Writer<'_>>) -> Result<BTreeSet<Release>> {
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
            let writer = match writer {
                Some(writer) => writer,
                None => &self.cache.writer()?,
            };
            if let Err(refusal) = writer.download(&asked, &pip::header_platforms()) {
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
