//! Where a release's headers are, and what decides its model.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::Sources;
use crate::digest;
use crate::error::{Error, Result};
use crate::release::Release;
use crate::spec::LibrarySpec;
use crate::toolkit::Pin;

pub struct Origin<'a> {
    pub label: String,
    pub include: PathBuf,
    pub libraries: Vec<&'a LibrarySpec>,
    /// `None` for a folder of headers.
    pub pin: Option<Pin>,
}

impl Origin<'_> {
    /// Changes when a snapshot can no longer stand in for the headers.
    pub fn fingerprint(&self) -> String {
        let parsed_by = |library: &&LibrarySpec| {
            let about = &library.about;
            let version = self.package_version(library);
            json!([
                library.name,
                about.headers,
                about.defines,
                about.variants,
                about.platforms,
                about.doxygen,
                version
            ])
        };
        let headers = self.pin.as_ref().map(|pin| &pin.headers);
        digest::short(
            json!([self.label, headers, Vec::from_iter(self.libraries.iter().map(parsed_by))]).to_string(),
        )
    }

    pub fn package_version(&self, library: &LibrarySpec) -> Option<String> {
        let package = library.about.version.as_ref()?.package.as_ref()?;
        Some(self.pin.as_ref()?.wheel(package)?.version.clone())
    }
}

impl<'a> Sources<'a> {
    /// Each of the project's releases, oldest first.
    pub(super) fn origins(&self) -> Vec<(Release, Origin<'a>)> {
        self.releases().into_iter().filter_map(|release| Some((release, self.origin(release)?))).collect()
    }

    /// The release or patch `wanted`, whether or not the project pins it.
    pub(super) fn find(&self, wanted: Release) -> Result<(Release, Origin<'a>)> {
        match self.folder_release(wanted).and_then(|release| Some((release, self.origin(release)?))) {
            Some(found) => Ok(found),
            None => Ok((wanted.without_patch(), self.pinned_origin(self.pin_for(wanted)?))),
        }
    }

    fn origin(&self, release: Release) -> Option<Origin<'a>> {
        let specs = &self.project.specs;
        let Some(folder) = specs.project.folders.get(&release) else {
            return Some(self.pinned_origin(self.lock.pins.get(&release)?.clone()));
        };
        Some(Origin {
            label: release.to_string(),
            include: self.include_folder(&self.project.root.join(&folder.include)),
            libraries: specs.libraries.iter().filter(|library| library.is_in(release)).collect(),
            pin: None,
        })
    }

    pub(super) fn pinned_origin(&self, pin: Pin) -> Origin<'a> {
        Origin {
            label: pin.patch.to_string(),
            include: self.toolkits.include(&pin),
            libraries: self.toolkits.libraries(&pin),
            pin: Some(pin),
        }
    }

    /// Points `origin` at an installed toolkit, if that holds the pinned headers.
    pub(super) fn take_headers_from(
        &self,
        folder: &Path,
        release: Release,
        origin: &mut Origin,
    ) -> Result<()> {
        if !folder.is_dir() {
            return Err(Error::new(format!("there is no folder {}", folder.display()))
                .help("give --include-dir a toolkit's root or its include/"));
        }
        let Some(pin) = &origin.pin else {
            return Err(Error::new(format!(
                "--include-dir is for pinned releases, and {release} is a folder"
            ))
            .help("change its `include` in specs/project.toml instead"));
        };
        origin.include = self.toolkits.verify(folder, pin).map_err(|error| {
            error.help(
                match self.lock.pins.values().find(|other| self.toolkits.verify(folder, other).is_ok()) {
                    Some(other) => format!("these are the headers of {0}: use --ctk {0}", other.patch),
                    None => {
                        "give --ctk the exact patch that is installed, or leave out --include-dir".to_owned()
                    }
                },
            )
        })?;
        Ok(())
    }
}
