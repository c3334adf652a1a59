//! What `diff` and `fetch` are given: a release or patch, pinned or not, or a folder of headers.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::installed::holds;
use super::origin::Origin;
use super::{Selection, Sources};
use crate::base::error::{Error, Result};
use crate::headers::wheels::{Extent, Pin};
use crate::model::Model;
use crate::model::release::{Release, Series};
use crate::spec::LibrarySpec;

/// Stands for the release of a folder that the project does not know.
const NO_RELEASE: Release = Release { major: 0, minor: 0, patch: None };

impl Sources<'_> {
    /// Drops the unnamed libraries that come on request and that one of the `typed` folders lacks.
    pub fn narrow_to_folders(&self, typed: [&str; 2], selection: &mut Selection) {
        let Some(newest) = self.releases(&selection.series()).pop_last().filter(|_| !selection.is_named)
        else {
            return;
        };
        for folder in typed.into_iter().filter(|typed| typed.parse::<Release>().is_err()).map(Path::new) {
            selection.libraries.retain(|spec| {
                !spec.is_on_request(newest) || holds(&self.include_folder(spec, folder), spec)
            });
        }
    }

    /// One side of a comparison: the selected libraries that it has, and its release unless it is a folder.
    pub fn side(&self, typed: &str, selection: &Selection) -> Result<(Option<Release>, Model)> {
        // A folder named like a release is written `./13.4`.
        let Ok(wanted) = typed.parse::<Release>() else {
            return Ok((None, self.typed_folder(typed, selection)?));
        };
        let (series, libraries) = (selection.series(), &selection.libraries);
        if let Some(release) = self.folder_release(&series, wanted) {
            let origins = libraries.iter().filter_map(|spec| self.origin(spec, release).transpose());
            return Ok((Some(release), self.model(release.to_string(), origins)?));
        }
        let release = wanted.without_patch();
        let pin = self.pin_for(&series, libraries, wanted)?;
        let is_pinned = self.lock.pin(&series, release).is_some_and(|pinned| pinned.patch == pin.patch);
        let origin =
            |spec| if is_pinned { self.pinned_origin(spec, &pin) } else { self.patch_origin(spec, &pin) };
        let origins = libraries.iter().copied().filter_map(|spec| origin(spec).transpose());
        Ok((Some(release), self.model(pin.patch.to_string(), origins)?))
    }

    pub(super) fn model<'o>(
        &self,
        label: String,
        origins: impl Iterator<Item = Result<Origin<'o>>>,
    ) -> Result<Model> {
        Ok(Model { label, libraries: self.load_each(&origins.collect::<Result<Vec<_>>>()?)? })
    }

    /// The folder's other headers need not parse.
    fn typed_folder(&self, typed: &str, selection: &Selection) -> Result<Model> {
        let (folder, series) = (Path::new(typed), selection.series());
        if !folder.is_dir() {
            return Err(Error::new(format!("`{typed}` is neither a release nor a folder"))
                .help("write a release like 13.4 or 13.4.1, or name a folder of headers"));
        }
        let is_present = |spec: &LibrarySpec| holds(&self.include_folder(spec, folder), spec);
        let libraries = || self.project.specs.libraries_of(&series);
        if !libraries().any(is_present) {
            let headers = libraries().filter_map(|spec| spec.about.headers.first().map(String::as_str));
            let (headers, init) =
                (Vec::from_iter(headers).join(", "), format!("{} init", self.project.command));
            return Err(Error::new(format!("{typed} holds none of this project's headers ({headers})"))
                .help(format!("name an include folder, or make a project for other headers with `{init}`")));
        }
        let origins = selection.libraries.iter().filter(|spec| is_present(spec)).map(|spec| {
            let mut origin = self.folder_origin(spec, NO_RELEASE, folder)?;
            origin.locations.extend(self.supplements(spec, &self.include_folder(spec, folder)));
            Ok(Origin { label: typed.to_owned(), is_selected: true, is_typed_folder: true, ..origin })
        });
        self.model(typed.to_owned(), origins)
    }

    /// A cached folder with the `include/` and `lib/` of `wanted`. The lock stays as it is.
    pub fn fetch(&self, wanted: Release, selection: &Selection) -> Result<PathBuf> {
        let (specs, series) = (&self.project.specs, selection.series());
        let (libraries, pin) = self.libraries_to_fetch(wanted, selection)?;
        let needs = self.needs(&series, &libraries)?;
        let used =
            libraries.iter().flat_map(|spec| specs.used_by(spec)).filter(|used| used.series() == series);
        let own = libraries.iter().copied().chain(used).flat_map(|spec| pin.wheels_of(specs, spec));
        let wheels = Vec::from_iter(own.chain(needs.borrowed.clone()));
        self.toolkits.fetch(&needs, &pin, &wheels, extent(selection))
    }

    /// The cached include folders that the libraries of `wanted` are parsed with, in the order of the search.
    pub fn fetch_headers(&self, wanted: Release, selection: &Selection) -> Result<Vec<PathBuf>> {
        let (libraries, pin) = self.libraries_to_fetch(wanted, selection)?;
        let origins = libraries.iter().filter_map(|spec| self.pinned_origin(spec, &pin).transpose());
        let origins: Vec<Origin> = origins.collect::<Result<_>>()?;
        self.provide_headers(&Vec::from_iter(&origins))?;
        let mut folders = Vec::from_iter(origins.iter().flat_map(Origin::folders));
        let mut seen = BTreeSet::new();
        folders.retain(|folder| seen.insert(folder.clone()));
        Ok(folders)
    }

    fn libraries_to_fetch<'s>(
        &self,
        wanted: Release,
        selection: &Selection<'s>,
    ) -> Result<(Vec<&'s LibrarySpec>, Pin)> {
        let (specs, series) = (&self.project.specs, selection.series());
        if let Some(release) = self.folder_release(&series, wanted) {
            let (file, _) = specs.folder_entry(&series, release);
            return Err(Error::new(format!("there is nothing to fetch: {release} is a folder of headers"))
                .help(format!("see its `include` in {file}")));
        }
        let mut libraries = selection.libraries.clone();
        if extent(selection) == Extent::Usual {
            libraries.retain(|spec| !spec.is_on_request(wanted.without_patch()));
        }
        let pin = self.pin_for(&series, &libraries, wanted)?;
        if let Some(spec) = libraries.iter().find(|spec| selection.is_named && !pin.has(spec)) {
            let product = specs.product_of(&series);
            return Err(Error::new(format!("{product} {} has no `{}`", pin.patch, spec.name))
                .help("fetch another release"));
        }
        Ok((libraries, pin))
    }
}

fn extent(selection: &Selection) -> Extent {
    if selection.is_named || selection.series() != Series::Toolkit {
        Extent::Requested
    } else {
        Extent::Usual
    }
}
