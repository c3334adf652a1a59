//! Reads format 1, which had one file a release: a head, then each library's name and all its items.

use serde::Deserialize;

use super::{check_sum, damaged, read_head, read_line, validated};
use crate::base::error::Result;
use crate::model::Library;

const LIBRARY_PREFIX: &str = "{\"library\":";

#[derive(Deserialize)]
struct Head {
    label: String,
    inputs: String,
    checksum: String,
}

#[derive(Deserialize)]
struct LibraryHead {
    library: String,
    package_version: Option<String>,
}

/// The release's libraries, if they were made from `inputs`.
pub fn decode(text: &str, inputs: &str) -> Result<Vec<Library>> {
    let (head, body): (Head, _) = read_head(text, 1)?;
    check_sum(&head.checksum, &[&head.label, &head.inputs, body])?;
    let mut libraries: Vec<Library> = Vec::new();
    if head.inputs != inputs {
        return Ok(libraries);
    }
    for (line, number) in body.lines().zip(2..) {
        if line.starts_with(LIBRARY_PREFIX) {
            let LibraryHead { library: name, package_version } = read_line(line, number)?;
            libraries.push(Library {
                name,
                label: head.label.clone(),
                package_version,
                ..Library::default()
            });
        } else {
            let library = libraries.last_mut().ok_or_else(|| damaged("it names no library"))?;
            library.items.push(read_line(line, number)?);
        }
    }
    libraries.into_iter().map(validated).collect()
}
