//! The preprocessed text that libclang reads.

use super::lexer::{Place, Token};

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
