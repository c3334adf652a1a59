//! `SHA256SUMS`, which tells whether an unpacked folder is whole and unchanged.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::base::digest;

const SUMS_FILE: &str = "SHA256SUMS";

/// `files` are below `folder`.
pub fn write(folder: &Path, files: &[PathBuf]) -> io::Result<()> {
    let line = |file: &PathBuf| Ok(format!("{}  {}\n", digest::of_file(&folder.join(file))?, file.display()));
    let lines: String = files.iter().map(line).collect::<io::Result<_>>()?;
    fs::write(folder.join(SUMS_FILE), format!("{}\n{lines}", first_line(&lines)))
}

pub fn are_valid(folder: &Path) -> bool {
    let holds = |line: &str| {
        line.split_once("  ")
            .is_some_and(|(sum, file)| digest::of_file(&folder.join(file)).is_ok_and(|found| found == sum))
    };
    let text = fs::read_to_string(folder.join(SUMS_FILE)).unwrap_or_default();
    text.split_once('\n').is_some_and(|(first, lines)| first == first_line(lines) && lines.lines().all(holds))
}

/// A digest of the other lines, which shows if any is lost. `sha256sum --check` treats it as a comment.
fn first_line(lines: &str) -> String {
    format!("# The lines below have the SHA-256 {}", digest::of_bytes(lines))
}
