//! What a run made from which inputs. The record lives in the cache, and losing it costs only time.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, path};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::parts::{GENERATOR, Part};
use crate::base::files::{Files, GENERATED, read_text};
use crate::base::{digest, parallel};
use crate::headers::wheels::Cache;

/// A record that no run has rewritten for this long is deleted, since its project is probably gone.
const LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// The entries, by the names of their parts. An empty record lets a run skip nothing.
#[derive(Default, Serialize, Deserialize)]
pub struct Record(BTreeMap<String, Entry>);

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    inputs: String,
    /// The digest of each file, by its path below `generated/`.
    files: BTreeMap<String, String>,
    /// What the rest of the run needs to know about the part, as JSON.
    result: String,
}

impl Record {
    /// The record of the last run in `project`. It is empty if there is none, or if it is damaged.
    pub fn load(project: &Path) -> Self {
        let read = || {
            let text = fs::read_to_string(location(project)?).ok()?;
            let (checksum, body) = text.split_once('\n')?;
            (checksum == digest::of_bytes(body)).then(|| serde_json::from_str(body).ok())?
        };
        read().unwrap_or_default()
    }

    /// The files and the result of `part`, if its inputs and the files in `project` are what they were.
    pub fn reuse<'r, T: Deserialize<'r>>(&'r self, project: &Path, part: &Part) -> Option<(Files, T)> {
        let entry = self.0.get(&part.name).filter(|entry| entry.inputs == part.inputs)?;
        let folder = project.join(GENERATED);
        let read = |(name, recorded): (&String, &String)| {
            let path = Some(folder.join(name)).filter(|path| path.is_file())?;
            let text = read_text(&path).ok().filter(|text| digest::of_bytes(text) == *recorded)?;
            Some((name.clone(), text))
        };
        let files: Files = parallel::map(&entry.files, read).into_iter().collect::<Option<_>>()?;
        Some((files, serde_json::from_str(&entry.result).ok()?))
    }

    pub fn add(&mut self, part: &Part, files: &Files, result: &impl Serialize) {
        let files =
            BTreeMap::from_iter(parallel::map(files, |(name, text)| (name.clone(), digest::of_bytes(text))));
        let result = serde_json::to_string(result).expect("the maps of a result have string keys");
        self.0.insert(part.name.clone(), Entry { inputs: part.inputs.clone(), files, result });
    }

    /// Takes over the entry of a part that was reused from `last`.
    pub fn keep(&mut self, part: &Part, last: &Self) {
        self.0.extend(last.0.get(&part.name).map(|entry| (part.name.clone(), entry.clone())));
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
        file.write_all(format!("{}\n{body}", digest::of_bytes(&body)).as_bytes())?;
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

/// `None` if there is no cache, or if a rebuilt generator could not be told from this one.
fn location(project: &Path) -> Option<PathBuf> {
    GENERATOR.as_ref()?;
    let name = digest::short(path::absolute(project).ok()?.as_os_str().as_encoded_bytes());
    Some(Cache::locate(true).ok()?.root.join("runs").join(name))
}
