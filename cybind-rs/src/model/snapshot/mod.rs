//! One library's models on disk, as JSON lines: a head, then each version and the items that it brings.
//!
//! Items are numbered from 0 in the order of the file, and a version lists its own by number. So an
//! item is stored once, and a new version only adds lines.

pub mod format_1;
mod numbering;

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::numbering::Numbering;
pub use self::numbering::share_items;
use crate::base::error::{Error, Result};
use crate::model::release::Release;
use crate::model::{Item, Library};

const FORMAT: u32 = 2;
const VERSION_PREFIX: &str = "{\"version\":";

#[derive(Serialize, Deserialize)]
struct Head {
    format: u32,
    library: String,
    /// A CRC-32 of the library's name and the other lines. It detects damage, but not forgery.
    checksum: String,
}

#[derive(Serialize, Deserialize)]
struct VersionHead {
    /// A release, or the whole number of a patch that has no module.
    version: Release,
    label: String,
    /// The fingerprint of what the model was made from, which shows when it is stale.
    inputs: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    package_version: Option<String>,
    /// The numbers of its items, in header order: `0-17 130 19-120`.
    items: String,
}

/// One version of a library, to be stored.
pub struct Entry<'a> {
    pub version: Release,
    pub inputs: String,
    pub model: &'a Library,
}

pub fn encode(library: &str, entries: &[Entry<'_>]) -> String {
    let (mut numbering, mut body) = (Numbering::default(), String::new());
    for Entry { version, inputs, model } in entries {
        let known = numbering.items().len();
        let numbers = Vec::from_iter(model.items.iter().map(|item| numbering.number(item)));
        let runs = numbers.chunk_by(|number, next| number + 1 == *next).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        body += &line(&VersionHead {
            version: *version,
            label: model.label.clone(),
            inputs: inputs.clone(),
            package_version: model.package_version.clone(),
            items: Vec::from_iter(runs).join(" "),
        });
        body.extend(numbering.items()[known..].iter().map(line));
    }
    line(&Head { format: FORMAT, library: library.to_owned(), checksum: checksum(&[library, &body]) }) + &body
}

fn line(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the model's maps have string keys") + "\n"
}

fn checksum(parts: &[&str]) -> String {
    let mut crc = flate2::Crc::new();
    crc.update(parts.join("\n").as_bytes());
    format!("{:08x}", crc.sum())
}

/// A library's file, read.
pub struct Snapshot {
    library: String,
    versions: Vec<VersionHead>,
    items: Vec<Arc<Item>>,
}

impl Snapshot {
    pub fn decode(text: &str) -> Result<Self> {
        let (Head { library, checksum: stated, .. }, body) = read_head(text, FORMAT)?;
        check_sum(&stated, &[&library, body])?;
        let (mut versions, mut items) = (Vec::new(), Vec::new());
        for (line, number) in body.lines().zip(2..) {
            if line.starts_with(VERSION_PREFIX) {
                versions.push(read_line(line, number)?);
            } else {
                items.push(read_line(line, number)?);
            }
        }
        Ok(Self { library, versions, items })
    }

    /// The model of `version`, if it has one that was made from `inputs`.
    pub fn model(&self, version: Release, inputs: &str) -> Result<Option<Library>> {
        self.unvalidated_model(version, inputs)?.map(validated).transpose()
    }

    /// Whether the file has these `entries`, in their order, and nothing else.
    pub fn holds_only(&self, entries: &[Entry<'_>]) -> bool {
        let is_stored = |Entry { version, inputs, model }: &Entry<'_>| {
            self.unvalidated_model(*version, inputs).ok().flatten().is_some_and(|stored| {
                (&stored.label, &stored.package_version, &stored.items)
                    == (&model.label, &model.package_version, &model.items)
            })
        };
        self.versions.iter().map(|head| head.version).eq(entries.iter().map(|entry| entry.version))
            && entries.iter().all(is_stored)
    }

    /// As `model`, for a file that is known to be as `encode` made it.
    pub fn unvalidated_model(&self, version: Release, inputs: &str) -> Result<Option<Library>> {
        let Some(head) = self.versions.iter().find(|head| head.version == version && head.inputs == inputs)
        else {
            return Ok(None);
        };
        let mut items = Vec::new();
        for run in head.items.split_whitespace() {
            let listed = numbers(run).and_then(|numbers| self.items.get(numbers));
            items.extend_from_slice(listed.ok_or_else(|| damaged(&format!("it has no items {run}")))?);
        }
        let (label, package_version) = (head.label.clone(), head.package_version.clone());
        Ok(Some(Library { name: self.library.clone(), label, package_version, items, ..Library::default() }))
    }
}

fn numbers(run: &str) -> Option<RangeInclusive<usize>> {
    let (first, last) = run.split_once('-').unwrap_or((run, run));
    Some(first.parse().ok()?..=last.parse().ok()?)
}

/// Gives the first line and the rest. The format comes first, so that a newer file is not called damaged.
fn read_head<T: DeserializeOwned>(text: &str, expected: u32) -> Result<(T, &str)> {
    let (line, body) = text.split_once('\n').unwrap_or((text, ""));
    let head: serde_json::Value = read_line(line, 1)?;
    match head["format"].as_u64() {
        Some(format) if format > FORMAT.into() => Err(Error::new(format!(
            "the snapshot has format {format}, and this cybind reads formats 1 to {FORMAT}"
        ))
        .help("update cybind")),
        Some(format) if format != u64::from(expected) => {
            Err(damaged(&format!("it should have format {expected}")))
        }
        _ => Ok((read_line(line, 1)?, body)),
    }
}

fn read_line<T: DeserializeOwned>(line: &str, number: usize) -> Result<T> {
    serde_json::from_str(line).map_err(|cause| damaged(&format!("line {number} cannot be read ({cause})")))
}

fn check_sum(stated: &str, parts: &[&str]) -> Result<()> {
    if stated == checksum(parts) {
        return Ok(());
    }
    Err(damaged("its checksum does not match, so it was edited, merged or cut off"))
}

fn validated(library: Library) -> Result<Library> {
    library.validate().map_err(|flaw| damaged(&format!("in {} {}, {flaw}", library.name, library.label)))?;
    Ok(library)
}

fn damaged(how: &str) -> Error {
    Error::new(format!("the snapshot is damaged: {how}")).help("restore it from git, or regenerate")
}

#[cfg(test)]
mod tests;
