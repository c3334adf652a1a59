//! Has libclang expand macros as a program that comes after the headers would.
//!
//! libclang has no function that returns an expansion. It does return the file name that `#line` sets, and
//! that name can be a quoted expansion. A directive also ends with its line, so a macro with an open bracket
//! cannot swallow the next one.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::clang::{Diagnostic, Unit};
use super::files::Place;

/// What each name that is a macro expands to. `None` if its expansion is an error, or varies.
pub type Expansions = FxHashMap<String, Option<String>>;

/// Shows that an unmatched `)` has not cut the expansion short.
const END: &str = "__cybind_end";
const UNDEFINED: &str = "undefined";

/// The compiler's macros whose value depends on where or when they are used, and what they become.
const VARYING: &str = "BASE_FILE COUNTER DATE FILE FILE_NAME INCLUDE_LEVEL LINE TIME TIMESTAMP";
const VARIES: &str = "__cybind_varies";

const QUOTING: &str = "\
#define __cybind_quote(...) #__VA_ARGS__
#define __cybind_expand(...) __cybind_quote(__VA_ARGS__)
";

/// The lines of the main file that ask for the expansions.
pub struct Probes<'a> {
    names: &'a [&'a str],
    /// The offset at which the first probe starts, followed by the offset at which each probe ends.
    bounds: Vec<u32>,
}

impl<'a> Probes<'a> {
    pub fn append(text: &mut String, names: &'a [&'a str]) -> Self {
        let redefine = |name| format!("#undef __{name}__\n#define __{name}__ {VARIES}\n");
        text.extend(VARYING.split(' ').map(redefine));
        text.push_str(QUOTING);
        let mut bounds = vec![text.len() as u32];
        for name in names {
            let _ = writeln!(
                text,
                "#line 1 \"{UNDEFINED}\"\n#ifdef {name}\n#line 1 __cybind_expand({name} {END})\n#endif"
            );
            bounds.push(text.len() as u32 - 1);
        }
        // Errors at the end of the file are about the headers.
        text.push_str("/* end */\n");
        Self { names, bounds }
    }

    pub fn contain(&self, place: Place) -> bool {
        place.file == 0 && (self.bounds[0]..self.bounds[self.names.len()]).contains(&place.offset)
    }

    /// `diagnostics` are those that lie inside the probes.
    pub fn answers(&self, unit: &Unit, diagnostics: &[Diagnostic]) -> Expansions {
        let ends = &self.bounds[1..];
        let mut expansions = Expansions::default();
        for (name, file_name) in self.names.iter().zip(unit.presumed_file_names(ends)) {
            if file_name != UNDEFINED.as_bytes() {
                let text =
                    file_name.strip_suffix(END.as_bytes()).map(|text| escape_invalid(text.trim_ascii()));
                expansions.insert((*name).to_owned(), text.filter(|text| !text.contains(VARIES)));
            }
        }
        for error in diagnostics.iter().filter(|diagnostic| diagnostic.is_error) {
            let name = self.names[ends.partition_point(|end| *end <= error.location.offset)];
            expansions.insert(name.to_owned(), None);
        }
        expansions
    }
}

/// A string in a Latin-1 header keeps its bytes, as it does for a compiler.
fn escape_invalid(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("\\{byte:03o}")));
    }
    text
}
