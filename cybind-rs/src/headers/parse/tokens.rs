//! Splits C text into tokens and documentation comments.

use memchr::memmem;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Word,
    Number,
    Char,
    String,
    Punctuation,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    pub class: Class,
    pub line: u32,
}

#[derive(Default)]
pub struct Lexed<'a> {
    pub tokens: Vec<Token<'a>>,
    pub comments: Vec<Comment<'a>>,
}

/// A comment in one of Doxygen's forms.
pub struct Comment<'a> {
    pub text: &'a str,
    /// The index of the token after it.
    pub next_token: usize,
}

/// Joins lines that end in a backslash. Blank lines are added after them, so later lines keep their numbers.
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

pub fn lex(text: &str) -> Lexed<'_> {
    let bytes = text.as_bytes();
    let mut lexed = Lexed::default();
    let (mut at, mut line) = (0, 1);
    while at < bytes.len() {
        let start = at;
        match bytes[at] {
            b'\n' => (at, line) = (at + 1, line + 1),
            b' ' | b'\t' | 0x0B | 0x0C | 0 => at += 1,
            b'/' if matches!(bytes.get(at + 1), Some(b'/' | b'*')) => {
                if bytes[at + 1] == b'/' {
                    at += memchr::memchr(b'\n', &bytes[at..]).unwrap_or(bytes.len() - at);
                } else {
                    at = memmem::find(&bytes[at + 2..], b"*/").map_or(bytes.len(), |length| at + length + 4);
                    line += memchr::memchr_iter(b'\n', &bytes[start..at]).count() as u32;
                }
                if matches!(bytes[start + 1..at], [b'*', b'*' | b'!', _, _, ..] | [b'/', b'/' | b'!', ..]) {
                    lexed.comments.push(Comment { text: &text[start..at], next_token: lexed.tokens.len() });
                }
            }
            _ => {
                let (class, length) = scan(&bytes[at..]);
                at += length;
                lexed.tokens.push(Token { text: &text[start..at], class, line });
            }
        }
    }
    lexed
}

/// The class and length of the token that `bytes` starts with.
///
/// An expansion has no spaces between its parts. So `--1` and `0xE+1` are split into the tokens that make
/// them a constant.
fn scan(bytes: &[u8]) -> (Class, usize) {
    match bytes {
        [b'"' | b'\'', ..] => quoted(bytes, 0),
        [b'L' | b'u' | b'U', b'"' | b'\'', ..] => quoted(bytes, 1),
        [b'u', b'8', b'"', ..] => quoted(bytes, 2),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let exponent = if matches!(bytes, [b'0', b'x' | b'X', ..]) { b'p' } else { b'e' };
            let continues = |&end: &usize| match bytes[end] {
                b'+' | b'-' => bytes[end - 1].to_ascii_lowercase() == exponent,
                byte => byte == b'.' || is_word_byte(byte),
            };
            (Class::Number, 1 + (1..bytes.len()).take_while(continues).count())
        }
        [first, ..] if is_word_byte(*first) => (Class::Word, word_length(bytes)),
        [b'&', b'&', ..]
        | [b'|', b'|', ..]
        | [b'<', b'<', ..]
        | [b'>' | b'-', b'>', ..]
        | [b'=' | b'!' | b'<' | b'>', b'=', ..] => (Class::Punctuation, 2),
        _ => (Class::Punctuation, 1),
    }
}

pub fn word_length(bytes: &[u8]) -> usize {
    bytes.iter().position(|byte| !is_word_byte(*byte)).unwrap_or(bytes.len())
}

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
