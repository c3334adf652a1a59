//! The records that generated bindings leave in a binary. `docs/records.md` has the format.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::release::Release;

const FORMAT: &str = "1";

/// What a record says of one call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Recorded {
    /// `None` for a call that is made only where it is available.
    pub revision: Option<Release>,
    /// The first release on which it works. `None` for the library's oldest.
    pub floor: Option<Release>,
    /// The newest release that the bindings knew.
    pub newest: Option<Release>,
    /// Whether the bindings check every call against the call table, and not only guarded and portable calls.
    pub has_table: bool,
    pub is_guarded: bool,
    pub is_portable: bool,
}

pub struct Record<'t> {
    pub krate: &'t str,
    pub library: &'t str,
    pub symbol: &'t str,
    pub function: &'t str,
    pub is_optional: bool,
    pub call: Recorded,
}

struct Words<'t> {
    kind: &'t str,
    fields: Vec<(&'t str, &'t str)>,
}

impl<'t> Words<'t> {
    fn of(text: &'t str) -> Option<Self> {
        let mut words = text.strip_prefix(FORMAT)?.strip_prefix(' ')?.split(' ');
        Some(Self { kind: words.next()?, fields: words.filter_map(|word| word.split_once('=')).collect() })
    }

    fn get(&self, key: &str) -> Option<&'t str> {
        self.fields.iter().find(|(name, _)| *name == key).map(|(_, value)| *value)
    }

    fn release(&self, key: &str) -> Option<Release> {
        self.get(key)?.parse().ok()
    }

    fn has_flag(&self, flag: &str) -> bool {
        self.get("flags").is_some_and(|flags| flags.split(',').any(|known| known == flag))
    }

    fn source(&self) -> Option<(&'t str, &'t str)> {
        self.get("crate").zip(self.get("library"))
    }
}

/// The calls among `texts`. Kinds and keys that it does not know are skipped, as is what does not parse.
pub fn calls(texts: &BTreeSet<String>) -> Vec<Record<'_>> {
    let all = Vec::from_iter(texts.iter().filter_map(|text| Words::of(text)));
    let pins = all.iter().filter(|words| words.kind == "pin");
    let pins = BTreeMap::from_iter(pins.map(|pin| (pin.source(), pin)));
    let calls = all.iter().filter(|words| words.kind == "call").filter_map(|words| {
        let (krate, library) = words.source()?;
        let (function, is_portable) = (words.get("function")?, words.has_flag("portable"));
        let (symbol, is_optional) = (words.get("symbol").unwrap_or(function), words.has_flag("optional"));
        if !is_name(function) || !is_name(symbol) {
            return None;
        }
        let pin = pins.get(&words.source());
        let call = Recorded {
            revision: if is_optional { None } else { Some(words.release("revision")?) },
            floor: words.release(if is_portable { "oldest" } else { "since" }),
            newest: pin.and_then(|pin| pin.release("newest")),
            has_table: pin.is_some_and(|pin| pin.has_flag("table")),
            is_guarded: words.has_flag("guarded"),
            is_portable: is_portable || is_optional,
        };
        Some(Record { krate, library, symbol, function, is_optional, call })
    });
    calls.collect()
}

/// As in C, or in an `asm` label.
fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_alphanumeric() || "_$.@\u{fffd}".contains(letter))
}

/// The number of a format that this reader does not know, if a record has one.
pub fn later_format(texts: &BTreeSet<String>) -> Option<u32> {
    let formats = texts.iter().filter_map(|text| text.split(' ').next()).filter(|format| *format != FORMAT);
    formats.filter_map(|format| format.parse().ok()).max()
}
