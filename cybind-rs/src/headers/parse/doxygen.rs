//! Finds the Doxygen comment of a declaration, and turns it into Markdown.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::files::{Files, Place};
use super::tokens::{self, Lexed};

/// Comments by the file and line that they document, without their delimiters.
#[derive(Default)]
pub struct Docs(BTreeMap<(u32, u32), String>);

impl Docs {
    pub fn read(files: &Files) -> Self {
        let mut docs = Self::default();
        for file in files.ids() {
            docs.read_file(file, &tokens::lex(&tokens::splice_lines(files.text(file))));
        }
        docs
    }

    fn read_file(&mut self, file: u32, lexed: &Lexed<'_>) {
        let mut previous = None;
        for comment in &lexed.comments {
            let (text, is_trailing) = strip_delimiters(comment.text);
            let subject = comment.next_token.checked_sub(is_trailing.into());
            let Some(subject) = subject.filter(|_| !is_about_structure(&text)) else { continue };
            let continues = comment.text.starts_with("//") && previous == Some(subject);
            previous = comment.text.starts_with("//").then_some(subject);
            for line in lines_of(lexed, subject, is_trailing) {
                let doc = self.0.entry((file, line)).or_default();
                if !continues && !is_trailing {
                    doc.clear();
                }
                doc.push_str(&text);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn at(&self, place: Place) -> Option<String> {
        Some(markdown(self.0.get(&(place.file, place.line))?)).filter(|doc| !doc.is_empty())
    }
}

/// The lines on which the declaration at the token `subject` may start or have its name.
fn lines_of(lexed: &Lexed<'_>, subject: usize, is_trailing: bool) -> Vec<u32> {
    let mut lines = Vec::new();
    for token in lexed.tokens[subject..].iter().take(16) {
        if token.text == "#" && !lines.is_empty() {
            break;
        }
        lines.push(token.line);
        if is_trailing || matches!(token.text, "#" | "(" | "{" | "}" | ";" | ",") {
            break;
        }
    }
    lines.dedup();
    lines
}

/// The comment's lines, and whether it documents what comes before it.
pub(super) fn strip_delimiters(comment: &str) -> (String, bool) {
    let is_block = comment.starts_with("/*");
    let inner = comment[3..].trim_end_matches(if is_block { &['*', '/'][..] } else { &[] });
    let trailing = inner.strip_prefix('<');
    let mut text = String::new();
    for line in trailing.unwrap_or(inner).lines() {
        let margin = line.trim_start();
        let line = match margin.chars().next() {
            Some('*') if is_block => margin.trim_start_matches('*'),
            Some('/') if !is_block => margin.trim_start_matches('/'),
            _ => line,
        };
        text.extend([line.strip_prefix(' ').unwrap_or(line).trim_end(), "\n"]);
    }
    (text, trailing.is_some())
}

/// The name of the command that `text` starts with, and what follows it.
pub(super) fn command(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix(['\\', '@'])?;
    let end = rest.find(|character: char| !character.is_ascii_alphabetic()).unwrap_or(rest.len());
    Some(rest.split_at(end))
}

/// Whether the comment is about a file or a group, not about the next declaration.
fn is_about_structure(text: &str) -> bool {
    const COMMANDS: [&str; 8] =
        ["file", "defgroup", "addtogroup", "name", "page", "mainpage", "cond", "endcond"];
    let mut commands = text.lines().filter_map(|line| command(line.trim_start()));
    commands.any(|(name, rest)| COMMANDS.contains(&name) || name.is_empty() && rest.starts_with(['{', '}']))
}

/// No line of prose is indented and every fence has a language, so nothing becomes a doctest.
fn markdown(text: &str) -> String {
    let mut output = String::new();
    let (mut in_code, mut in_params) = (false, false);
    for line in text.lines() {
        let trimmed = line.trim_start();
        let (name, rest) = command(trimmed).unwrap_or_default();
        if matches!(name, "code" | "endcode" | "verbatim" | "endverbatim") || is_fence(trimmed) {
            in_code = !in_code;
            output.push_str(if in_code { "\n```text\n" } else { "```\n\n" });
            continue;
        }
        if in_code {
            output.extend([line, "\n"]);
            continue;
        }
        let rest = rest.trim_start_matches([' ', ':', '\t']);
        let prose = match (name, label(name)) {
            ("param" | "retval", _) => {
                let direction = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'));
                let rest = direction.map_or(rest, |(_, rest)| rest).trim_start();
                let (subject, rest) = rest.split_once([' ', '\t']).unwrap_or((rest, ""));
                let gap = if std::mem::replace(&mut in_params, true) { "" } else { "\n" };
                let _ = write!(output, "{gap}- `{}`: ", subject.replace('`', ""));
                rest.trim_start_matches([' ', '-', '\t'])
            }
            ("ingroup" | "fn" | "struct" | "enum" | "typedef" | "def" | "var" | "internal", _) => continue,
            (_, Some(label)) => {
                in_params = false;
                output.extend(["\n", label]);
                rest
            }
            _ => trimmed,
        };
        output.extend([inline(prose).as_str(), "\n"]);
    }
    if in_code {
        output.push_str("```");
    }
    let mut lines: Vec<&str> = output.trim().lines().map(str::trim_end).collect();
    lines.dedup_by(|line, before| line.is_empty() && before.is_empty());
    lines.join("\n")
}

fn is_fence(line: &str) -> bool {
    line.starts_with("```") || line.starts_with("~~~")
}

/// What a command that starts a paragraph turns into.
fn label(command: &str) -> Option<&'static str> {
    Some(match command {
        "brief" | "short" | "details" | "par" => "",
        "return" | "returns" | "result" => "Returns: ",
        "note" | "remark" | "remarks" => "Note: ",
        "warning" | "attention" => "Warning: ",
        "deprecated" => "Deprecated: ",
        "see" | "sa" => "See also: ",
        "since" => "Since: ",
        "pre" => "Precondition: ",
        "post" => "Postcondition: ",
        "li" | "arg" => "- ",
        _ => return None,
    })
}

/// Marks up code words, and escapes what rustdoc would read as HTML, a link or a block.
fn inline(prose: &str) -> String {
    let mut words = Vec::new();
    let (mut mark, mut in_span) = (None, false);
    let has_spans = prose.matches('`').count().is_multiple_of(2) && !prose.contains("``");
    for word in prose.split_whitespace() {
        match command(word) {
            Some(("p" | "c" | "a" | "ref", "")) if !in_span => mark = Some("`"),
            Some(("e" | "em", "")) if !in_span => mark = Some("*"),
            Some(("b", "")) if !in_span => mark = Some("**"),
            Some(("n", "")) => {}
            _ => {
                let mark = mark.take().or((word.starts_with("::") && !in_span).then_some("`"));
                let word = word.trim_start_matches("::");
                let core = word.trim_end_matches(['.', ',', ';', ':']);
                let punctuation = &word[core.len()..];
                let is_url = core.starts_with("http") && core.contains("://") && !core.contains(['<', '>']);
                words.push(match mark {
                    Some("`") if !core.is_empty() && !core.contains('`') => format!("`{core}`{punctuation}"),
                    None if is_url && !in_span => format!("<{core}>{punctuation}"),
                    Some(mark @ ("*" | "**")) => {
                        format!("{mark}{}{mark}{punctuation}", escape(core, has_spans, &mut in_span))
                    }
                    _ => escape(word, has_spans, &mut in_span),
                });
            }
        }
    }
    words.join(" ")
}

fn escape(word: &str, has_spans: bool, in_span: &mut bool) -> String {
    let mut escaped = String::with_capacity(word.len());
    for character in word.chars() {
        if character == '`' && has_spans {
            *in_span = !*in_span;
        } else if !*in_span && matches!(character, '<' | '>' | '[' | ']' | '\\' | '`' | '~' | '#') {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
