//! Keeps names and paths from the input as text, whatever the format.

use std::borrow::Cow;

use crate::model::release::Release;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Markup {
    Plain,
    Markdown,
    Html,
}

impl Markup {
    pub fn text(self, text: &str) -> String {
        let text = printable(text);
        match self {
            Self::Plain => text.into_owned(),
            Self::Markdown => entities(&text, |letter| "\\`*_[]<>&|~#@$".contains(letter)),
            Self::Html => entities(&text, |letter| "<>&\"'".contains(letter)),
        }
    }

    pub fn code(self, code: &str) -> String {
        match self {
            Self::Plain => self.text(code),
            // A code span can hold neither a backtick nor, in a table, a bar.
            Self::Markdown if !code.is_empty() && !code.contains(['`', '|']) => {
                format!("`{}`", printable(code))
            }
            Self::Markdown | Self::Html => format!("<code>{}</code>", self.text(code)),
        }
    }

    /// A sentence whose backticks mark code.
    pub fn prose(self, sentence: &str) -> String {
        let parts = sentence.split('`').enumerate();
        parts
            .map(|(position, part)| if position % 2 == 0 { self.text(part) } else { self.code(part) })
            .collect()
    }

    /// The name of a side: a release, or a folder's path.
    pub fn label(self, label: &str) -> String {
        let is_release = label.parse::<Release>().is_ok();
        if is_release { self.text(label) } else { self.code(label) }
    }
}

/// Escapes the characters that would start a line, control a terminal or reverse the text around them.
fn printable(text: &str) -> Cow<'_, str> {
    let is_hidden = |letter: char| {
        letter.is_control() || matches!(letter, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    let spell = |letter: char| {
        if is_hidden(letter) { letter.escape_default().to_string() } else { letter.to_string() }
    };
    Cow::Owned(text.chars().map(spell).collect())
}

fn entities(text: &str, is_special: impl Fn(char) -> bool) -> String {
    let escape =
        |letter| if is_special(letter) { format!("&#{};", u32::from(letter)) } else { letter.into() };
    text.chars().map(escape).collect()
}
