//! Which releases and patches pip's index has.

use std::collections::BTreeSet;

use super::pin::{Pin, patch_of};
use super::{Needs, Toolkits, pip};
use crate::base::error::{Error, Result};
use crate::model::release::Release;

/// No index has it, and pip's refusal lists the versions that there are.
const NO_SUCH_VERSION: &str = "==0.0.0.0.0.1";
/// Stands for the releases that are yet to come.
const FUTURE: Release = Release { major: u32::MAX, minor: 0, patch: None };
const HELP: &str = "check the network and pip's index (`pip config list`)";

impl Toolkits<'_> {
    /// Every patch of every release of a series, which is empty if its specs name no package. They may
    /// name another for some of the `pinned` releases than for those to come.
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

    /// An empty list is an error, as it is also what pip makes of an index that it cannot reach.
    fn patches_of(&self, package: &str) -> Result<BTreeSet<Release>> {
        if self.cache.is_offline() {
            let error = Error::new(format!("only pip's index knows the versions of {package}"));
            return Err(error.help("run without --offline"));
        }
        let listed = self.index().and_then(|mut index| index.versions(package));
        let versions = match listed.filter(|versions| !versions.is_empty()) {
            Some(versions) => versions,
            None => {
                let asked = [format!("{package}{NO_SUCH_VERSION}")];
                match self.cache.writer()?.download(&asked, &pip::header_platforms()) {
                    Err(refusal) if refusal.offered.is_empty() => return Err(refusal.error),
                    answer => answer.err().map(|refusal| refusal.offered).unwrap_or_default(),
                }
            }
        };
        let patches = BTreeSet::from_iter(versions.iter().filter_map(|version| patch_of(version)));
        if patches.is_empty() {
            return Err(Error::new(format!("pip's index lists no {package}")).help(HELP));
        }
        Ok(patches)
    }
}
