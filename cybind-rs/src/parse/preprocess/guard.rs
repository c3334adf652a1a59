//! Refuses what would overflow libclang's stack, which no caller can recover from.

use rustc_hash::FxHashMap;

use super::Fault;
use super::lexer::{Class, Place, Token};
use crate::model::MOST_NESTED_TYPES;
use crate::parse::limits;

/// Follows the shape of declarations, without understanding them.
#[derive(Default)]
pub struct DepthGuard<'a> {
    open: Vec<Bracket>,
    /// Tokens in the current declarator or expression, and in those around it.
    phrase: usize,
    previous: &'a str,
    /// For each name that may be a type, the longest chain of types that it is built on.
    chains: FxHashMap<&'a str, usize>,
    current: Declaration<'a>,
}

struct Bracket {
    is_brace: bool,
    /// The length of the phrase that it continues.
    phrase: usize,
}

#[derive(Default)]
struct Declaration<'a> {
    is_typedef: bool,
    /// Whether it is `static` or `inline`.
    is_local: bool,
    /// Whether a function's body has begun, which libclang skips.
    in_body: bool,
    /// The longest chain that it builds on, and that of the last word, unless a `*` follows it.
    chain: usize,
    last_chain: usize,
    /// The names that it may define as types.
    defined: Vec<&'a str>,
}

impl<'a> DepthGuard<'a> {
    pub fn check(&mut self, token: &Token<'a>) -> Result<(), Fault> {
        self.follow_types(token);
        self.phrase += 1;
        match token.text.as_bytes() {
            b"#" | b"##" => return Err(Fault::syntax(token.place, "a `#` is outside any directive")),
            [bracket @ (b'(' | b'[' | b'{')] => {
                let is_brace = *bracket == b'{';
                self.current.in_body |= is_brace && self.current.is_local && self.previous == ")";
                self.open.push(Bracket { is_brace, phrase: self.phrase });
                if self.open.len() > limits::NESTING {
                    return Err(Fault::limit(token.place, "brackets nest", limits::NESTING, "deep"));
                }
            }
            b")" | b"]" | b"}" => {
                self.phrase = self.open.pop().map_or(0, |bracket| bracket.phrase + 1);
                if self.current.in_body && self.open.is_empty() {
                    self.end_declaration(token.place)?;
                }
            }
            b";" if self.open.is_empty() => self.end_declaration(token.place)?,
            b";" | b"," => {
                self.phrase = self.open.last_mut().map_or(0, |bracket| {
                    // Outside braces a comma may be an operator.
                    bracket.phrase += usize::from(!bracket.is_brace);
                    bracket.phrase
                });
            }
            b"static" | b"inline" | b"__inline" | b"__inline__" => {
                self.current.is_local |= self.open.is_empty()
            }
            _ => {}
        }
        self.previous = token.text;
        if self.phrase > limits::PHRASE_TOKENS && !self.current.in_body {
            let what = "a declarator or expression has";
            return Err(Fault::limit(token.place, what, limits::PHRASE_TOKENS, "tokens"));
        }
        Ok(())
    }

    fn follow_types(&mut self, token: &Token<'a>) {
        let current = &mut self.current;
        let in_typedef = current.is_typedef && !self.open.first().is_some_and(|bracket| bracket.is_brace);
        let last_chain = std::mem::take(&mut current.last_chain);
        if last_chain > current.chain && (in_typedef || token.text != "*") {
            current.chain = last_chain;
        }
        match token.text.as_bytes() {
            b"typedef" => current.is_typedef = true,
            b"{" if self.previous != ")" && self.previous != "=" => current.defined.push(self.previous),
            _ if token.class != Class::Word => {}
            b"struct" | b"union" | b"enum" => {}
            _ => match self.chains.get(token.text) {
                Some(chain) => current.last_chain = *chain,
                None if in_typedef => current.defined.push(token.text),
                None => {}
            },
        }
    }

    fn end_declaration(&mut self, place: Place) -> Result<(), Fault> {
        let Declaration { chain, defined, .. } = std::mem::take(&mut self.current);
        if chain >= MOST_NESTED_TYPES {
            return Err(Fault::limit(place, "types build on one another", MOST_NESTED_TYPES, "deep"));
        }
        self.chains.extend(defined.into_iter().map(|name| (name, chain + 1)));
        self.phrase = 0;
        Ok(())
    }
}
