//! Opens a project's lock, and lists its releases.

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::base::files::{Files, read_text};
use crate::headers::wheels::{LOCK_FILE, Lock, Wheels};
use crate::model::release::{Release, Series};
use crate::spec::workspace::Project;

/// A project's lock, while one run of the generator changes it.
pub struct Pins<'a> {
    pub project: &'a Project,
    pub wheels: Wheels<'a>,
    /// The lock as it is on disk.
    pub recorded: Lock,
    /// The lock with this run's changes.
    pub lock: Lock,
}

impl<'a> Pins<'a> {
    pub fn open(project: &'a Project) -> Result<Self> {
        let path = project.root.join("specs").join(LOCK_FILE);
        let text = match &project.stock {
            Some(stock) => stock.get(LOCK_FILE).cloned(),
            None => path.exists().then(|| read_text(&path)).transpose()?,
        };
        let recorded = text.as_deref().map(Lock::decode).transpose()?.unwrap_or_default();
        let wheels = Wheels::new(&project.specs, project.offline)?;
        Ok(Self { project, wheels, lock: recorded.clone(), recorded })
    }

    /// The files of `specs/` that this run has to write.
    pub fn changed_specs(&self) -> Files {
        let mut files = self.project.stock.clone().unwrap_or_default();
        if self.lock != self.recorded {
            files.insert(LOCK_FILE.to_owned(), self.lock.encode());
        }
        files
    }

    /// The pinned releases of `series`, and those for which the specs name a folder of headers.
    pub fn releases(&self, series: &Series) -> BTreeSet<Release> {
        let pinned = self.lock.pins_of(series).map(|(release, _)| release);
        let folders = self.project.specs.folders(series).keys().copied();
        folders.filter(|&release| !self.is_dropped(series, release)).chain(pinned).collect()
    }

    pub fn is_dropped(&self, series: &Series, release: Release) -> bool {
        self.lock.dropped.contains(&(series.clone(), release))
    }

    /// The folder release that `wanted` means: the one with that number, or else the newest patch of it.
    pub fn folder_release(&self, series: &Series, wanted: Release) -> Option<Release> {
        let folders = self.project.specs.folders(series);
        let newest_patch = || folders.keys().copied().rfind(|release| release.without_patch() == wanted);
        if folders.contains_key(&wanted) { Some(wanted) } else { newest_patch() }
    }

    /// The number under which the project has, or would have, the release or patch `wanted`.
    pub(super) fn release_of(&self, series: &Series, wanted: Release) -> Release {
        self.folder_release(series, wanted).unwrap_or(wanted.without_patch())
    }
}
