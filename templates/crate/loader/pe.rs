//! Reads a DLL without loading it.

use std::fs::File;
use std::io;
use std::os::windows::fs::FileExt;
use std::path::Path;

use super::object::{Defect, Object};

const OLD_HEADER_SIZE: usize = 64;
/// The signature and the file header.
const HEADER_SIZE: usize = 24;
/// How the optional header of a 64-bit file starts.
const FORMAT: &[u8] = &[0x0b, 0x02];
/// Where the optional header has the address of the imports.
const IMPORTS_AT: usize = 120;
const SECTION_SIZE: usize = 40;
const IMPORT_SIZE: usize = 20;
const MOST_IMPORTS: u64 = 1024;
const LONGEST_NAME: usize = 256;
/// Windows itself resolves the names that start so. A file with such a name is never meant.
const API_SETS: &[&str] = &["api-ms-", "ext-ms-"];

struct Section {
    address: u64,
    size: u64,
    offset: u64,
}

/// The architecture is left for the system to judge, since Windows on Arm has files that serve two.
pub(super) fn inspect(path: &Path) -> Result<Object, Defect> {
    let unreadable = |error: io::Error| Defect::Unusable(error.to_string());
    let other_format = || Defect::Unusable("it is not a 64-bit DLL".to_owned());
    let file = File::open(path).map_err(unreadable)?;
    let length = file.metadata().map_err(unreadable)?.len();

    let old_header = read(&file, 0, OLD_HEADER_SIZE).filter(|header| header.starts_with(b"MZ"));
    let start = number(&old_header.ok_or_else(other_format)?[60..]);
    let header = read(&file, start, HEADER_SIZE).ok_or(Defect::CutShort)?;
    if !header.starts_with(b"PE\0\0") {
        return Err(other_format());
    }
    let (section_count, optional_size) = (number(&header[6..8]) as usize, number(&header[20..22]) as usize);
    let rest = read(&file, start + HEADER_SIZE as u64, optional_size + section_count * SECTION_SIZE);
    let rest = rest.ok_or(Defect::CutShort)?;
    let (optional, table) = rest.split_at(optional_size);
    if !optional.starts_with(FORMAT) {
        return Err(other_format());
    }

    let mut sections = Vec::new();
    for entry in table.chunks_exact(SECTION_SIZE) {
        let (address, size, offset) =
            (number(&entry[12..16]), number(&entry[16..20]), number(&entry[20..24]));
        if size > 0 && offset + size > length {
            return Err(Defect::CutShort);
        }
        sections.push(Section { address, size, offset });
    }
    let mut object = Object::default();
    let imports = optional.get(IMPORTS_AT..IMPORTS_AT + 4).map_or(0, number);
    for nth in 0..MOST_IMPORTS {
        let Some(name) = imported_name(&file, &sections, imports, nth) else { break };
        let lower_case = name.to_ascii_lowercase();
        if !API_SETS.iter().any(|start| lower_case.starts_with(start)) {
            object.needed.push(name);
        }
    }
    Ok(object)
}

/// `None` at the end of the table, whose last entry has a name at the address 0.
fn imported_name(file: &File, sections: &[Section], table: u64, nth: u64) -> Option<String> {
    let entry = read(file, offset_of(sections, table)? + nth * IMPORT_SIZE as u64, IMPORT_SIZE)?;
    let mut name = [0; LONGEST_NAME];
    file.seek_read(&mut name, offset_of(sections, number(&entry[12..16]))?).ok()?;
    let length = name.iter().position(|byte| *byte == 0).filter(|length| *length > 0)?;
    Some(String::from_utf8_lossy(&name[..length]).into_owned())
}

fn offset_of(sections: &[Section], address: u64) -> Option<u64> {
    let section = sections.iter().find(|it| it.address <= address && address < it.address + it.size)?;
    Some(section.offset + address - section.address)
}

fn read(file: &File, offset: u64, size: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; size];
    (file.seek_read(&mut bytes, offset).ok()? == size).then_some(bytes)
}

/// Little-endian.
fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte))
}
