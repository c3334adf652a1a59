//! Reads a shared object's soname without loading it.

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
    let file = File::open(path).map_err(|error| error.to_string())?;
    let length = file.metadata().map_err(|error| error.to_string())?.len();
    let read = |offset: u64, size: u64| {
        let mut bytes = vec![0; size.min(MOST_BYTES) as usize];
        file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
    };

    let header = read(0, HEADER_SIZE).filter(|header| header.starts_with(IDENTITY));
    let header = header.ok_or("it is not a 64-bit shared library")?;
    let truncated = "the file is cut short";
    let table = read(number(&header, 32, 8), number(&header, 56, 2) * SEGMENT_SIZE).ok_or(truncated)?;
    let segments: Vec<Segment> = table
        .chunks_exact(SEGMENT_SIZE as usize)
        .map(|entry| Segment {
            kind: number(entry, 0, 4),
            offset: number(entry, 8, 8),
            address: number(entry, 16, 8),
            size: number(entry, 32, 8),
        })
        .collect();
    let loaded = || segments.iter().filter(|segment| segment.kind == PT_LOAD);
    if loaded().any(|segment| segment.offset.saturating_add(segment.size) > length) {
        return Err(truncated.to_owned());
    }

    let name = || {
        let dynamic = segments.iter().find(|segment| segment.kind == PT_DYNAMIC)?;
        let entries = read(dynamic.offset, dynamic.size)?;
        let value = |tag: u64| {
            let mut entries = entries.chunks_exact(16).take_while(|entry| number(entry, 0, 8) != DT_NULL);
            entries.find(|entry| number(entry, 0, 8) == tag).map(|entry| number(entry, 8, 8))
        };
        let address = value(DT_STRTAB)?.checked_add(value(DT_SONAME)?)?;
        let bytes = loaded().find_map(|segment| {
            let inside = address.checked_sub(segment.address).filter(|inside| *inside < segment.size)?;
            read(segment.offset + inside, (segment.size - inside).min(256))
        })?;
        Some(String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next()?).into_owned())
    };
    Ok(name())
}

fn number(bytes: &[u8], offset: usize, size: usize) -> u64 {
    let mut number = [0; 8];
    if let Some(bytes) = bytes.get(offset..offset + size) {
        number[..size].copy_from_slice(bytes);
    }
    u64::from_le_bytes(number)
}
