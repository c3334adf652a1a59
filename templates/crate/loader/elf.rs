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

impl Segment {
    fn new(entry: &[u8]) -> Self {
        let (kind, offset) = (number(&entry[..4]), number(&entry[8..16]));
        Self { kind, offset, address: number(&entry[16..24]), size: number(&entry[32..40]) }
    }
}

/// Fails for a file that is not a library or is cut short: the system loader crashes on the latter.
pub(super) fn soname(path: &Path) -> Result<Option<String>, String> {
    let file = File::open(path).map_err(|error| error.to_string())?;
    let length = file.metadata().map_err(|error| error.to_string())?.len();
    let header = read(&file, 0, HEADER_SIZE)
        .filter(|header| header.starts_with(IDENTITY))
        .ok_or("it is not a 64-bit shared library")?;
    let fits =
        |segment: &Segment| segment.kind != PT_LOAD || segment.offset.saturating_add(segment.size) <= length;
    let segments: Vec<Segment> = read(&file, number(&header[32..40]), number(&header[56..58]) * SEGMENT_SIZE)
        .map(|table| table.chunks_exact(SEGMENT_SIZE as usize).map(Segment::new).collect())
        .filter(|segments: &Vec<Segment>| segments.iter().all(fits))
        .ok_or("the file is cut short")?;
    Ok(name(&file, &segments))
}

fn name(file: &File, segments: &[Segment]) -> Option<String> {
    let dynamic = segments.iter().find(|segment| segment.kind == PT_DYNAMIC)?;
    let table = read(file, dynamic.offset, dynamic.size)?;
    let value = |tag: u64| {
        let entries = table.chunks_exact(16).map(|entry| (number(&entry[..8]), number(&entry[8..])));
        entries.take_while(|entry| entry.0 != DT_NULL).find(|entry| entry.0 == tag).map(|entry| entry.1)
    };
    let address = value(DT_STRTAB)?.checked_add(value(DT_SONAME)?)?;
    let holds =
        |segment: &&Segment| segment.kind == PT_LOAD && address.wrapping_sub(segment.address) < segment.size;
    let segment = segments.iter().find(holds)?;
    let inside = address.wrapping_sub(segment.address);
    let bytes = read(file, segment.offset + inside, segment.size - inside)?;
    Some(String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next()?).into_owned())
}

fn read(file: &File, offset: u64, size: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; size.min(MOST_BYTES) as usize];
    file.read_exact_at(&mut bytes, offset).ok()?;
    Some(bytes)
}

fn number(little_endian: &[u8]) -> u64 {
    little_endian.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte))
}
