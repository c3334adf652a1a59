//! Finds models in `generated/abi/`, and makes its files.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, OnceLock};

use serde_json::json;

use super::origin::{Origin, first_parse_keys, later_parse_keys};
use crate::base::error::Result;
use crate::base::files::{Files, GENERATED, read_text};
use crate::base::{console, digest, parallel};
use crate::headers::pins::Pins;
use crate::model::release::{Release, Series};
use crate::model::snapshot::{self, Entry, Snapshot, format_1};
use crate::model::{Catalog, Library};
use crate::spec::workspace::Project;

/// A project's snapshots. Each file is read when it is first needed.
pub struct Snapshots<'a> {
    project: &'a Project,
    /// By the library's name.
    libraries: BTreeMap<&'a str, OnceLock<Option<Snapshot>>>,
    /// Format 1 has one file for each release, with all its libraries.
    format_1: Mutex<BTreeMap<Release, Vec<Library>>>,
}

impl<'a> Snapshots<'a> {
    pub fn new(project: &'a Project) -> Self {
        let names = project.specs.libraries.iter().map(|library| (library.name.as_str(), OnceLock::new()));
        Self { project, libraries: names.collect(), format_1: Mutex::default() }
    }

    /// Reads the files of `origins` in parallel. Otherwise all threads would wait for the same file.
    pub fn read_ahead(&self, origins: &[Origin]) {
        let names = BTreeSet::from_iter(origins.iter().filter(|it| may_use(it)).map(|it| &it.spec.name));
        parallel::map(names, |name| _ = self.snapshot(name));
    }

    fn snapshot(&self, library: &str) -> Option<&Snapshot> {
        self.libraries.get(library)?.get_or_init(|| read(self.project, library, Snapshot::decode)).as_ref()
    }

    /// The stored model, if it is undamaged and was made from today's inputs.
    pub fn model(&self, origin: &Origin) -> Option<Library> {
        let name = may_use(origin).then_some(&origin.spec.name)?;
        let Some(snapshot) = self.snapshot(name) else { return self.format_1_model(origin) };
        let model = or_warn(name, snapshot.model(origin.version, &origin.fingerprint(&self.project.specs)));
        model.flatten().filter(|model| model.name == *name)
    }

    fn format_1_model(&self, origin: &Origin) -> Option<Library> {
        let (specs, spec) = (&self.project.specs, origin.spec);
        if spec.series() != Series::Toolkit || later_parse_keys(spec) != json!({}) {
            return None;
        }
        let libraries = specs.libraries_of(&Series::Toolkit);
        let libraries = libraries.filter(|it| origin.pin.map_or(it.is_in(origin.release), |pin| pin.has(it)));
        let parsed_by = Vec::from_iter(libraries.map(|library| first_parse_keys(library, origin.pin)));
        let headers = origin
            .pin
            .map(|pin| BTreeMap::from_iter(pin.headers.iter().map(|(path, it)| (path, it.sha256()))));
        let inputs = digest::short(json!([origin.label, headers, parsed_by]).to_string());

        let mut releases = self.format_1.lock().ok()?;
        let libraries =
            releases.entry(origin.pin.map_or(origin.release, |pin| pin.patch)).or_insert_with(|| {
                let decode = |text: &str| format_1::decode(text, &inputs);
                read(self.project, &origin.release.to_string(), decode).unwrap_or_default()
            });
        libraries.iter().find(|library| library.name == spec.name).cloned()
    }
}

/// The files of `generated/abi/`, by their path below `generated/`.
pub fn snapshot_files(pins: &Pins, catalog: &Catalog) -> Result<Files> {
    let mut entries: BTreeMap<&str, Vec<Entry>> = BTreeMap::new();
    for origin in Origin::all(pins)? {
        let (name, version) = (origin.spec.name.as_str(), origin.version);
        let versions = if origin.is_other_patch() { catalog.patches_of(name) } else { catalog.pins_of(name) };
        let inputs = origin.fingerprint(&pins.project.specs);
        let entry = versions.get(&version).map(|model| Entry { version, inputs, model });
        entries.entry(name).or_default().extend(entry);
    }
    let files =
        parallel::map(entries, |(name, entries)| (snapshot_file(name), snapshot::encode(name, &entries)));
    Ok(Files::from_iter(files))
}

fn may_use(origin: &Origin) -> bool {
    !origin.must_parse && !origin.has_unpinned_headers()
}

/// The path of a snapshot below `generated/`.
pub fn snapshot_file(stem: &str) -> String {
    format!("abi/{stem}.jsonl")
}

fn read<T>(project: &Project, stem: &str, decode: impl Fn(&str) -> Result<T>) -> Option<T> {
    let path = format!("{GENERATED}/{}", snapshot_file(stem));
    // The stock specs come with their snapshots.
    let text = match project.stock {
        Some(_) => project.assets.file(&path)?,
        None => read_text(&project.root.join(path)).ok()?,
    };
    or_warn(stem, decode(&text))
}

fn or_warn<T>(stem: &str, result: Result<T>) -> Option<T> {
    let doing = || format!("cannot use {GENERATED}/{}, so the headers are parsed", snapshot_file(stem));
    result.map_err(|error| console::warnings(&error.context(doing()))).ok()
}
