//! Models on disk, as JSON lines: a head, then each library's name and its items, one a line.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::model::{Item, Library, Model};

const FORMAT: u32 = 1;
const LIBRARY_PREFIX: &str = "{\"library\":";

#[derive(Serialize, Deserialize)]
struct Head {
    format: u32,
    label: String,
    /// What the model was made from, so that a stale snapshot can be told.
    inputs: String,
    /// A CRC-32 of the label, the inputs and the other lines. It tells damage, not forgery.
    checksum: String,
}

#[derive(Serialize, Deserialize)]
struct LibraryHead {
    library: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    package_version: Option<String>,
}

pub fn encode(model: &Model, inputs: &str) -> String {
    let mut body = String::new();
    for Library { name, package_version, items, .. } in &model.libraries {
        body += &line(&LibraryHead { library: name.clone(), package_version: package_version.clone() });
        body.extend(items.iter().map(line));
    }
    let checksum = checksum(&model.label, inputs, &body);
    line(&Head { format: FORMAT, label: model.label.clone(), inputs: inputs.to_owned(), checksum }) + &body
}

fn line(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the model's maps have string keys") + "\n"
}

fn checksum(label: &str, inputs: &str, body: &str) -> String {
    let mut crc = flate2::Crc::new();
    for part in [label, "\n", inputs, "\n", body] {
        crc.update(part.as_bytes());
    }
    format!("{:08x}", crc.sum())
}

/// Decodes each distinct line once, so that releases share the items that did not change.
#[derive(Default)]
pub struct Reader {
    items: Mutex<FxHashMap<Box<str>, Arc<Item>>>,
}

impl Reader {
    /// The model, and the `inputs` that it was encoded with.
    pub fn decode(&self, text: &str) -> Result<(Model, String)> {
        if text.contains('\r') {
            return self.decode(&text.replace('\r', ""));
        }
        let (head, body) = text.trim_start_matches('\u{feff}').split_once('\n').unwrap_or((text, ""));
        let head = read_head(head)?;
        if head.checksum != checksum(&head.label, &head.inputs, body) {
            return Err(damaged("its checksum does not match, so it was edited, merged or cut off"));
        }
        let mut libraries: Vec<Library> = Vec::new();
        for (line, number) in body.lines().zip(2..) {
            let unreadable = |cause| damaged(&format!("line {number} cannot be read ({cause})"));
            if line.starts_with(LIBRARY_PREFIX) {
                let LibraryHead { library, package_version } =
                    serde_json::from_str(line).map_err(unreadable)?;
                libraries.push(Library {
                    name: library,
                    label: head.label.clone(),
                    package_version,
                    items: Vec::new(),
                });
            } else {
                let library = libraries.last_mut().ok_or_else(|| damaged("it names no library"))?;
                library.items.push(self.item(line).map_err(unreadable)?);
            }
        }
        for library in &libraries {
            library.validate().map_err(|flaw| damaged(&format!("in {}, {flaw}", library.name)))?;
        }
        Ok((Model { label: head.label, libraries }, head.inputs))
    }

    fn item(&self, line: &str) -> serde_json::Result<Arc<Item>> {
        let items = || self.items.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(item) = items().get(line) {
            return Ok(Arc::clone(item));
        }
        let item = Arc::new(serde_json::from_str(line)?);
        Ok(Arc::clone(items().entry(line.into()).or_insert(item)))
    }
}

/// The format comes first, so that a newer file is not called damaged.
fn read_head(line: &str) -> Result<Head> {
    let unreadable = |_| damaged("its first line cannot be read");
    let head: serde_json::Value = serde_json::from_str(line).map_err(unreadable)?;
    match head["format"].as_u64() {
        Some(format) if format > FORMAT.into() => Err(Error::new(format!(
            "the snapshot has format {format}, and this cybind reads format {FORMAT}"
        ))
        .help("update cybind")),
        Some(0) => Err(damaged("there is no format 0")),
        _ => serde_json::from_value(head).map_err(unreadable),
    }
}

fn damaged(how: &str) -> Error {
    Error::new(format!("the snapshot is damaged: {how}"))
        .help("restore it from git, or regenerate its release")
}

#[cfg(test)]
mod tests;
