//! Reads a shared object without loading it.

use std::env::consts::ARCH;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::object::{Defect, Object};

const MAGIC: &[u8] = b"\x7fELF";
/// 64 bits, little-endian.
const FORMAT: &[u8] = &[2, 1];
const HEADER_SIZE: u64 = 64;
const SEGMENT_SIZE: u64 = 56;
const PT_LOAD: u64 = 1;
const PT_DYNAMIC: u64 = 2;
const DT_NULL: u64 = 0;
const DT_NEEDED: u64 = 1;
const DT_STRTAB: u64 = 5;
const DT_SONAME: u64 = 14;
const DT_RPATH: u64 = 15;
const DT_RUNPATH: u64 = 29;
/// More than any table or text that is read here needs.
const MOST_BYTES: u64 = 1 << 16;
/// By Rust's names.
const MACHINES: &[(u64, &str)] = &[
    (3, "x86"),
    (21, "powerpc64"),
    (40, "arm"),
    (62, "x86_64"),
    (183, "aarch64"),
    (243, "riscv64"),
    (258, "loongarch64"),
];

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

pub(super) fn inspect(path: &Path) -> Result<Object, Defect> {
    let unreadable = |error: io::Error| Defect::Unusable(error.to_string());
    let other_format = || Defect::Unusable("it is not a 64-bit shared library".to_owned());
    let file = File::open(path).map_err(unreadable)?;
    let length = file.metadata().map_err(unreadable)?.len();
    let header =
        read(&file, 0, HEADER_SIZE).filter(|header| header.starts_with(MAGIC)).ok_or_else(other_format)?;
    check_machine(number(&header[18..20]))?;
    if &header[4..6] != FORMAT {
        return Err(other_format());
    }
    let table = read(&file, number(&header[32..40]), number(&header[56..58]) * SEGMENT_SIZE);
    let mut segments = Vec::new();
    for entry in table.ok_or(Defect::CutShort)?.chunks_exact(SEGMENT_SIZE as usize) {
        let segment = Segment::new(entry);
        if segment.kind == PT_LOAD && segment.offset.saturating_add(segment.size) > length {
            return Err(Defect::CutShort);
        }
        segments.push(segment);
    }
    Ok(describe(&file, &segments, path).unwrap_or_default())
}

fn check_machine(machine: u64) -> Result<(), Defect> {
    if !MACHINES.iter().any(|&(number, name)| name == ARCH && number != machine) {
        return Ok(());
    }
    let name = MACHINES.iter().find(|(number, _)| *number == machine).map_or("unknown", |(_, name)| name);
    Err(Defect::Unusable(format!("it is for another architecture ({name}), and this program is for {ARCH}")))
}

fn describe(file: &File, segments: &[Segment], path: &Path) -> Option<Object> {
    let dynamic = segments.iter().find(|segment| segment.kind == PT_DYNAMIC)?;
    let entries = read(file, dynamic.offset, dynamic.size)?;
    let strings = *values(&entries, DT_STRTAB).first()?;
    let texts = |tag: u64| {
        let mut texts = Vec::new();
        for offset in values(&entries, tag) {
            if let Some(text) = text(file, segments, strings.saturating_add(offset)) {
                texts.push(text);
            }
        }
        texts
    };
    let origin = path.parent()?.to_string_lossy();
    let folders = |tag: u64| {
        let mut folders = Vec::new();
        // Of several such entries, the system loader takes the last.
        for folder in texts(tag).pop().unwrap_or_default().split(':') {
            if !folder.is_empty() {
                folders.push(PathBuf::from(folder.replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin)));
            }
        }
        folders
    };
    let runpath = folders(DT_RUNPATH);
    let rpath = if runpath.is_empty() { folders(DT_RPATH) } else { Vec::new() };
    Some(Object { soname: texts(DT_SONAME).pop(), needed: texts(DT_NEEDED), rpath, runpath })
}

/// The value of each entry of the dynamic table that has `tag`.
fn values(entries: &[u8], tag: u64) -> Vec<u64> {
    let mut values = Vec::new();
    for entry in entries.chunks_exact(16) {
        match number(&entry[..8]) {
            DT_NULL => break,
            own if own == tag => values.push(number(&entry[8..])),
            _ => {}
        }
    }
    values
}

/// The C string that would be loaded to `address`.
fn text(file: &File, segments: &[Segment], address: u64) -> Option<String> {
    let inside = |segment: &Segment| address.wrapping_sub(segment.address);
    let segment =
        segments.iter().find(|segment| segment.kind == PT_LOAD && inside(segment) < segment.size)?;
    let bytes = read(file, segment.offset + inside(segment), segment.size - inside(segment))?;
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
