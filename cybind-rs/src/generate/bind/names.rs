//! The Rust names of C things.

use std::collections::BTreeMap;
use std::ops::Bound::Included;

use crate::model::{Field, Record};
use crate::spec::LibrarySpec;

/// The wrapper's name for a C function: its words in snake case, without the library's prefix.
pub fn wrapper_name(spec: &LibrarySpec, function: &str) -> String {
    let starts_a_word = |rest: &&str| rest.starts_with(|first: char| first.is_ascii_alphabetic());
    let rests = spec.about.prefixes.iter().filter_map(|prefix| function.strip_prefix(prefix.as_str()));
    let rests = rests.map(|rest| rest.trim_start_matches('_')).filter(starts_a_word);
    snake_case(spec, rests.min_by_key(|rest| rest.len()).unwrap_or(function))
}

/// Splits at changes of case, before a dimension (`2D`) and around the spec's `words`.
/// Other digits stay with the word before them, and underscores stay as they are.
pub fn snake_case(spec: &LibrarySpec, name: &str) -> String {
    split_words(name, &spec.about.words)
}

fn split_words(name: &str, words: &BTreeMap<String, String>) -> String {
    let mut snake = String::with_capacity(name.len() + 4);
    let mut rest = name;
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix('_') {
            snake.push('_');
            rest = after;
            continue;
        }
        if !snake.is_empty() && !snake.ends_with('_') {
            snake.push('_');
        }
        let is_whole = |(spelling, _): &(&String, &String)| {
            rest.strip_prefix(spelling.as_str()).is_some_and(|after| !after.starts_with(char::is_lowercase))
        };
        // The spellings that `rest` starts with sort between its first letter and itself, with the longest last.
        let candidates = (Included(&rest[..rest.ceil_char_boundary(1)]), Included(rest));
        if let Some((spelling, word)) = words.range::<str, _>(candidates).rfind(is_whole) {
            snake.push_str(word);
            rest = &rest[spelling.len()..];
        } else {
            let (word, after) = rest.split_at(word_length(rest.as_bytes()));
            snake.push_str(&word.to_lowercase());
            rest = after;
        }
    }
    snake
}

fn word_length(text: &[u8]) -> usize {
    let at = |position: usize| text.get(position).copied().unwrap_or(0);
    let is_dimension = |position: usize| {
        matches!(at(position), b'1'..=b'3')
            && at(position + 1) == b'D'
            && !at(position + 2).is_ascii_lowercase()
    };
    if is_dimension(0) {
        return 2;
    }
    let ends_before = |position: usize| {
        let (before, here) = (at(position - 1), at(position));
        here == b'_'
            || before.is_ascii_lowercase() && (here.is_ascii_uppercase() || is_dimension(position))
            || here.is_ascii_uppercase() && at(position + 1).is_ascii_lowercase()
    };
    (1..text.len()).find(|&position| ends_before(position)).unwrap_or(text.len())
}

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "Self", "_", "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "crate",
    "do", "dyn", "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let",
    "loop", "macro", "match", "mod", "move", "mut", "override", "priv", "pub", "ref", "return", "self",
    "static", "struct", "super", "trait", "true", "try", "type", "typeof", "unsafe", "unsized", "use",
    "virtual", "where", "while", "yield",
];

/// What generated files mean by these names must not be shadowed by a header's items.
#[rustfmt::skip]
const IN_USE: &[&str] = &[
    "CStr", "CString", "Default", "Err", "Missing", "None", "Ok", "Option", "Result", "Some", "Vec", "bool",
    "c_char", "c_int", "c_long", "c_uint", "c_ulong", "c_void", "checked", "core", "f32", "f64", "i128",
    "i16", "i32", "i64", "i8", "isize", "names", "str", "support", "symbols", "sys", "u128", "u16", "u32",
    "u64", "u8", "unavailable", "usize",
];

/// Most names are longer than any in the two lists, and need no search.
const LONGEST_LISTED: usize = "unavailable".len();

/// A field's, parameter's or method's name: keywords end in `_`.
pub fn member(name: &str) -> String {
    escaped(name, is_listed(name, KEYWORDS))
}

/// The name of a field of `record`, which is called `parent`. An anonymous member goes by its type's name,
/// less that of its parent.
pub fn field(parent: &str, record: &Record, field: &Field) -> String {
    match &field.name {
        Some(name) if is_identifier(name) => name.clone(),
        Some(name) => unused_field(record, name),
        None => {
            let full = field.ty.to_string();
            let short = full.strip_prefix(&format!("{parent}_")).filter(|short| is_identifier(short));
            unused_field(record, short.unwrap_or(&full))
        }
    }
}

/// A name for a field, after `wanted`, that C does not use in `record`.
pub fn unused_field(record: &Record, wanted: &str) -> String {
    let mut name = member(wanted);
    while record.fields.iter().any(|field| field.name.as_ref() == Some(&name)) {
        name.push('_');
    }
    name
}

/// A type's, constant's or `sys` function's name.
pub fn item(name: &str) -> String {
    escaped(name, is_listed(name, KEYWORDS) || is_listed(name, IN_USE))
}

fn is_listed(name: &str, list: &[&str]) -> bool {
    name.len() <= LONGEST_LISTED && list.binary_search(&name).is_ok()
}

/// C compilers also allow `$` and letters beyond ASCII, and a spec's word may start with a digit.
fn escaped(name: &str, taken: bool) -> String {
    let mut rust = String::with_capacity(name.len() + 1);
    if !name.starts_with(|first: char| !first.is_ascii_digit()) {
        rust.push_str("n_");
    }
    let plain = name.as_bytes().iter().position(|byte| !is_plain(*byte as char)).unwrap_or(name.len());
    rust.push_str(&name[..plain]);
    for letter in name[plain..].chars() {
        if is_plain(letter) {
            rust.push(letter);
        } else {
            rust.push_str(&format!("_u{:x}_", u32::from(letter)));
        }
    }
    if taken {
        rust.push('_');
    }
    rust
}

fn is_plain(letter: char) -> bool {
    matches!(letter, 'a'..='z' | 'A'..='Z' | '0'..='9' | '_')
}

/// The module that a template becomes: `cufile/read.rs` is `read`.
pub fn template_module(template: &str) -> String {
    let file = template.rsplit('/').next().unwrap_or(template);
    member(&file.split('.').next().unwrap_or(file).replace('-', "_"))
}

/// Whether a name from a spec can stand in Rust code as it is.
pub fn is_identifier(name: &str) -> bool {
    member(name) == name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_follow_the_stated_rules() {
        let words = [("HtoD", "htod"), ("PCIe", "pcie"), ("P2P", "p2p"), ("NvLink", "nvlink")];
        let words = BTreeMap::from(words.map(|(spelling, word)| (spelling.to_owned(), word.to_owned())));
        for (c, rust) in [
            ("MemcpyHtoDAsync", "memcpy_htod_async"),
            ("Memcpy2D", "memcpy_2d"),
            ("Memcpy3DPeer", "memcpy_3d_peer"),
            ("MemsetD2D8Async", "memset_d2d8_async"),
            ("MemsetD32", "memset_d32"),
            ("StreamWaitValue32", "stream_wait_value32"),
            ("ExportPCIeTopology", "export_pcie_topology"),
            ("DeviceGetPCIBusId", "device_get_pci_bus_id"),
            ("DeviceGetP2PAttribute", "device_get_p2p_attribute"),
            ("DeviceGetNvLinkState", "device_get_nvlink_state"),
            ("GetStatsL1", "get_stats_l1"),
            ("CtxCreate_v3", "ctx_create_v3"),
            ("gzgetc_", "gzgetc_"),
        ] {
            assert_eq!(split_words(c, &words), rust);
        }
    }

    #[test]
    fn taken_names_end_in_an_underscore() {
        assert!(KEYWORDS.is_sorted() && IN_USE.is_sorted());
        assert!(KEYWORDS.iter().chain(IN_USE).all(|name| name.len() <= LONGEST_LISTED));
        assert_eq!(
            [member("type"), member("u32"), item("u32"), item("a$b")],
            ["type_", "u32", "u32_", "a_u24_b"]
        );
    }
}
