//! Resolves `#[cfg(declared = "NAME")]` in handwritten Rust. It works on lines, to keep comments and layout.

use proc_macro2::TokenStream;

use crate::base::error::{Error, Result};

/// `text` without the items whose function is not `declared`, and without the attribute on the others.
pub fn select(text: &str, declared: &[&str]) -> Result<String> {
    let (mut kept, mut lines): (Vec<&str>, _) = (Vec::new(), text.lines());
    while let Some(line) = lines.next() {
        match condition(line) {
            None => kept.push(line),
            Some(function) if declared.contains(&function) => {}
            Some(function) => {
                while kept.pop_if(|above| introduces_item(above)).is_some() {}
                kept.pop_if(|above| above.is_empty() && ends_paragraph(lines.clone()));
                skip_item(&mut lines).ok_or_else(|| {
                    Error::new(format!("no whole item follows `#[cfg(declared = \"{function}\")]`"))
                })?;
            }
        }
    }
    Ok(kept.join("\n"))
}

fn condition(line: &str) -> Option<&str> {
    line.trim().strip_prefix("#[cfg(declared = \"")?.strip_suffix("\")]")
}

fn introduces_item(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with("#[") || line.starts_with("//") && !line.starts_with("//!")
}

/// Whether the item at the front of `lines` is the last before a blank line or the end of its block.
fn ends_paragraph<'a>(mut lines: impl Iterator<Item = &'a str>) -> bool {
    skip_item(&mut lines).is_some() && lines.next().is_none_or(|next| ["", "}"].contains(&next.trim()))
}

/// An item ends with the first `;` or `}` that closes a line and leaves no bracket open.
fn skip_item<'a>(lines: &mut impl Iterator<Item = &'a str>) -> Option<()> {
    let mut item = String::new();
    let ends = |line: &str| {
        item.extend([line, "\n"]);
        item.parse::<TokenStream>().is_ok_and(|tokens| tokens.to_string().ends_with([';', '}']))
    };
    lines.any(ends).then_some(())
}
