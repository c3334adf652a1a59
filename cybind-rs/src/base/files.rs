//! Reads text files, and holds them in memory.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

use super::console;
use super::error::{Context, Result};

/// The text of each file, by its path below some folder. Paths use `/` on every platform.
pub type Files = BTreeMap<String, String>;

/// The folder of a project that holds everything that the generator makes.
pub const GENERATED: &str = "generated";

pub fn read_text(path: &Path) -> Result<String> {
    Ok(decode_text(&fs::read(path).context(|| format!("cannot read {}", path.display()))?))
}

/// Decodes UTF-8, or UTF-16 with a byte order mark. Every line of the result ends with `\n`.
pub fn decode_text(bytes: &[u8]) -> String {
    with_plain_line_ends(encoding_rs::UTF_8.decode(bytes).0)
}

fn with_plain_line_ends(text: Cow<'_, str>) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() }
}

/// As `decode_text`, for specs, templates and headers. Those may also be Latin-1, and locks hold the digests
/// of headers that were read this way.
pub fn decode_source(bytes: &[u8]) -> String {
    if encoding_rs::Encoding::for_bom(bytes).is_some() {
        return decode_text(bytes);
    }
    with_plain_line_ends(
        str::from_utf8(bytes).map_or_else(|_| encoding_rs::mem::decode_latin1(bytes), Cow::from),
    )
}

/// Locks `file` until it is closed. If another process has the lock, this says what it is `waiting_for`.
pub fn lock(file: File, waiting_for: impl Display) -> io::Result<File> {
    // A file system without locks gives another error, and is no reason to stop.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        console::status("Waiting", format_args!("for {waiting_for}"));
        file.lock()?;
    }
    Ok(file)
}
