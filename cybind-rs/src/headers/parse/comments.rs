//! Finds the Doxygen comments of functions, parameters and fields by name, without libclang.

use rustc_hash::FxHashMap;

use super::doxygen::{command, strip_delimiters};
use super::tokens::{self, Class, Token};

/// A declaration's name is among its first tokens, so a comment need not be followed further.
const MOST_TOKENS: usize = 48;

/// Text from headers. It may be read, but must never be written to any output.
#[derive(Default)]
pub struct Comments {
    pub functions: FxHashMap<String, FunctionComment>,
    /// The text of each field that has one, by the struct's tag and by its typedef.
    pub fields: FxHashMap<String, FxHashMap<String, String>>,
}

#[derive(Default)]
pub struct FunctionComment {
    /// What it says outside the paragraphs of parameters, results and references.
    pub body: String,
    /// Each parameter's paragraph, which starts with its `[in,out]` if it has one.
    pub params: FxHashMap<String, String>,
}

impl Comments {
    /// Adds the comments of one header. `is_function` tells the names of functions from those of attributes.
    pub fn read(&mut self, header: String, is_function: impl Fn(&str) -> bool) {
        let header = tokens::splice_lines(header);
        let lexed = tokens::lex(&header);
        let (tokens, enclosing) = (&lexed.tokens, enclosing_braces(&lexed.tokens));
        let mut functions: FxHashMap<usize, String> = FxHashMap::default();
        for comment in &lexed.comments {
            let (text, is_trailing) = strip_delimiters(comment.text);
            let next = comment.next_token;
            let is_call = |at: &usize| tokens.get(at + 1).is_some_and(|token| token.text == "(");
            let function = (next..tokens.len().min(next + MOST_TOKENS))
                .take_while(|at| !matches!(tokens[*at].text, ";" | "{" | "}"))
                .find(|at| is_call(at) && is_function(tokens[*at].text));
            if let Some(function) = function.filter(|_| !is_trailing) {
                let whole = functions.entry(function).or_default();
                // Each `///` line is a comment of its own, while a block stands alone.
                if !comment.text.starts_with("//") {
                    whole.clear();
                }
                whole.push_str(&text);
            } else if let Some(Some((open, close))) = enclosing.get(next)
                && let Some(field) = field_name(tokens, next, is_trailing)
            {
                let names = [open.checked_sub(1), Some(close + 1)].into_iter().flatten();
                for name in names.filter_map(|at| tokens.get(at)).filter(|name| name.class == Class::Word) {
                    let fields = self.fields.entry(name.text.to_owned()).or_default();
                    fields.entry(field.to_owned()).or_default().push_str(&text);
                }
            }
        }
        let mut functions = Vec::from_iter(functions);
        functions.sort();
        for (at, text) in functions {
            self.functions.entry(tokens[at].text.to_owned()).or_insert_with(|| split(&text));
        }
    }
}

/// For each token, the positions of the nearest braces around it. A closing brace is inside its own.
fn enclosing_braces(tokens: &[Token<'_>]) -> Vec<Option<(usize, usize)>> {
    let mut open: Vec<usize> = Vec::new();
    let mut closing: FxHashMap<usize, usize> = FxHashMap::default();
    let mut openers = Vec::with_capacity(tokens.len());
    for (at, token) in tokens.iter().enumerate() {
        openers.push(open.last().copied());
        match token.text {
            "{" => open.push(at),
            "}" => closing.extend(open.pop().map(|opener| (opener, at))),
            _ => {}
        }
    }
    openers.into_iter().map(|opener| Some((opener?, *closing.get(&opener?)?))).collect()
}

/// The field that a comment before the token `next` documents.
fn field_name<'a>(tokens: &[Token<'a>], next: usize, is_trailing: bool) -> Option<&'a str> {
    let ends_member = |token: &Token<'_>| matches!(token.text, ";" | "{" | "}");
    let member = if is_trailing {
        let (_, before) = tokens[..next].split_last().filter(|(last, _)| last.text == ";")?;
        let length = before.iter().rev().take(MOST_TOKENS).take_while(|token| !ends_member(token)).count();
        &before[before.len() - length..]
    } else {
        let length = tokens[next..].iter().take(MOST_TOKENS).position(ends_member)?;
        Some(&tokens[next..next + length]).filter(|_| tokens[next + length].text == ";")?
    };
    let declarator = member.iter().take_while(|token| !matches!(token.text, "[" | ":"));
    declarator.filter(|token| token.class == Class::Word).last().map(|token| token.text)
}

fn split(text: &str) -> FunctionComment {
    enum Paragraph<'t> {
        Body,
        Param(&'t str),
        Other,
    }
    let mut comment = FunctionComment::default();
    let mut paragraph = Paragraph::Body;
    for line in text.lines().map(str::trim) {
        let mut prose = line.to_owned();
        match command(line) {
            Some(("param", rest)) => {
                let rest = rest.trim_start();
                let end = rest.find(']').filter(|_| rest.starts_with('[')).map_or(0, |at| at + 1);
                let (direction, rest) = (&rest[..end], rest[end..].trim_start());
                let (name, rest) = rest.split_at(tokens::word_length(rest.as_bytes()));
                prose = format!("{direction} {}", rest.trim_start_matches([' ', '\t', '-', ':']));
                paragraph = Paragraph::Param(name);
            }
            Some(("return" | "returns" | "retval" | "see" | "sa", _)) => paragraph = Paragraph::Other,
            Some(("brief" | "details" | "note" | "warning", _)) => paragraph = Paragraph::Body,
            None if line.is_empty() && matches!(paragraph, Paragraph::Param(_)) => {
                paragraph = Paragraph::Body
            }
            _ => {}
        }
        let whole = match paragraph {
            Paragraph::Body => &mut comment.body,
            Paragraph::Param(name) => comment.params.entry(name.to_owned()).or_default(),
            Paragraph::Other => continue,
        };
        whole.extend([prose.trim(), if line.is_empty() { ". " } else { " " }]);
    }
    comment
}
