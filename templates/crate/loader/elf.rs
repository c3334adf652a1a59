//! Reads a shared object's soname without loading it.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// The magic number, 64 bits, little-endian.
const IDENTITY: &[u8] = b"\x7fELF\x02\x01";
const HEADER_SIZE: u64 = 64;
const SEGMENT_SIZE: u64 = 56;
const PT_LOAD: u64 = 1;
const PT_DYNAMIC: u64 = 2;
const DT_NULL: u64 = 0;
const DT_STRTAB: u64 = 5;
const DT_SONAME: u64 = 14;
/// More than any table that is read here needs.
const MOST_BYTES: u64 = 1 << 16;

struct Segment {
    kind: u64,
    offset: u64,
    address: u64,
    size: u64,
}

/// The rest of the table of segments.
#[derive(Clone, Copy)]
struct Segments<'a>(&'a [u8]);

impl Segments<'_> {
    fn take(&mut self) -> Option<Segment> {
        let (entry, rest) = self.0.split_at_checked(SEGMENT_SIZE as usize)?;
        self.0 = rest;
        let (kind, offset) = (number(entry, 0, 4), number(entry, 8, 8));
        Some(Segment { kind, offset, address: number(entry, 16, 8), size: number(entry, 32, 8) })
    }
}

/// Fails for a file that is not a library or is cut short: the system loader crashes on the latter.
pub(super) fn soname(path: &Path) -> Result<Option<String>, String> {
    let (file, length) = match (File::open(path), path.metadata()) {
        (Ok(file), Ok(metadata)) => (file, metadata.len()),
        (Err(error), _) | (_, Err(error)) => return Err(format!("{error}")),
    };
    let header = match read(&file, 0, HEADER_SIZE) {
        Some(header) if header.starts_with(IDENTITY) => header,
        _ => return Err("it is not a 64-bit shared library".to_owned()),
    };
    match read(&file, number(&header, 32, 8), number(&header, 56, 2) * SEGMENT_SIZE) {
        Some(table) if all_fit(Segments(&table), length) => Ok(name(&file, Segments(&table))),
        _ => Err("the file is cut short".to_owned()),
    }
}

/// Whether a file of this length holds all that is to be loaded from it.
fn all_fit(mut segments: Segments<'_>, length: u64) -> bool {
    while let Some(segment) = segments.take() {
        if segment.kind == PT_LOAD && segment.offset.saturating_add(segment.size) > length {
            return false;
        }
    }
    true
}

fn name(file: &File, mut segments: Segments<'_>) -> Option<String> {
    let address = address_of_name(file, segments)?;
    while let Some(segment) = segments.take() {
        let inside = address.wrapping_sub(segment.address);
        if segment.kind == PT_LOAD && inside < segment.size {
            let mut bytes = read(file, segment.offset + inside, (segment.size - inside).min(256))?;
            bytes.push(0);
            let Ok(name) = CStr::from_bytes_until_nul(&bytes) else { break };
            return Some(format!("{}", OsStr::from_bytes(name.to_bytes()).display()));
        }
    }
    None
}

fn address_of_name(file: &File, mut segments: Segments<'_>) -> Option<u64> {
    let dynamic = loop {
        match segments.take() {
            Some(segment) if segment.kind == PT_DYNAMIC => break read(file, segment.offset, segment.size)?,
            Some(_) => {}
            None => return None,
        }
    };
    let (mut strings, mut name, mut entries) = (None, None, &*dynamic);
    while let Some((entry, rest)) = entries.split_at_checked(16) {
        match number(entry, 0, 8) {
            DT_NULL => break,
            DT_STRTAB => strings = Some(number(entry, 8, 8)),
            DT_SONAME => name = Some(number(entry, 8, 8)),
            _ => {}
        }
        entries = rest;
    }
    strings?.checked_add(name?)
}

fn read(file: &File, offset: u64, size: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; size.min(MOST_BYTES) as usize];
    if file.read_exact_at(&mut bytes, offset).is_ok() { Some(bytes) } else { None }
}

/// `bytes` is a whole header or entry, so it has the `size` bytes at `offset`.
fn number(bytes: &[u8], offset: usize, mut size: usize) -> u64 {
    let mut number = 0;
    while size > 0 {
        size -= 1;
        number = number << 8 | bytes[offset + size] as u64;
    }
    number
}
