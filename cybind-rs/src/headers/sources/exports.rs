//! Compares the real libraries with their headers, and gives each model what the lock records of that.

use std::collections::BTreeSet;
use std::path::Path;

use super::load::Sources;
use super::origin::Origin;
use crate::base::console;
use crate::base::error::{Error, Result};
use crate::headers::pins::Pins;
use crate::headers::selection::Selection;
use crate::headers::wheels::{LibraryFiles, Pin, RecordedExports, exported_symbols};
use crate::model::release::Release;
use crate::model::{Catalog, Exports, Library};
use crate::spec::LibrarySpec;

impl Sources<'_> {
    /// Reads the selected libraries' files, records in the lock where they differ from the headers, and updates
    /// `catalog`. The files come from the wheels, or else from `folder`.
    pub fn record_exports(
        &mut self,
        catalog: &mut Catalog,
        selection: &Selection,
        folder: Option<&Path>,
    ) -> Result<()> {
        if folder.is_some() && selection.releases.as_ref().is_none_or(|releases| releases.len() != 1) {
            return Err(Error::new("--library-dir holds the libraries of one release").help("give one --ctk"));
        }
        let mut records = Vec::new();
        for spec in &selection.libraries {
            let mut origins = Vec::new();
            for release in
                self.pins.releases(&spec.series()).into_iter().filter(|it| selection.has(spec, *it))
            {
                origins.extend(Origin::with_other_patches(&self.pins, spec, release)?);
            }
            // A folder holds the library of one patch.
            origins.retain(|origin| folder.is_none() || !origin.is_other_patch());
            let known = records.len();
            for origin in &origins {
                let record = compare(&self.pins, origin, catalog, folder)?;
                records.extend(record.map(|record| (*spec, origin.release, origin.version, record)));
            }
            if records.len() == known && !origins.is_empty() && selection.is_named {
                return Err(no_file(&origins[0], folder));
            }
        }
        for (spec, release, version, record) in records {
            let Some(pin) = self.pins.lock.pins.get_mut(&(spec.series(), release)) else { continue };
            let pin = if version == release { Some(pin) } else { pin.patches.get_mut(&version) };
            pin.map(|pin| pin.exports.insert(spec.name.clone(), record));
        }
        for origin in Origin::all(&self.pins)? {
            let models = if origin.is_other_patch() { &mut catalog.patches } else { &mut catalog.pins };
            if let Some(model) = models.get_mut(&origin.spec.name).and_then(|it| it.get_mut(&origin.version))
            {
                model.exports = known(&self.pins, &origin);
            }
        }
        Ok(())
    }

    /// As `record_exports`, for the selected libraries that have no record yet. Each keeps its record if another fails.
    pub fn record_new_exports(&mut self, catalog: &mut Catalog, selection: Selection) -> Result<()> {
        let mut failures = Vec::new();
        for spec in &selection.libraries {
            let is_new = |(release, pin): (Release, &Pin)| {
                selection.has(spec, release) && !pin.exports.contains_key(&spec.name)
            };
            if self.pins.lock.pins_of(&spec.series()).any(is_new) {
                let one = Selection {
                    libraries: vec![spec],
                    is_named: false,
                    releases: selection.releases.clone(),
                };
                failures.extend(self.record_exports(catalog, &one, None).err());
            }
        }
        Error::check_all(failures)
    }
}

fn no_file(origin: &Origin, folder: Option<&Path>) -> Error {
    let (name, file) = (&origin.spec.name, file_of(origin.spec, origin.release));
    match (origin.pin, folder) {
        (None, _) => {
            Error::new(format!("only the lock records exports, and the releases of `{name}` are folders"))
                .help("leave out --exports")
        }
        (_, Some(folder)) => Error::new(format!("{} has no {file}", folder.display()))
            .help("give --library-dir the folder that holds it, or the root above its lib/"),
        (_, None) => Error::new(format!("no wheel of `{name}` holds {file}"))
            .help("name one release with --ctk, and a folder that holds its file with --library-dir"),
    }
}

/// `None` if the version is not pinned, or its file is not there.
fn compare(
    pins: &Pins,
    origin: &Origin,
    catalog: &Catalog,
    folder: Option<&Path>,
) -> Result<Option<RecordedExports>> {
    let (specs, spec) = (&pins.project.specs, origin.spec);
    let models = || catalog.pins_of(&spec.name).iter().chain(catalog.patches_of(&spec.name));
    let own = models().find(|(version, _)| **version == origin.version);
    let (Some(pin), Some((_, model))) = (origin.pin, own) else { return Ok(None) };
    let (wheels, title) = (pin.wheels_of(specs, spec), specs.title(&spec.series(), pin.patch));
    let files = folder.map_or(LibraryFiles::Wheels(&wheels, &title), LibraryFiles::Folder);
    let (declared, file) = (model.declared_symbols(), file_of(spec, origin.release));
    let Some(exported) = exported_symbols(&pins.wheels, files, &file, &declared)? else { return Ok(None) };

    let is_earlier =
        |(version, other): &(&Release, &Library)| other.label.parse().unwrap_or(**version) < pin.patch;
    let earlier = BTreeSet::from_iter(models().filter(is_earlier).flat_map(|(_, it)| it.declared_symbols()));
    let kept = earlier.difference(&declared).filter(|symbol| exported.contains(**symbol));
    let missing = declared.iter().filter(|symbol| !exported.contains(**symbol));
    let record = RecordedExports {
        kept: kept.map(ToString::to_string).collect(),
        missing: missing.map(ToString::to_string).collect(),
    };
    if !declared.is_empty() && record.missing.len() == declared.len() {
        return Err(Error::new(format!("the {file} of {title} exports nothing that its headers declare"))
            .help(format!("correct `[[library.file]]` in {}", spec.source.path)));
    }
    let (kept, missing) = (record.kept.len(), record.missing.len());
    console::status(
        "Read",
        format_args!("{file} of {title}: {kept} undeclared symbols kept, {missing} missing"),
    );
    Ok(Some(record))
}

fn file_of(spec: &LibrarySpec, release: Release) -> String {
    spec.file(release).map(|file| file.linux).unwrap_or_default()
}

/// What the lock records for this version, or else what follows from its records for other versions.
///
/// A patch is taken to be like its release's pin. Any other version lacks what the records before and after it agree
/// on. It keeps what its file keeps in the next record, or else in the one before.
pub(super) fn known(pins: &Pins, origin: &Origin) -> Exports {
    let (spec, Some(own)) = (origin.spec, origin.pin) else { return Exports::default() };
    let (series, file) = (spec.series(), file_of(spec, origin.release));
    let of_record = |record: &RecordedExports, is_read: bool| {
        let RecordedExports { kept, missing } = record.clone();
        Exports { is_read, file: file.clone(), kept, missing }
    };
    let releases_own =
        |pin: &Pin| pin.exports.get(&spec.name).map(|record| of_record(record, pin.patch == own.patch));
    if let Some(exports) = releases_own(own).or_else(|| releases_own(pins.lock.pin(&series, origin.release)?))
    {
        return exports;
    }
    let records =
        || pins.lock.pins_of(&series).filter_map(|(at, pin)| Some((at, pin.exports.get(&spec.name)?)));
    let before = records().rfind(|(release, _)| *release < origin.release);
    let after = records().find(|(release, _)| *release > origin.release);
    // Another file need not keep an old symbol.
    let of_this_file = [after, before].into_iter().flatten().find(|(at, _)| file_of(spec, *at) == file);
    let kept = of_this_file.map(|(_, record)| record.kept.clone()).unwrap_or_default();
    let mut missing = before.map(|(_, record)| record.missing.clone()).unwrap_or_default();
    missing.retain(|symbol| after.is_none_or(|(_, record)| record.missing.contains(symbol)));
    Exports { is_read: false, file, kept, missing }
}
