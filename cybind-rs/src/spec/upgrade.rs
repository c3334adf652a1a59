//! Upgrades a spec that an earlier cybind saved.
//!
//! The upgrade edits the file's bytes in place, so comments, layout, line ends and encoding all stay. Keys that
//! format 2 lacks become comments, which also keeps each line's number for error messages.

use std::ops::Range;

use itertools::Itertools;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::load::PROJECT_FILE;
use crate::base::files::decode_source;

const UTF_8_BOM: &[u8] = b"\xEF\xBB\xBF";

type Entry<'t> = (&'t Spanned<DeString<'t>>, &'t Spanned<DeValue<'t>>);

pub struct Upgrade {
    pub bytes: Vec<u8>,
    /// One sentence for each change.
    pub changes: Vec<String>,
    pub had_format_1: bool,
}

/// Returns `None` if the spec `file` needs no change. The same goes for a damaged spec, which the reader reports.
pub fn upgrade(file: &str, mut bytes: Vec<u8>) -> Option<Upgrade> {
    let text = decode_source(&bytes);
    if text.lines().any(|line| line == "format = 2") && !text.contains("still_exported") {
        return None;
    }
    // TOML cannot be parsed in place from UTF-16, or from lines that end in a lone CR.
    if bytes.contains(&0) || !bytes.contains(&b'\n') {
        bytes = text.into_bytes();
    }
    let text = as_ascii(&bytes);
    let root = DeTable::parse(&text).ok()?.into_inner();
    let format = root.get("format")?.span();
    let (retired, changes) = match (&text[format.clone()], file) {
        ("1", PROJECT_FILE) => in_project(&root),
        ("1" | "2", _) => in_library(&root),
        _ => return None,
    };
    let mut spans = Vec::from_iter(retired.into_iter().flat_map(|entry| spans(&text, entry)));
    spans.sort_by_key(|span| span.start);
    bytes[format.start] = b'2';
    for span in spans.into_iter().rev() {
        retire(&mut bytes, span);
    }
    (!changes.is_empty()).then_some(Upgrade { bytes, changes, had_format_1: &text[format] == "1" })
}

/// The entries of `project.toml` that format 2 lacks, and what to tell the user.
fn in_project<'t>(root: &'t DeTable<'t>) -> (Vec<Entry<'t>>, Vec<String>) {
    let corrections = root.get_key_value("corrections");
    let order = table(root, "search").and_then(|search| search.get_key_value("environment_first"));
    let changes = [
        (true, "`format` is 2"),
        (
            corrections.is_some(),
            "`corrections` is gone. Name those breaks in your changelog, and pass it to `api-diff --changelog`",
        ),
        (order.is_some(), "`search.environment_first` is gone"),
        (
            order.and_then(|(_, value)| value.get_ref().as_bool()) != Some(true),
            "the bindings now look in Python and conda environments before the system's folders. To look in the \
             system's first, set `loading.system_first = true` in a library's spec",
        ),
        (
            !root.contains_key("standard_headers"),
            "`standard_headers` is \"built-in\", as before, but an `#if` on a macro that those headers lack is now an \
             error. Set it to \"system\" to get the values that your C compiler gives",
        ),
    ];
    let changes = changes.into_iter().filter(|(applies, _)| *applies).map(|(_, change)| change.to_owned());
    (corrections.into_iter().chain(order).collect(), changes.collect())
}

/// The same for a library's spec.
fn in_library<'t>(root: &'t DeTable<'t>) -> (Vec<Entry<'t>>, Vec<String>) {
    let functions = table(root, "function").into_iter().flatten();
    let retired = functions.flat_map(|(name, entries)| {
        let entries = entries.get_ref().as_array().map_or(std::slice::from_ref(entries), |array| array);
        let changes = [
            (
                "legacy",
                format!("`legacy` is gone from `{name}`, whose new wrapper takes the deprecated one's name"),
            ),
            (
                "still_exported",
                format!("`still_exported` is gone from `{name}`. `regenerate --exports` finds that out"),
            ),
        ];
        entries.iter().cartesian_product(changes).filter_map(|(entry, (key, change))| {
            Some((entry.get_ref().as_table()?.get_key_value(key)?, change))
        })
    });
    retired.unzip()
}

fn table<'t>(parent: &'t DeTable<'t>, key: &str) -> Option<&'t DeTable<'t>> {
    parent.get(key)?.get_ref().as_table()
}

/// A text with one ASCII character for each byte, so that the parser's spans are offsets in the file.
fn as_ascii(bytes: &[u8]) -> String {
    let rest = bytes.strip_prefix(UTF_8_BOM).unwrap_or(bytes);
    let letters = rest.iter().map(|byte| if byte.is_ascii() { char::from(*byte) } else { '?' });
    " ".repeat(bytes.len() - rest.len()) + &String::from_iter(letters)
}

/// Each table header and each `key = value` that is a part of an entry.
fn spans(text: &str, (key, value): Entry<'_>) -> Vec<Range<usize>> {
    let written = &text[value.span()];
    match value.get_ref() {
        DeValue::Table(table) if !written.starts_with('{') => {
            let header = written.starts_with('[').then(|| value.span());
            table.iter().flat_map(|entry| spans(text, entry)).chain(header).collect()
        }
        DeValue::Array(tables) if written.starts_with("[[") => {
            tables.iter().flat_map(|table| spans(text, (key, table))).collect()
        }
        _ => {
            // `key` is only the last part of a dotted key.
            let before = text[..key.span().start].rfind(['\n', '{', ',']).map_or(0, |at| at + 1);
            let start = text.len() - text[before..].trim_start().len();
            std::iter::once(start..value.span().end).collect()
        }
    }
}

/// Turns the lines of `span` into comments. In an inline table, where they cannot be, deletes them.
fn retire(bytes: &mut Vec<u8>, span: Range<usize>) {
    let (before, after) = (bytes[..span.start].trim_ascii_end(), bytes[span.end..].trim_ascii_start());
    let is_inline = matches!(after.first(), Some(b',' | b'}'));
    let (start, end) = match (before.last(), after.first()) {
        (_, Some(b',')) => (span.start, bytes.len() - after[1..].trim_ascii_start().len()),
        (Some(b','), Some(b'}')) => (before.len() - 1, span.end),
        _ => (span.start, span.end),
    };
    let lines = bytes[span].split_inclusive(|byte| *byte == b'\n').filter(|_| !is_inline);
    let comments = Vec::from_iter(lines.flat_map(|line| b"# ".iter().chain(line)).copied());
    bytes.splice(start..end, comments);
}
