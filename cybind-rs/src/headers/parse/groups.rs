//! The Doxygen group around a declaration. Vendors' manuals have a page for each group.

use rustc_hash::FxHashMap;

use super::files::{Files, Place};

/// Each offset at which the innermost open group changes, with that group.
type Changes = Vec<(usize, Option<String>)>;

#[derive(Default)]
pub struct Groups(FxHashMap<u32, Changes>);

impl Groups {
    pub fn at(&mut self, files: &Files, place: Place) -> Option<String> {
        let changes = self.0.entry(place.file).or_insert_with(|| changes(files.bytes(place.file)));
        let passed = changes.partition_point(|(offset, _)| *offset < place.offset as usize);
        changes[..passed].last()?.1.clone()
    }
}

fn changes(text: &[u8]) -> Changes {
    let (mut changes, mut open): (Changes, Vec<Option<String>>) = (Vec::new(), Vec::new());
    for brace in memchr::memchr2_iter(b'{', b'}', text) {
        if !matches!(text[..brace].last(), Some(b'@' | b'\\')) {
            continue;
        }
        if text[brace] == b'{' {
            let since = changes.last().map_or(0, |(offset, _)| *offset);
            // A group without a name only gathers members of the group around it.
            open.push(last_named(&text[since..brace]).or_else(|| open.last()?.clone()));
        } else {
            open.pop();
        }
        changes.push((brace, open.last().cloned().flatten()));
    }
    changes
}

fn last_named(text: &[u8]) -> Option<String> {
    let is_command = |start: &usize| text[..*start].ends_with(b"def") || text[..*start].ends_with(b"addto");
    let start = memchr::memmem::rfind_iter(text, "group ").find(is_command)?;
    let name = text[start + "group ".len()..].trim_ascii_start().iter();
    let name = name.take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_');
    Some(String::from_iter(name.map(|byte| char::from(*byte)))).filter(|name| !name.is_empty())
}
