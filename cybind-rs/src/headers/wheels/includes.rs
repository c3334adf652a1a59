//! Follows `#include` lines through folders, and tells whether headers are the pinned ones.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use super::pin::Header;
use crate::base::digest;
use crate::base::files::decode_source;

/// `roots`, and each header that they include under any `#if`. Each comes with the position of its folder in
/// `folders`.
pub fn reached<'a>(
    folders: &[PathBuf],
    roots: impl IntoIterator<Item = &'a String>,
) -> BTreeMap<String, usize> {
    named(folders, roots).into_iter().filter_map(|(header, position)| Some((header, position?))).collect()
}

/// As `reached`, but a header that no folder has is listed too, with `None`.
pub fn named<'a>(
    folders: &[PathBuf],
    roots: impl IntoIterator<Item = &'a String>,
) -> BTreeMap<String, Option<usize>> {
    let mut waiting: Vec<String> = roots.into_iter().cloned().collect();
    let mut found = BTreeMap::new();
    while let Some(header) = waiting.pop() {
        if found.contains_key(&header) {
            continue;
        }
        let (position, text) = read(folders, &header).unzip();
        waiting.extend(named_by(&header, &text.unwrap_or_default()));
        found.insert(header, position);
    }
    found
}

/// Each header that an `#include` in the `text` of `header` may mean, by its path from an include folder.
pub fn named_by(header: &str, text: &str) -> Vec<String> {
    let mut headers = Vec::new();
    let names = operands(text, "include")
        .filter_map(|it| it.strip_prefix(['"', '<'])?.split(['"', '>', '\n']).next());
    // Paths with `..` are skipped, because they would give one file endless names.
    for name in names.filter(|name| !name.contains("./") && !name.starts_with('/')) {
        headers.extend(header.rsplit_once('/').map(|(folder, _)| format!("{folder}/{name}")));
        headers.push(name.to_owned());
    }
    headers
}

/// For each line that starts with `#directive`, all the text that follows the directive.
pub fn operands<'t>(text: &'t str, directive: &'static str) -> impl Iterator<Item = &'t str> {
    memchr::memchr_iter(b'#', text.as_bytes()).filter_map(move |at| {
        let operand = text[at + 1..].trim_start_matches([' ', '\t']).strip_prefix(directive)?;
        let starts_line =
            text[..at].trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|it| it == '\n');
        starts_line.then(|| operand.trim_start())
    })
}

/// The digest that the lock holds for a header. Line ends and encodings do not change it.
pub fn sha256(folders: &[PathBuf], header: &str) -> Option<String> {
    read(folders, header).map(|(_, text)| digest::of_bytes(text))
}

/// A phrase for each of the `pinned` headers that is missing from `folders` or differs there.
pub fn differences<'a>(
    folders: &[PathBuf],
    pinned: impl IntoIterator<Item = (&'a String, &'a Header)>,
) -> Vec<String> {
    let difference = |(path, header): (&String, &Header)| match sha256(folders, path) {
        None => Some(format!("{path} is missing")),
        Some(found) => (found != header.sha256()).then(|| format!("{path} differs")),
    };
    pinned.into_iter().filter_map(difference).collect()
}

/// The first few of `differences`, for a message.
pub fn summary(differences: &[String]) -> String {
    let (shown, rest) = differences.split_at(differences.len().min(4));
    let more = if rest.is_empty() { String::new() } else { format!(", and {} more", rest.len()) };
    shown.join(", ") + &more
}

fn read(folders: &[PathBuf], header: &str) -> Option<(usize, String)> {
    let position = folders.iter().position(|folder| folder.join(header).is_file())?;
    Some((position, decode_source(&fs::read(folders[position].join(header)).ok()?)))
}
