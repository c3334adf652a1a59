//! How big and how deep headers may be. `docs/headers.md` states the same numbers.

use std::fs;
use std::path::Path;
use std::time::Duration;

use crate::base::error::{Error, Result};

/// What libclang may spend on one reading of a library's headers.
pub const CPU_TIME: Duration = Duration::from_secs(5);
pub const ELAPSED_TIME: Duration = Duration::from_secs(60);
pub const MEMORY_BYTES: usize = 1 << 30;
/// Bytes in one header.
pub const FILE_BYTES: u64 = 32 << 20;
/// Headers that include one another.
pub const INCLUDE_DEPTH: usize = 64;
/// Times that a header is entered for one library.
pub const INCLUDES: usize = 20_000;
/// Bytes that one macro may expand to.
pub const MACRO_BYTES: usize = 1 << 20;
/// Bytes that all macros of a library may expand to.
pub const ALL_MACRO_BYTES: usize = 16 << 20;
/// Open brackets, or operators that wait for an operand.
pub const NESTING: usize = 64;
/// Pointers, arrays and functions in one type.
pub const TYPE_DEPTH: usize = 24;
/// Members of one record, with those of the records in it. libclang visits them all for each offset.
pub const MEMBERS: u64 = 10_000;

pub const SIMPLIFY: &str =
    "that is the generator's limit: simplify the header, or leave this part out with `#if`";

pub fn check_file_size(path: &Path) -> Result<()> {
    if fs::metadata(path).is_ok_and(|metadata| metadata.len() > FILE_BYTES) {
        return Err(Error::new(format!("{} is larger than {} MiB", path.display(), FILE_BYTES >> 20))
            .help("check that it is a C header, or split it"));
    }
    Ok(())
}
