//! Reads a shared object's soname without loading it.

use std::ffi::CStr;
use std::fs::File;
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

/// Fails for a file that is not a library or is cut short: the system loader crashes on the latter.
pub(super) fn soname(path: &Path) -> Result<Option<String>, String> {
    let (length, file) = match File::open(path).and_then(|file| Ok((file.metadata()?.len(), file))) {
        Ok(opened) => opened,
        Err(error) => return Err(error.to_string()),
    };
    let header = read(&file, 0, HEADER_SIZE).unwrap_or_default();
    if !header.starts_with(IDENTITY) {
        return Err("it is not a 64-bit shared library".to_owned());
    }
    match segments(&file, &header, length) {
        Some(segments) => Ok(name(&file, &segments)),
        None => Err("the file is cut short".to_owned()),
    }
}

/// `None` unless the file holds all that is to be loaded from it.
fn segments(file: &File, header: &[u8], length: u64) -> Option<Vec<Segment>> {
    let table = read(file, number(header, 32, 8), number(header, 56, 2) * SEGMENT_SIZE)?;
    let mut segments = Vec::new();
    for entry in table.chunks_exact(SEGMENT_SIZE as usize) {
        let (kind, offset, size) = (number(entry, 0, 4), number(entry, 8, 8), number(entry, 32, 8));
        if kind == PT_LOAD && offset.saturating_add(size) > length {
            return None;
        }
        segments.push(Segment { kind, offset, address: number(entry, 16, 8), size });
    }
    Some(segments)
}

fn name(file: &File, segments: &[Segment]) -> Option<String> {
    let dynamic = segments.iter().find(|segment| segment.kind == PT_DYNAMIC)?;
    let (mut strings, mut name) = (None, None);
    for entry in read(file, dynamic.offset, dynamic.size)?.chunks_exact(16) {
        match number(entry, 0, 8) {
            DT_NULL => break,
            DT_STRTAB => strings = Some(number(entry, 8, 8)),
            DT_SONAME => name = Some(number(entry, 8, 8)),
            _ => {}
        }
    }
    let address = strings?.checked_add(name?)?;
    for segment in segments {
        let inside = address.wrapping_sub(segment.address);
        if segment.kind == PT_LOAD && inside < segment.size {
            let mut bytes = read(file, segment.offset + inside, (segment.size - inside).min(256))?;
            bytes.push(0);
            return Some(CStr::from_bytes_until_nul(&bytes).ok()?.to_string_lossy().into_owned());
        }
    }
    None
}

fn read(file: &File, offset: u64, size: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; size.min(MOST_BYTES) as usize];
    if file.read_exact_at(&mut bytes, offset).is_ok() { Some(bytes) } else { None }
}

fn number(bytes: &[u8], offset: usize, size: usize) -> u64 {
    let mut number = [0; 8];
    if let Some(bytes) = bytes.get(offset..offset + size) {
        number[..size].copy_from_slice(bytes);
    }
    u64::from_le_bytes(number)
}
