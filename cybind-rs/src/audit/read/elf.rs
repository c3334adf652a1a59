//! The dynamic tables of an ELF file, and where its text lies. Only those parts are read.

use std::cell::Cell;
use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{Read, Seek};
use std::ops::Range;

use object::elf::{self, FileHeader64};
use object::read::elf::{Dyn, FileHeader, ProgramHeader, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, ReadCache, ReadRef};

use crate::audit::requirements::PROCESSORS;
use crate::base::error::{Error, Result};
use crate::model::FAKE_SECTION;

pub const MAGIC: &[u8] = b"\x7fELF";
/// The largest real libraries have about half as much in their tables.
const MOST_TABLE_BYTES: u64 = 160 << 20;
const MOST_IMPORTS: usize = 100_000;
const MOST_NEEDED: usize = 10_000;
const MOST_FOLDERS: usize = 256;
const LONGEST_SEARCH_PATH: usize = 1 << 16;
const MOST_EXPORTS: usize = 1_000_000;
/// Only C++ symbols are longer, and those are skipped.
pub const LONGEST_NAME: usize = 255;

type Header = FileHeader64<LE>;

#[derive(Default)]
pub struct Elf {
    pub soname: Option<String>,
    pub needed: Vec<String>,
    /// The folders of `DT_RPATH` and of `DT_RUNPATH`.
    pub rpath: Vec<String>,
    pub runpath: Vec<String>,
    /// The processor, as Python names it.
    pub processor: Option<&'static str>,
    pub imports: Vec<Import>,
    /// Empty unless they were asked for.
    pub exports: Exports,
    /// The parts of the file that hold strings. They are sorted and do not overlap.
    pub text: Vec<Range<u64>>,
    /// Where the host's machine code lies.
    pub code: Range<u64>,
    /// Where the fat binaries lie.
    pub gpu_code: Range<u64>,
    /// If the file has no section headers, only `text` is known.
    pub has_sections: bool,
    /// Whether `cybind fake` built it.
    pub is_fake: bool,
}

pub struct Import {
    pub symbol: String,
    /// The file that it is expected in, and the symbol version there.
    pub version: Option<(String, String)>,
    pub is_weak: bool,
}

/// The symbols that a library defines. Only hashes are kept, since the names are never listed.
#[derive(Default)]
pub struct Exports {
    hashes: HashSet<u64>,
    has_versions: bool,
}

#[derive(Hash)]
enum Export<'a> {
    Symbol(&'a str),
    /// With its version, if it has one.
    Versioned(&'a str, Option<&'a str>),
    Version(&'a str),
}

impl Elf {
    /// Whether the file is only there to be linked against, with a few instructions for each function. Its exports
    /// must have been read.
    pub fn is_stub(&self) -> bool {
        const MOST_BYTES_OF_CODE_PER_EXPORT: u64 = 64;
        const FEWEST_EXPORTS: u64 = 100;
        // `Exports` holds each symbol twice: by itself, and with its version.
        let exports = self.exports.hashes.len() as u64 / 2;
        !self.is_fake
            && exports >= FEWEST_EXPORTS
            && self.code.end - self.code.start < exports * MOST_BYTES_OF_CODE_PER_EXPORT
    }
}

impl Exports {
    /// Whether the system's loader would bind an import of `symbol` with `version` to it.
    pub fn has(&self, symbol: &str, version: Option<&str>) -> bool {
        match version {
            None => self.contains(Export::Symbol(symbol)),
            Some(_) => [version, None].into_iter().any(|it| self.contains(Export::Versioned(symbol, it))),
        }
    }

    /// The memory that this takes, as a number of names for `Reader::keep`.
    pub fn weight(&self) -> usize {
        self.hashes.len() / 16
    }

    /// The system loader accepts any version from a library that has no symbol versions at all.
    pub fn lacks_version(&self, version: &str) -> bool {
        self.has_versions && !self.contains(Export::Version(version))
    }

    fn contains(&self, export: Export<'_>) -> bool {
        self.hashes.contains(&Self::hash(export))
    }

    fn insert(&mut self, export: Export<'_>) {
        self.has_versions |= matches!(export, Export::Version(_));
        self.hashes.insert(Self::hash(export));
    }

    fn hash(export: Export<'_>) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one(export)
    }
}

/// Whether a file that starts with these bytes is a 64-bit little-endian ELF file, the only kind that is modelled.
pub fn is_supported(start: &[u8]) -> bool {
    start.starts_with(MAGIC) && start.get(4..6).is_none_or(|kind| kind == [2, 1])
}

pub fn read(file: &mut (impl Read + Seek), with_exports: bool, gpu_section: Option<&str>) -> Result<Elf> {
    let (cache, left) = (ReadCache::new(file), Cell::new(Some(MOST_TABLE_BYTES)));
    parse(Limited { data: &cache, left: &left }, with_exports, gpu_section).map_err(|Damage(how)| match left
        .get()
    {
        Some(_) => Error::new(format!("it is a damaged ELF file: {how}")),
        None => Error::new(format!("its ELF tables are over the limit of {} MiB", MOST_TABLE_BYTES >> 20)),
    })
}

struct Damage(String);

impl From<object::Error> for Damage {
    fn from(error: object::Error) -> Self {
        Self(error.to_string())
    }
}

fn parse<'d>(data: impl ReadRef<'d>, with_exports: bool, gpu_section: Option<&str>) -> Result<Elf, Damage> {
    let header = Header::parse(data)?;
    let (segments, length) = (header.program_headers(LE, data)?, data.len().unwrap_or(0));
    let loaded = || segments.iter().filter(|segment| segment.p_type(LE) == elf::PT_LOAD);
    let range = |(start, size): (u64, u64)| start..start.saturating_add(size);
    if loaded().map(|segment| range(segment.file_range(LE))).any(|it| !it.is_empty() && it.end > length) {
        return Err(Damage(format!("it is cut off after {length} bytes")));
    }
    let sections = header.sections(LE, data)?;
    let mut parsed = Elf { has_sections: !sections.is_empty(), ..Elf::default() };
    parsed.processor = match header.e_machine(LE) {
        elf::EM_X86_64 => Some(PROCESSORS[0]),
        elf::EM_AARCH64 => Some(PROCESSORS[1]),
        _ => None,
    };
    let place = |name: &str| sections.section_by_name(LE, name.as_bytes())?.1.file_range(LE).map(range);
    (parsed.code, parsed.gpu_code) =
        (place(".text").unwrap_or(0..0), gpu_section.and_then(place).unwrap_or(0..0));
    parsed.is_fake = place(FAKE_SECTION).is_some();
    // Most of a large library is machine code, for the host or for a GPU.
    let holds_strings = |section: &&<Header as FileHeader>::SectionHeader| {
        let name = sections.section_name(LE, section).unwrap_or_default();
        [".rodata", ".lrodata", ".data"].iter().any(|start| name.starts_with(start.as_bytes()))
    };
    parsed.text = match parsed.has_sections {
        true => sections.iter().filter(holds_strings).filter_map(|it| it.file_range(LE)).map(range).collect(),
        false => loaded().map(|segment| range(segment.file_range(LE))).collect(),
    };
    parsed.text.sort_by_key(|range| range.start);
    if parsed.text.iter().chain([&parsed.code, &parsed.gpu_code]).any(|range| range.end > length) {
        return Err(Damage("a section lies beyond its end".to_owned()));
    }
    let mut covered = 0;
    for range in &mut parsed.text {
        range.start = range.start.max(covered).min(range.end);
        covered = covered.max(range.end);
    }
    read_dynamic(data, &sections, &mut parsed)?;
    read_symbols(data, &sections, with_exports, &mut parsed)?;
    Ok(parsed)
}

fn read_dynamic<'d, R: ReadRef<'d>>(
    data: R,
    sections: &SectionTable<'d, Header, R>,
    parsed: &mut Elf,
) -> Result<(), Damage> {
    let Some((entries, strings)) = sections.dynamic(LE, data)? else { return Ok(()) };
    // The table is read whole, because a search path can be longer than `object` reads a single string.
    let strings = sections.section(strings)?.data(LE, data)?;
    for entry in entries.iter().take_while(|entry| entry.d_tag(LE) != elf::DT_NULL).take(MOST_NEEDED) {
        let string = || {
            let rest = entry.val32(LE).and_then(|start| strings.get(start as usize..));
            let end = rest.and_then(|rest| memchr::memchr(0, &rest[..rest.len().min(LONGEST_SEARCH_PATH)]));
            let string = rest.zip(end).map(|(rest, end)| &rest[..end]);
            string.ok_or_else(|| Damage("a dynamic string has no end".to_owned()))
        };
        let text = || string().map(|it| name_in(it).map(str::to_owned));
        let folders = || {
            let path = string().map(String::from_utf8_lossy);
            path.map(|path| path.split(':').take(MOST_FOLDERS).map(str::to_owned).collect())
        };
        match entry.d_tag(LE) {
            elf::DT_RPATH if parsed.rpath.is_empty() => parsed.rpath = folders()?,
            elf::DT_RUNPATH if parsed.runpath.is_empty() => parsed.runpath = folders()?,
            elf::DT_NEEDED => parsed.needed.extend(text()?),
            elf::DT_SONAME => parsed.soname = text()?,
            _ => {}
        }
    }
    Ok(())
}

fn read_symbols<'d, R: ReadRef<'d>>(
    data: R,
    sections: &SectionTable<'d, Header, R>,
    with_exports: bool,
    parsed: &mut Elf,
) -> Result<(), Damage> {
    let symbols = sections.symbols(LE, data, elf::SHT_DYNSYM)?;
    if symbols.is_empty() {
        return Ok(());
    }
    // This reads the table once. Its own look-up would read the file again for each name.
    let strings = sections.section(symbols.string_section())?.data(LE, data)?;
    let versions = sections.versions(LE, data)?.unwrap_or_default();
    for (index, symbol) in symbols.enumerate().filter(|(_, it)| with_exports || it.is_undefined(LE)) {
        let rest = strings.get(symbol.st_name(LE) as usize..);
        let rest = rest.ok_or_else(|| Damage("a symbol's name lies outside its table".to_owned()))?;
        let end = rest.iter().take(LONGEST_NAME + 1).position(|byte| *byte == 0);
        let Some(name) = end.and_then(|end| name_in(&rest[..end])) else { continue };
        let version = versions.version(versions.version_index(LE, index).index())?;
        let version_name = version.and_then(|version| name_in(version.name()));
        if symbol.is_undefined(LE) {
            let file = version.and_then(|version| name_in(version.file()?));
            let version = file.zip(version_name).map(|(file, name)| (file.to_owned(), name.to_owned()));
            parsed.imports.push(Import { symbol: name.to_owned(), version, is_weak: symbol.is_weak() });
        } else {
            parsed.exports.insert(Export::Symbol(name));
            parsed.exports.insert(Export::Versioned(name, version_name));
            version_name.into_iter().for_each(|it| parsed.exports.insert(Export::Version(it)));
        }
        if parsed.imports.len() > MOST_IMPORTS || parsed.exports.hashes.len() > MOST_EXPORTS {
            return Err(Damage("it has more symbols than any real library".to_owned()));
        }
    }
    Ok(())
}

fn name_in(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|name| (1..=LONGEST_NAME).contains(&name.len()))
}

/// Refuses to read more than is `left`, whatever sizes the file's headers state.
#[derive(Clone, Copy)]
struct Limited<'a, R> {
    data: R,
    left: &'a Cell<Option<u64>>,
}

impl<R> Limited<'_, R> {
    fn spend(&self, bytes: u64) -> Result<(), ()> {
        self.left.set(self.left.get().and_then(|left| left.checked_sub(bytes)));
        self.left.get().map(drop).ok_or(())
    }
}

impl<'d, R: ReadRef<'d>> ReadRef<'d> for Limited<'_, R> {
    fn len(self) -> Result<u64, ()> {
        self.data.len()
    }

    fn read_bytes_at(self, offset: u64, size: u64) -> Result<&'d [u8], ()> {
        // A read beyond the file's end means damage, so it does not count against the limit.
        if size <= self.len()? {
            self.spend(size)?;
        }
        self.data.read_bytes_at(offset, size)
    }

    fn read_bytes_at_until(self, range: Range<u64>, delimiter: u8) -> Result<&'d [u8], ()> {
        // The cache keeps an entry for each read, however short, so each has a minimum cost.
        self.spend(LONGEST_NAME as u64)?;
        let bytes = self.data.read_bytes_at_until(range, delimiter)?;
        self.spend(bytes.len() as u64).map(|()| bytes)
    }
}
