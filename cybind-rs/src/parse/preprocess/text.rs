//! The preprocessed text that libclang reads, checked for what would overflow libclang's stack.

use rustc_hash::FxHashMap;

use super::Fault;
use super::lexer::{Class, Place, Token};
use crate::model::MOST_NESTED_TYPES;
use crate::parse::limits;

#[derive(Default)]
pub struct Text {
    pub code: String,
    /// The offset at which each line of `code` starts, and where it came from.
    lines: Vec<(u32, Place)>,
}

impl Text {
    pub fn place(&self, offset: u32) -> Place {
        let after = self.lines.partition_point(|(start, _)| *start <= offset);
        self.lines.get(after.saturating_sub(1)).map_or(Place { file: 0, line: 1 }, |(_, place)| *place)
    }

    pub fn push(&mut self, token: &Token<'_>) {
        if self.lines.last().is_none_or(|(_, place)| *place != token.place) {
            self.code.push('\n');
            self.lines.push((self.code.len() as u32, token.place));
        }
        self.code.push_str(token.text);
        self.code.push(' ');
    }

    pub fn push_pragma(&mut self, pragma: &str) {
        self.code.extend(["\n#pragma ", pragma, "\n"]);
    }
}

/// Follows the shape of declarations, without understanding them.
#[derive(Default)]
pub struct DepthGuard<'a> {
    /// For each open bracket, the length of the phrase that it continues.
    open: Vec<usize>,
    phrase: usize,
    /// Whether the current declaration is `static` or `inline`, and whether its body has begun.
    is_local: bool,
    in_body: bool,
    previous: &'a str,
    /// For each name that may be a type, the longest chain of types that it is built on.
    chains: FxHashMap<&'a str, usize>,
    /// The same for the current declaration, and the names that it may define as types.
    chain: usize,
    is_typedef: bool,
    defined: Vec<&'a str>,
}

impl<'a> DepthGuard<'a> {
    pub fn check(&mut self, token: &Token<'a>) -> Result<(), Fault> {
        let previous = std::mem::replace(&mut self.previous, token.text);
        self.phrase += 1;
        match token.text.as_bytes() {
            b"#" | b"##" => return Err(Fault::syntax(token.place, "a `#` is outside any directive")),
            [bracket @ (b'(' | b'[' | b'{')] => {
                if *bracket == b'{' {
                    self.in_body |= self.is_local && previous == ")";
                    self.defined.push(previous);
                }
                self.open.push(self.phrase);
                if self.open.len() > limits::NESTING {
                    return Err(Fault::limit(token.place, "brackets nest", limits::NESTING, "deep"));
                }
            }
            b")" | b"]" => self.phrase = self.open.pop().unwrap_or(0) + 1,
            b"}" => {
                self.phrase = self.open.pop().unwrap_or(0);
                if self.in_body && self.open.is_empty() {
                    self.end_declaration(token.place)?;
                }
            }
            b";" if self.open.is_empty() => self.end_declaration(token.place)?,
            b";" | b"," => self.phrase = self.open.last().copied().unwrap_or(0),
            b"typedef" => self.is_typedef = true,
            b"static" | b"inline" | b"__inline" | b"__inline__" => self.is_local |= self.open.is_empty(),
            _ if token.class == Class::Word => match self.chains.get(token.text) {
                Some(chain) => self.chain = self.chain.max(*chain),
                None if self.is_typedef && self.open.is_empty() => self.defined.push(token.text),
                None => {}
            },
            _ => {}
        }
        // libclang skips the bodies of functions.
        if self.phrase > limits::PHRASE_TOKENS && !self.in_body {
            let what = "a declarator or expression has";
            return Err(Fault::limit(token.place, what, limits::PHRASE_TOKENS, "tokens"));
        }
        Ok(())
    }

    fn end_declaration(&mut self, place: Place) -> Result<(), Fault> {
        let chain = std::mem::take(&mut self.chain) + 1;
        if chain > MOST_NESTED_TYPES {
            return Err(Fault::limit(place, "types build on one another", MOST_NESTED_TYPES, "deep"));
        }
        for name in self.defined.drain(..) {
            if !matches!(name, ")" | "=" | "struct" | "union" | "enum") {
                self.chains.insert(name, chain);
            }
        }
        (self.phrase, self.is_local, self.in_body, self.is_typedef) = (0, false, false, false);
        Ok(())
    }
}
