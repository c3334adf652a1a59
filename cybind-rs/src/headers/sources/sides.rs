//! Loads one side of a comparison: a release or a patch, pinned or not, or a folder of headers.

use std::path::Path;

use itertools::Itertools;

use super::installed::{has_library, missing_wheels};
use super::load::Sources;
use super::origin::Origin;
use crate::base::error::{Error, Result};
use crate::headers::selection::Selection;
use crate::headers::wheels::Pin;
use crate::model::Model;
use crate::model::release::Release;
use crate::spec::LibrarySpec;

/// Stands for the release of a folder that the project does not know.
const NO_RELEASE: Release = Release { major: 0, minor: 0, patch: None };

impl Sources<'_> {
    /// Leaves out each `on_request` library that a folder among `typed` lacks, unless the user named the libraries.
    pub fn narrow_to_folders(&self, typed: [&str; 2], selection: &mut Selection) {
        let newest = self.pins.releases(&selection.series()).pop_last();
        let Some(newest) = newest.filter(|_| !selection.is_named) else { return };
        for folder in typed.into_iter().filter(|typed| typed.parse::<Release>().is_err()).map(Path::new) {
            selection.libraries.retain(|spec| !spec.is_on_request(newest) || self.folder_has(folder, spec));
        }
    }

    /// The selected libraries of the side that the user `typed`, and its release unless it is a folder.
    pub fn side(&self, typed: &str, selection: &Selection) -> Result<(Option<Release>, Model)> {
        // A folder that is named like a release is written `./13.4`.
        match typed.parse() {
            Ok(wanted) => self.release(wanted, selection).map(|(release, model)| (Some(release), model)),
            Err(_) => Ok((None, self.typed_folder(typed, selection)?)),
        }
    }

    /// The selected libraries of a release or patch, and the release that it belongs to.
    pub fn release(&self, wanted: Release, selection: &Selection) -> Result<(Release, Model)> {
        let (pins, series, libraries) = (&self.pins, selection.series(), &selection.libraries);
        if let Some(release) = pins.folder_release(&series, wanted) {
            let origins = libraries.iter().filter_map(|it| Origin::of_release(pins, it, release).transpose());
            return Ok((release, self.model(release.to_string(), origins)?));
        }
        let (release, pin) = (wanted.without_patch(), pins.pin_for(&series, libraries, wanted)?);
        let has_module = pins.lock.pin(&series, release).is_some_and(|pinned| pinned.patch == pin.patch);
        Ok((release, self.model_of_pin(&pin, libraries, has_module)?))
    }

    /// `has_module` is as in [`Origin::of_pin`].
    pub fn model_of_pin(&self, pin: &Pin, libraries: &[&LibrarySpec], has_module: bool) -> Result<Model> {
        let origins = libraries.iter().map(|spec| Origin::of_pin(&self.pins, spec, pin, has_module));
        let mut unavailable = pin.unavailable.clone();
        unavailable.retain(|name, _| libraries.iter().any(|spec| spec.name == *name));
        Ok(Model { unavailable, ..self.model(pin.patch.to_string(), origins.filter_map(Result::transpose))? })
    }

    fn model<'o>(&self, label: String, origins: impl Iterator<Item = Result<Origin<'o>>>) -> Result<Model> {
        let libraries = self.load_each(&origins.collect::<Result<Vec<_>>>()?)?;
        Ok(Model { label, libraries, ..Model::default() })
    }

    fn folder_has(&self, folder: &Path, spec: &LibrarySpec) -> bool {
        has_library(&self.pins.include_folder(spec, folder), spec)
    }

    /// Only the selected libraries are parsed, so the folder's other headers may have errors.
    fn typed_folder(&self, typed: &str, selection: &Selection) -> Result<Model> {
        let (pins, folder, series) = (&self.pins, Path::new(typed), selection.series());
        if !folder.is_dir() {
            return Err(Error::new(format!("`{typed}` is neither a release nor a folder"))
                .help("write a release like 13.4 or 13.4.1, or name a folder of headers"));
        }
        let libraries = || pins.project.specs.libraries_of(&series);
        if !libraries().any(|spec| self.folder_has(folder, spec)) {
            let headers = libraries().filter_map(|spec| spec.about.headers.first()).join(", ");
            let command = pins.project.command;
            return Err(Error::new(format!("{typed} holds none of this project's headers ({headers})"))
                .help(format!(
                    "name an include folder, or make a project for other headers with `{command} init`"
                )));
        }
        let origins = selection.libraries.iter().filter(|spec| self.folder_has(folder, spec)).map(|spec| {
            let mut origin = Origin::of_folder(pins, spec, NO_RELEASE, folder)?;
            origin.locations.extend(missing_wheels(pins, spec, &pins.include_folder(spec, folder)));
            Ok(Origin { label: typed.to_owned(), must_parse: true, is_typed_folder: true, ..origin })
        });
        self.model(typed.to_owned(), origins)
    }
}
