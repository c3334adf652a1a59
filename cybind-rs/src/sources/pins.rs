//! Which patch each release stands for, and when that may change.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{fs, io};

use super::Sources;
use crate::assets::decode_text;
use crate::error::{Context, Error, Result};
use crate::model::Catalog;
use crate::output::Files;
use crate::project::Project;
use crate::release::Release;
use crate::toolkit::{LOCK_FILE, Lock, Pin, Toolkits};
use crate::{diff, snapshot};

const MOST_VIOLATIONS_SHOWN: usize = 30;

impl<'a> Sources<'a> {
    pub fn open(project: &'a Project) -> Result<Self> {
        let text = match &project.stock {
            Some(stock) => stock.get(LOCK_FILE).cloned(),
            None => match fs::read(project.root.join("specs").join(LOCK_FILE)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                bytes => Some(decode_text(&bytes.context(|| format!("cannot read specs/{LOCK_FILE}"))?)),
            },
        };
        let recorded = text.as_deref().map(Lock::decode).transpose()?.unwrap_or_default();
        let toolkits = Toolkits::new(&project.specs, project.offline)?;
        Ok(Self { project, toolkits, lock: recorded.clone(), recorded, reader: snapshot::Reader::default() })
    }

    /// Pins each of `wanted` in memory, and gives their releases: all, if none is named.
    pub fn pin(&mut self, wanted: &[Release]) -> Result<BTreeSet<Release>> {
        let mut named = BTreeSet::new();
        for &typed in wanted {
            if let Some(release) = self.folder_release(typed) {
                named.insert(release);
                continue;
            }
            let (release, pin) = (typed.without_patch(), self.pin_for(typed)?);
            let (patch, again) = (pin.patch, !named.insert(release));
            if let Some(other) =
                self.lock.pins.insert(release, pin).filter(|other| again && other.patch != patch)
            {
                return Err(Error::new(format!("{} and {patch} are patches of one release", other.patch))
                    .help("pin one of them; `diff` compares any two"));
            }
        }
        self.refresh_pins()?;
        if self.releases().is_empty() {
            return Err(Error::new("this project has no release yet")
                .help("pin one with --ctk, or add a `[release.\"1.0\"]` folder to specs/project.toml"));
        }
        Ok(if wanted.is_empty() { self.releases() } else { named })
    }

    /// Brings the pins in line with the packages and headers that the specs name.
    pub(super) fn refresh_pins(&mut self) -> Result<()> {
        for pin in self.lock.pins.values_mut().filter(|pin| !self.toolkits.is_current(pin)) {
            *pin = self.toolkits.refresh(pin)?;
        }
        Ok(())
    }

    /// Refuses a change of patch that would break a module which users already have.
    pub fn check_new_patches(&self, catalog: &Catalog) -> Result<()> {
        let models = catalog.releases(catalog.pins.keys().map(String::as_str));
        for (release, old) in &self.recorded.pins {
            let Some(new) = self.lock.pins.get(release).filter(|new| new.patch != old.patch) else {
                continue;
            };
            let Some(model) = models.get(release) else { continue };
            let published = self.load_one(*release, self.pinned_origin(self.current(old)?))?;
            let mut violations = diff::patch_violations(&published, model);
            if violations.is_empty() {
                continue;
            }
            if let Some(more @ 1..) = violations.len().checked_sub(MOST_VIOLATIONS_SHOWN) {
                violations.splice(MOST_VIOLATIONS_SHOWN.., [format!("... and {more} more")]);
            }
            let (old, new, module) = (old.patch, new.patch, release.module());
            return Err(Error::new(format!("moving from {old} to {new} would break users of `{module}`:\n{}", violations.join("\n")))
                .help(format!("keep {old}; or, to accept the break, delete the entries of {release} in specs/{LOCK_FILE} and run again")));
        }
        Ok(())
    }

    /// The files of `specs/` that this run has to write.
    pub fn changed_specs(&self) -> Files {
        let mut files = self.project.stock.clone().unwrap_or_default();
        if self.lock != self.recorded {
            files.insert(LOCK_FILE.to_owned(), self.lock.encode());
        }
        files
    }

    /// A cached folder with the `include/` and `lib/` of `wanted`. The lock stays as it is.
    pub fn fetch(&self, wanted: Release) -> Result<PathBuf> {
        if let Some(release) = self.folder_release(wanted) {
            return Err(Error::new(format!("there is nothing to fetch: {release} is a folder of headers"))
                .help("see its `include` in specs/project.toml"));
        }
        self.toolkits.fetch(&self.pin_for(wanted)?)
    }

    pub(super) fn releases(&self) -> BTreeSet<Release> {
        self.project.specs.project.folders.keys().chain(self.lock.pins.keys()).copied().collect()
    }

    /// The folder that `wanted` means: the one of that number, or else its newest patch.
    pub(super) fn folder_release(&self, wanted: Release) -> Option<Release> {
        let folders = &self.project.specs.project.folders;
        let newest_patch = || folders.keys().copied().rfind(|release| release.without_patch() == wanted);
        if folders.contains_key(&wanted) { Some(wanted) } else { newest_patch() }
    }

    pub(super) fn pin_for(&self, wanted: Release) -> Result<Pin> {
        match self.lock.pins.get(&wanted.without_patch()) {
            Some(pin) if wanted.patch.is_none() || wanted == pin.patch => self.current(pin),
            _ => self.toolkits.resolve(wanted),
        }
    }

    fn current(&self, pin: &Pin) -> Result<Pin> {
        if self.toolkits.is_current(pin) { Ok(pin.clone()) } else { self.toolkits.refresh(pin) }
    }
}
