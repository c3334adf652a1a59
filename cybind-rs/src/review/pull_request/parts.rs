//! Fits Markdown of any length into a given size.

use crate::base::error::Result;
use crate::review::report::Markup;

const CUT: &str = "The rest does not fit here.\n";

/// Renders itself in at most the given number of bytes, or else as briefly as it can.
pub type Part<'a> = Box<dyn Fn(usize) -> Result<String> + 'a>;

/// All parts, in their order. The short ones stay whole, and the others share what is left.
pub fn join(parts: &[Part<'_>], most_bytes: usize) -> Result<String> {
    let mut texts: Vec<String> = parts.iter().map(|part| part(most_bytes)).collect::<Result<_>>()?;
    let mut shortest_first = Vec::from_iter(0..parts.len());
    shortest_first.sort_by_key(|&position| texts[position].len());
    let mut free = most_bytes.saturating_sub(parts.len() + CUT.len());
    for (done, position) in shortest_first.into_iter().enumerate() {
        let share = free / (parts.len() - done);
        if texts[position].len() > share {
            texts[position] =
                Some(parts[position](share)?).filter(|text| text.len() <= share).unwrap_or_default();
        }
        free -= texts[position].len();
    }
    if texts.iter().any(String::is_empty) {
        texts.retain(|text| !text.is_empty());
        texts.push(CUT.to_owned());
    }
    Ok(texts.join("\n"))
}

/// `head`, then as many whole `lines` as fit.
pub fn lines<'a>(head: String, lines: Vec<String>) -> Part<'a> {
    Box::new(move |most_bytes| Ok(pieces(&head, &lines, "", most_bytes)))
}

/// `head`, then as many whole paragraphs of `text` as fit, in a code block that nothing in them can end.
pub fn code<'a>(head: &str, language: &str, text: &str) -> Part<'a> {
    let longest_run = text.split(|letter| letter != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest_run.max(2) + 1);
    let printable =
        |paragraph: &str| String::from_iter(paragraph.lines().map(|line| Markup::Plain.text(line) + "\n"));
    let paragraphs = Vec::from_iter(text.split_inclusive("\n\n").map(printable));
    let (head, tail) = (format!("{head}\n{fence}{language}\n"), format!("{fence}\n"));
    Box::new(move |most_bytes| Ok(pieces(&head, &paragraphs, &tail, most_bytes)))
}

fn pieces(head: &str, pieces: &[String], tail: &str, most_bytes: usize) -> String {
    let mut text = head.to_owned();
    let whole: usize = head.len() + pieces.iter().map(String::len).sum::<usize>() + tail.len();
    for piece in pieces {
        if whole > most_bytes && text.len() + piece.len() + tail.len() + 1 + CUT.len() > most_bytes {
            return format!("{text}{tail}\n{CUT}");
        }
        text += piece;
    }
    text + tail
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_size_is_kept_and_a_short_part_stays_whole() {
        let long = "a paragraph\n\n".repeat(500);
        let parts = [
            code("Long\n", "", &long),
            lines("Short\n".to_owned(), vec!["- one\n".to_owned()]),
            code("", "", &long),
        ];
        for most_bytes in (100..15_000).step_by(37) {
            let text = join(&parts, most_bytes).unwrap();
            assert!(text.len() <= most_bytes && text.contains("Short\n- one\n"), "{most_bytes}: {text}");
            assert_eq!(text.matches("```\n").count() % 2, 0, "{text}");
            assert_eq!(text.contains(CUT), text.matches("a paragraph").count() < 1000);
        }
    }

    #[test]
    fn no_text_ends_its_code_block() {
        let text = code("", "text", "````\r@all\n```\n")(1000).unwrap();
        assert_eq!(text, "\n`````text\n````\\r@all\n```\n`````\n");
    }
}
