//! Splits a header into tokens, directives and documentation comments.

use std::ops::Range;

use memchr::memmem::{self, Finder};

/// A line of a file. `file` indexes `Files`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Place {
    pub file: u32,
    pub line: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Word,
    Number,
    Char,
    String,
    Punctuation,
    /// Not in any file: marks where a macro's replacement ends.
    MacroEnd,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    pub class: Class,
    /// Whether white space comes before it.
    pub spaced: bool,
    /// The name of a macro met inside its own replacement, which is never expanded again.
    pub frozen: bool,
    pub place: Place,
}

#[derive(Default)]
pub struct Lexed<'a> {
    pub tokens: Vec<Token<'a>>,
    /// The tokens of each directive, `#` included.
    pub directives: Vec<Range<usize>>,
    pub comments: Vec<Comment<'a>>,
    /// The line of a comment that never ends.
    pub open_comment: Option<u32>,
}

/// A comment in one of Doxygen's forms.
pub struct Comment<'a> {
    pub text: &'a str,
    /// The index of the token after it.
    pub next_token: usize,
}

/// Joins lines that end in a backslash. Blank lines after each keep the later lines' numbers.
pub fn splice_lines(text: String) -> String {
    let mut splices = memmem::find_iter(text.as_bytes(), b"\\\n").peekable();
    if splices.peek().is_none() {
        return text;
    }
    let mut joined = String::with_capacity(text.len());
    let (mut copied, mut owed) = (0, 0);
    for splice in splices.chain([text.len()]) {
        let mut part = &text[copied.min(splice)..splice];
        if let Some((line, rest)) = part.split_once('\n') {
            joined.push_str(line);
            joined.extend(std::iter::repeat_n('\n', owed + 1));
            (part, owed) = (rest, 0);
        }
        joined.push_str(part);
        (copied, owed) = (splice + 2, owed + 1);
    }
    joined
}

pub fn lex(text: &str, file: u32) -> Lexed<'_> {
    let bytes = text.as_bytes();
    let comment_end = Finder::new(b"*/");
    let mut lexed = Lexed::default();
    let (mut at, mut line, mut spaced, mut line_start) = (0, 1, false, true);
    let mut directive = None;
    while at < bytes.len() {
        let start = at;
        match bytes[at] {
            b'\n' => {
                if let Some(first) = directive.take() {
                    lexed.directives.push(first..lexed.tokens.len());
                }
                (at, line, line_start) = (at + 1, line + 1, true);
            }
            b' ' | b'\t' | 0x0B | 0x0C | 0x1A | 0 => at += 1,
            b'/' if matches!(bytes.get(at + 1), Some(b'/' | b'*')) => {
                if bytes[at + 1] == b'/' {
                    at += memchr::memchr(b'\n', &bytes[at..]).unwrap_or(bytes.len() - at);
                } else if let Some(length) = comment_end.find(&bytes[at + 2..]) {
                    at += length + 4;
                    line += memchr::memchr_iter(b'\n', &bytes[start..at]).count() as u32;
                } else {
                    lexed.open_comment = Some(line);
                    break;
                }
                if matches!(bytes[start + 1..at], [b'*', b'*' | b'!', _, _, ..] | [b'/', b'/' | b'!', ..]) {
                    lexed.comments.push(Comment { text: &text[start..at], next_token: lexed.tokens.len() });
                }
            }
            first => {
                let (class, length) = scan(&bytes[at..]);
                at += length;
                if first == b'#' && line_start {
                    directive = Some(lexed.tokens.len());
                }
                let place = Place { file, line };
                lexed.tokens.push(Token { text: &text[start..at], class, spaced, frozen: false, place });
                (spaced, line_start) = (false, false);
                continue;
            }
        }
        spaced = true;
    }
    lexed.directives.extend(directive.map(|first| first..lexed.tokens.len()));
    lexed
}

/// The class and length of the token that `bytes` starts with.
pub fn scan(bytes: &[u8]) -> (Class, usize) {
    let punctuation = |length| (Class::Punctuation, length);
    match bytes {
        [b'"' | b'\'', ..] => quoted(bytes, 0),
        [b'L' | b'u' | b'U', b'"' | b'\'', ..] => quoted(bytes, 1),
        [b'u', b'8', b'"', ..] => quoted(bytes, 2),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let mut end = 1;
            while end < bytes.len()
                && (is_word_byte(bytes[end])
                    || bytes[end] == b'.'
                    || matches!(bytes[end - 1..=end], [b'e' | b'E' | b'p' | b'P', b'+' | b'-']))
            {
                end += 1;
            }
            (Class::Number, end)
        }
        [first, ..] if is_word_byte(*first) => {
            let mut end = 1;
            while end < bytes.len() && is_word_byte(bytes[end]) {
                end += 1;
            }
            (Class::Word, end)
        }
        [b'.', b'.', b'.', ..] | [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => punctuation(3),
        [first @ (b'#' | b'&' | b'|' | b'+' | b'-' | b'<' | b'>'), second, ..] if first == second => {
            punctuation(2)
        }
        [b'=' | b'!' | b'<' | b'>' | b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^', b'=', ..]
        | [b'-', b'>', ..] => punctuation(2),
        _ => punctuation(1),
    }
}

#[inline(always)]
fn is_word_byte(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 0x80..)
}

fn quoted(bytes: &[u8], prefix: usize) -> (Class, usize) {
    let quote = bytes[prefix];
    let mut at = prefix + 1;
    while at < bytes.len() && bytes[at] != b'\n' {
        if bytes[at] == quote {
            return (if quote == b'"' { Class::String } else { Class::Char }, at + 1);
        }
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    // An apostrophe in prose, as `#error` and `#if 0` allow.
    (Class::Punctuation, at.min(bytes.len()))
}
