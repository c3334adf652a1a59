//! Tells whether a folder holds the headers of a pin.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::lock::Pin;
use crate::assets::decode_text;
use crate::digest;

/// The digests of `roots` and of each header in `include` that they name, under any condition.
pub fn reached<'a>(include: &Path, roots: impl Iterator<Item = &'a String>) -> BTreeMap<String, String> {
    let mut waiting: Vec<String> = roots.cloned().collect();
    let mut digests = BTreeMap::new();
    while let Some(header) = waiting.pop() {
        if digests.contains_key(&header) {
            continue;
        }
        let Some(text) = read(include, &header) else { continue };
        // Dots would give one file endless names.
        for name in
            text.lines().filter_map(included).filter(|name| !name.contains("./") && !name.starts_with('/'))
        {
            waiting.extend(header.rsplit_once('/').map(|(folder, _)| format!("{folder}/{name}")));
            waiting.push(name.to_owned());
        }
        digests.insert(header, digest::of_bytes(text));
    }
    digests
}

fn included(line: &str) -> Option<&str> {
    let operand = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?;
    operand.trim_start().strip_prefix(['"', '<'])?.split(['"', '>']).next()
}

/// What sets `include` apart from the headers of `pin`. Line ends and encodings do not count.
pub fn differences(include: &Path, pin: &Pin) -> Vec<String> {
    let difference = |(header, sha256): (&String, &String)| match read(include, header) {
        None => Some(format!("{header} is missing")),
        Some(text) => (digest::of_bytes(text) != *sha256).then(|| format!("{header} differs")),
    };
    pin.headers.iter().filter_map(difference).collect()
}

/// `folder` itself if it holds one of `headers`, or else the `include/` of the toolkit whose root it is.
pub fn include_folder<'a>(folder: &Path, mut headers: impl Iterator<Item = &'a String>) -> PathBuf {
    let below = folder.join("include");
    if below.is_dir() && !headers.any(|header| folder.join(header).is_file()) {
        below
    } else {
        folder.to_owned()
    }
}

fn read(include: &Path, header: &str) -> Option<String> {
    let path = include.join(header);
    path.is_file().then(|| fs::read(path).ok()).flatten().map(|bytes| decode_text(&bytes))
}
