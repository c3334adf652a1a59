//! What a run made from which inputs. The record lives in the cache, and losing it costs only time.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, path};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::parts::{GENERATOR, Inputs, Part};
use crate::base::files::{Files, GENERATED};
use crate::base::{digest, parallel};
use crate::generate::output;
use crate::headers::wheels::Cache;

/// A record that no run has rewritten for this long is deleted, since its project is probably gone.
const LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// An empty record lets a run skip nothing.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    /// The digests of the snapshots that the run made.
    pub snapshots: Vec<String>,
    /// By their names.
    parts: BTreeMap<String, Entry>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    inputs: String,
    borrowed: Option<String>,
    /// The digest of each file, by its path below `generated/`.
    files: BTreeMap<String, String>,
    /// What the rest of the run needs to know about the part, as JSON.
    result: String,
}

impl Record {
    /// The record of a run that has made only its snapshots so far.
    pub fn new(inputs: &Inputs) -> Self {
        Self { snapshots: inputs.snapshots.clone(), parts: BTreeMap::new() }
    }

    /// The record of the last run in `project`. It is empty if there is none, if it is damaged, or if another
    /// generator made it.
    pub fn load(project: &Path) -> Self {
        let read = || {
            let text = fs::read_to_string(location(project)?).ok()?;
            let (stated, body) = text.split_once('\n')?;
            (stated == checksum(body)).then(|| serde_json::from_str(body).ok())?
        };
        read().unwrap_or_default()
    }

    /// Whether `part` must be made again, whatever it borrows.
    pub fn has_changed(&self, part: &Part) -> bool {
        self.parts.get(&part.name).is_none_or(|entry| entry.inputs != part.inputs)
    }

    /// The files and the result of `part`, if its inputs and the files in `project` are what they were.
    pub fn reuse<'r, T: Deserialize<'r>>(&'r self, project: &Path, part: &Part) -> Option<(Files, T)> {
        let entry = self
            .parts
            .get(&part.name)
            .filter(|entry| (&entry.inputs, &entry.borrowed) == (&part.inputs, &part.borrowed))?;
        let folder = project.join(GENERATED);
        let read = |(name, recorded): (&String, &String)| {
            let text =
                output::text_of(&folder.join(name)).filter(|text| digest::of_bytes(text) == *recorded)?;
            Some((name.clone(), text))
        };
        let files: Files = parallel::map(&entry.files, read).into_iter().collect::<Option<_>>()?;
        Some((files, serde_json::from_str(&entry.result).ok()?))
    }

    pub fn add(&mut self, part: &Part, files: &Files, result: &impl Serialize) {
        // The whole output repeats the files of the other parts.
        let known = FxHashMap::from_iter(self.parts.values().flat_map(|entry| &entry.files));
        let digest_of = |(name, text): (&String, &String)| {
            (name.clone(), known.get(name).map_or_else(|| digest::of_bytes(text), |&it| it.clone()))
        };
        let files = BTreeMap::from_iter(parallel::map(files, digest_of));
        let result = serde_json::to_string(result).expect("the maps of a result have string keys");
        self.parts.insert(
            part.name.clone(),
            Entry { inputs: part.inputs.clone(), borrowed: part.borrowed.clone(), files, result },
        );
    }

    /// Takes over the entry of a part that was reused from `last`.
    pub fn keep(&mut self, part: &Part, last: &Self) {
        self.parts.extend(last.parts.get(&part.name).map(|entry| (part.name.clone(), entry.clone())));
    }

    /// A cache that cannot be written only makes the next run slower, so that is no error.
    pub fn save(&self, project: &Path) {
        if let Some(path) = location(project) {
            _ = self.write(&path);
        }
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        let (folder, body) = (path.with_file_name(""), serde_json::to_string(self)?);
        fs::create_dir_all(&folder)?;
        let mut file = NamedTempFile::new_in(&folder)?;
        file.write_all(format!("{}\n{body}", checksum(&body)).as_bytes())?;
        file.persist(path)?;
        for other in fs::read_dir(&folder)? {
            let other = other?;
            if other.metadata()?.modified()?.elapsed().is_ok_and(|age| age > LIFETIME) {
                fs::remove_file(other.path())?;
            }
        }
        Ok(())
    }
}

fn checksum(body: &str) -> String {
    digest::of_value(&(&*GENERATOR, body))
}

/// `None` if there is no cache, or if a rebuilt generator could not be told from this one.
fn location(project: &Path) -> Option<PathBuf> {
    GENERATOR.as_ref()?;
    let name = digest::short(path::absolute(project).ok()?.as_os_str().as_encoded_bytes());
    Some(Cache::locate(true).ok()?.root.join("runs").join(name))
}
