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
    libraries: BTreeMap<&'a str, OnceLock<Option<Stored>>>,
    /// The digests of files that this generator is known to have made.
    pub trusted: Vec<String>,
    /// Format 1 has one file for each release, with all its libraries.
    format_1: Mutex<BTreeMap<Release, Vec<Library>>>,
}

struct Stored {
    snapshot: Snapshot,
    /// The file's text, if it is trusted. Such a file is neither validated nor encoded again.
    trusted_text: Option<String>,
}

impl<'a> Snapshots<'a> {
    pub fn new(project: &'a Project) -> Self {
        let names = project.specs.libraries.iter().map(|library| (library.name.as_str(), OnceLock::new()));
        Self { project, libraries: names.collect(), trusted: Vec::new(), format_1: Mutex::default() }
    }

    /// Reads the files of `origins` in parallel. Otherwise all threads would wait for the same file.
    pub fn read_ahead(&self, origins: &[Origin]) {
        let names = BTreeSet::from_iter(origins.iter().filter(|it| may_use(it)).map(|it| &it.spec.name));
        parallel::map(names, |name| _ = self.stored(name));
    }

    fn stored(&self, library: &str) -> Option<&Stored> {
        let decode = |text: &str| {
            let is_trusted = !self.trusted.is_empty() && self.trusted.contains(&digest::of_bytes(text));
            Ok(Stored {
                snapshot: Snapshot::decode(text)?,
                trusted_text: is_trusted.then(|| text.to_owned()),
            })
        };
        self.libraries.get(library)?.get_or_init(|| read(self.project, library, decode)).as_ref()
    }

    /// The stored model, if it is undamaged and was made from today's inputs.
    pub fn model(&self, origin: &Origin) -> Option<Library> {
        let name = may_use(origin).then_some(&origin.spec.name)?;
        let Some(Stored { snapshot, trusted_text }) = self.stored(name) else {
            return self.format_1_model(origin);
        };
        let find = if trusted_text.is_some() { Snapshot::unvalidated_model } else { Snapshot::model };
        let model = or_warn(name, find(snapshot, origin.version, &origin.fingerprint(&self.project.specs)));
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

    /// The files of `generated/abi/`, by their path below `generated/`.
    pub fn files(&self, pins: &Pins, catalog: &Catalog) -> Result<Files> {
        let mut origins: BTreeMap<&str, Vec<Origin>> = BTreeMap::new();
        for origin in Origin::all(pins)? {
            origins.entry(&origin.spec.name).or_default().push(origin);
        }
        let file = |(name, origins): (&str, Vec<Origin>)| {
            let entry = |origin: &Origin| {
                let versions =
                    if origin.is_other_patch() { catalog.patches_of(name) } else { catalog.pins_of(name) };
                let (version, inputs) = (origin.version, origin.fingerprint(&self.project.specs));
                versions.get(&version).map(|model| Entry { version, inputs, model })
            };
            (snapshot_file(name), self.text_of(name, &Vec::from_iter(origins.iter().filter_map(entry))))
        };
        Ok(Files::from_iter(parallel::map(origins, file)))
    }

    fn text_of(&self, library: &str, entries: &[Entry]) -> String {
        match self.libraries.get(library).and_then(OnceLock::get) {
            Some(Some(Stored { snapshot, trusted_text: Some(text) })) if snapshot.holds_only(entries) => {
                text.clone()
            }
            _ => snapshot::encode(library, entries),
        }
    }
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
