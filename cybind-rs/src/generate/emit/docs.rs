//! Doc comments.

use itertools::Itertools;
use proc_macro2::TokenStream;
use quote::quote;

use super::format::DOC_LINE_BREAK;

const WIDTH: usize = 100;

/// Builds a doc comment paragraph by paragraph.
#[derive(Default)]
pub struct Doc {
    lines: Vec<String>,
}

impl Doc {
    fn start_paragraph(&mut self) {
        if !self.lines.is_empty() {
            self.lines.push(String::new());
        }
    }

    /// Markdown of our own, on one line.
    pub fn line(mut self, markdown: impl Into<String>) -> Self {
        self.start_paragraph();
        self.lines.push(markdown.into());
        self
    }

    pub fn optional_line(self, markdown: Option<String>) -> Self {
        markdown.into_iter().fold(self, Self::line)
    }

    /// Text from a spec: it stays text, apart from `code`.
    pub fn text(mut self, text: &str) -> Self {
        self.start_paragraph();
        self.wrap(&escape(text), "", "");
        self
    }

    pub fn list(mut self, items: impl IntoIterator<Item = String>) -> Self {
        self.start_paragraph();
        for item in items {
            self.wrap(&escape(&item), "- ", "  ");
        }
        self
    }

    /// A header's comment, which `parse` has made into Markdown.
    pub fn comment(mut self, markdown: Option<&str>) -> Self {
        if let Some(markdown) = markdown {
            self.start_paragraph();
            self.lines.extend(markdown.lines().map(str::to_owned));
        }
        self
    }

    fn wrap(&mut self, text: &str, first: &str, rest: &str) {
        let mut line = first.to_owned();
        let mut is_empty = true;
        for word in text.split_whitespace() {
            // At the start of a line, a sign or a number could open a list or a heading.
            if !is_empty && line.len() + word.len() >= WIDTH && word.starts_with(char::is_alphabetic) {
                self.lines.push(std::mem::replace(&mut line, rest.to_owned()));
            } else if !is_empty {
                line.push(' ');
            }
            line.push_str(word);
            is_empty = false;
        }
        self.lines.push(line);
    }

    pub fn outer(self) -> TokenStream {
        let text = (!self.lines.is_empty()).then(|| self.padded().join(DOC_LINE_BREAK)).into_iter();
        quote!(#(#[doc = #text])*)
    }

    /// As `outer`, for the argument of a macro, which is not formatted and so needs an attribute for each line.
    pub fn outer_in_macro(self) -> TokenStream {
        let lines = self.padded();
        quote!(#(#[doc = #lines])*)
    }

    pub fn inner(self) -> TokenStream {
        let lines = self.padded();
        quote!(#(#![doc = #lines])*)
    }

    fn padded(self) -> impl Iterator<Item = String> {
        self.lines.into_iter().map(|line| if line.is_empty() { line } else { format!(" {line}") })
    }
}

/// One line of Markdown that shows `text` as it is, apart from code in single backticks.
pub fn escape(text: &str) -> String {
    let has_plain_code = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    let mut escaped = String::with_capacity(text.len());
    let mut in_code = false;
    for letter in text.trim().chars() {
        match letter {
            '`' if has_plain_code => in_code = !in_code,
            '`' | '\\' | '[' | ']' | '<' | '>' | '*' | '#' | '~' | '|' if !in_code => escaped.push('\\'),
            _ => {}
        }
        let is_invisible =
            letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        escaped.push(if is_invisible { ' ' } else { letter });
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::escape;

    #[test]
    fn spec_text_opens_no_code_block_link_or_tag() {
        assert_eq!(escape("```\nboom();\n```"), r"\`\`\` boom(); \`\`\`");
        assert_eq!(escape("`a[0]` is <b>[x]"), r"`a[0]` is \<b\>\[x\]");
    }
}
