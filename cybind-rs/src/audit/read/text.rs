//! Finds records, and the names of functions and of library files, among a binary's strings.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use memchr::memmem;

use super::elf::{Elf, LONGEST_NAME};
use crate::audit::knowledge::Knowledge;
use crate::audit::known::{Known, Name};
use crate::base::error::{Context, Error, Result};

const MARKER: &[u8] = b"\0cybind-record ";
const WINDOW: u64 = 1 << 20;
/// Windows overlap by this much, so nothing shorter is cut in two.
const LONGEST_RECORD: usize = 1024;
const MOST_RECORDS: usize = 50_000;
/// The limit for the sightings of one library's names, and for its file names.
const MOST_SIGHTINGS: usize = 20_000;
/// A prefix may also occur inside a name, as `cu` does in `cuOccupancy`, or follow underscores.
const MOST_STARTS_IN_A_NAME: usize = 6;
/// An optimising C++ compiler builds a `std::string` from aligned constants of this size, and puts the rest of
/// the text into instructions.
const PIECE_BYTES: usize = 16;
/// A file name in instructions is the only trace of a library in small wrappers. Larger code is not searched.
const MOST_CODE_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub struct Found<'a> {
    /// The text of each record, starting at its format number.
    pub records: BTreeSet<String>,
    /// By the library's name.
    pub libraries: BTreeMap<&'a str, Seen<'a>>,
    /// The libraries whose `linked_in` text is there.
    pub linked_in: BTreeSet<&'a str>,
    /// The number of the current run of names, and the offset in the file at which its last name ends.
    run: (usize, u64),
}

/// What a binary's strings show of one library.
pub struct Seen<'a> {
    pub library: &'a Known<'a>,
    pub names: BTreeMap<&'a str, Name<'a>>,
    /// Each occurrence of a name, in the file's order.
    pub sightings: Vec<Sighting<'a>>,
    /// The library's file names that are whole strings.
    pub files: BTreeSet<String>,
    /// Whether the name of the library's file is there, whole or in part.
    pub is_named: bool,
    /// Whether the first piece of a function's name is there without the rest.
    pub has_pieces: bool,
}

pub struct Sighting<'a> {
    pub name: Name<'a>,
    /// Names have the same run if nothing but other identifiers lies between them.
    pub run: usize,
}

impl<'a> Found<'a> {
    fn of(&mut self, library: &'a Known<'a>) -> &mut Seen<'a> {
        self.libraries.entry(&library.spec.name).or_insert_with(|| {
            let (names, sightings, files, is_named, has_pieces) = Default::default();
            Seen { library, names, sightings, files, is_named, has_pieces }
        })
    }

    /// Adds the name that starts at `start` in `window`, which lies at `offset` in the file.
    fn add(&mut self, (library, name): (&'a Known<'a>, Name<'a>), window: &[u8], offset: u64, start: usize) {
        self.of(library).names.insert(name.text, name);
        let (mut run, previous_end) = self.run;
        // The previous window has seen this one.
        if offset + (start as u64) < previous_end {
            return;
        }
        let between = previous_end.checked_sub(offset).map(|end| &window[end as usize..start]);
        let is_close =
            |it: &[u8]| it.len() < LONGEST_RECORD && it.iter().all(|byte| *byte == 0 || is_in_name(*byte));
        run += usize::from(!between.is_some_and(is_close));
        self.run = (run, offset + (start + name.text.len()) as u64);
        let sightings = &mut self.of(library).sightings;
        sightings.extend((sightings.len() < MOST_SIGHTINGS).then_some(Sighting { name, run }));
    }
}

pub fn scan<'a>(
    knowledge: &'a Knowledge<'a>,
    file: &mut (impl Read + Seek),
    elf: &Elf,
    with_names: bool,
) -> Result<Found<'a>> {
    let mut found = Found::default();
    let names = with_names.then(|| NameFinder::new(knowledge));
    for range in &elf.text {
        for_each_window(file, range, |window, offset| {
            let markers = memmem::find_iter(window, MARKER);
            found.records.extend(markers.filter_map(|at| record_at(&window[at..])));
            if found.records.len() > MOST_RECORDS {
                return Err(Error::new(format!("it has over {MOST_RECORDS} records")));
            }
            names.iter().try_for_each(|names| names.search(window, offset, offset == range.start, &mut found))
        })?;
    }
    if with_names && elf.code.end - elf.code.start <= MOST_CODE_BYTES {
        for_each_window(file, &elf.code, |window, _| find_files_in_code(knowledge, window, &mut found))?;
    }
    Ok(found)
}

/// Calls `visit` with each window of `range`, and with the window's offset in the file.
fn for_each_window(
    file: &mut (impl Read + Seek),
    range: &Range<u64>,
    mut visit: impl FnMut(&[u8], u64) -> Result<()>,
) -> Result<()> {
    let length_from = |start: u64| (range.end - start).min(WINDOW + LONGEST_RECORD as u64) as usize;
    let mut buffer = vec![0; length_from(range.start)];
    for start in range.clone().step_by(WINDOW as usize) {
        let window = &mut buffer[..length_from(start)];
        let read = file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(window));
        read.context(|| "cannot read it")?;
        visit(window, start)?;
    }
    Ok(())
}

/// Finds x86-64's `movabs` with the first eight bytes of a library's file name.
fn find_files_in_code<'a>(knowledge: &'a Knowledge<'a>, code: &[u8], found: &mut Found<'a>) -> Result<()> {
    for at in memmem::find_iter(code, b"lib") {
        if let Some([0x48 | 0x49, 0xB8..=0xBF, start @ ..]) = code.get(at.saturating_sub(2)..at + 8)
            && let Some(library) = knowledge.library_starting_with(start)?
        {
            found.of(library).is_named = true;
        }
    }
    Ok(())
}

/// Each word with `.so` in it, and the byte that follows the word.
pub fn file_names(text: &[u8]) -> impl Iterator<Item = (&str, Option<u8>)> {
    let length = |bytes: &mut dyn Iterator<Item = &u8>| {
        bytes.take(LONGEST_NAME).take_while(|byte| is_in_name(**byte) || b".-".contains(byte)).count()
    };
    memmem::find_iter(text, b".so").filter_map(move |at| {
        let (start, end) = (at - length(&mut text[..at].iter().rev()), at + length(&mut text[at..].iter()));
        Some((str::from_utf8(&text[start..end]).ok()?, text.get(end).copied()))
    })
}

fn record_at(bytes: &[u8]) -> Option<String> {
    let words = &bytes[MARKER.len()..bytes.len().min(LONGEST_RECORD)];
    str::from_utf8(&words[..memchr::memchr(0, words)?]).ok().map(str::to_owned)
}

struct NameFinder<'a> {
    knowledge: &'a Knowledge<'a>,
    /// The libraries' prefixes. One that starts with another prefix is left out.
    prefixes: Vec<memmem::Finder<'a>>,
    /// Whether a library has no prefixes, so that any whole string may be one of its names.
    tries_every_string: bool,
}

impl<'a> NameFinder<'a> {
    fn new(knowledge: &'a Knowledge<'a>) -> Self {
        let libraries = &knowledge.specs.libraries;
        let all = libraries.iter().flat_map(|spec| &spec.about.prefixes);
        let all = BTreeSet::from_iter(all.filter(|it| !it.is_empty()));
        let is_shortest =
            |it: &&&String| !all.iter().any(|other| other != *it && it.starts_with(other.as_str()));
        Self {
            knowledge,
            prefixes: all.iter().filter(is_shortest).map(|prefix| memmem::Finder::new(*prefix)).collect(),
            tries_every_string: libraries.iter().any(|spec| spec.about.prefixes.is_empty()),
        }
    }

    fn search(&self, window: &[u8], offset: u64, is_first: bool, found: &mut Found<'a>) -> Result<()> {
        for spec in &self.knowledge.specs.libraries {
            if spec.about.linked_in.iter().any(|text| memmem::find(window, text.as_bytes()).is_some()) {
                found.linked_in.insert(&spec.name);
            }
        }
        for (file, _) in file_names(window).filter(|(_, next)| *next == Some(0)) {
            if let Some(library) = self.knowledge.library_in_file(file)? {
                let seen = found.of(library);
                seen.is_named = true;
                seen.files.extend((seen.files.len() < MOST_SIGHTINGS).then(|| library.plain_file(file)));
            }
        }
        if self.tries_every_string {
            for string in window.split_inclusive(|byte| *byte == 0).skip(usize::from(!is_first)) {
                if let Some((library, name)) = self.look_up(string.strip_suffix(b"\0").unwrap_or_default())? {
                    found.of(library).names.insert(name.text, name);
                }
            }
        }
        // A C string ends in a zero, and may be the tail of a longer string. Rust's strings have no zero, so
        // those names count only if another name touches them.
        let starts = self.starts(window);
        let (mut previous_end, mut unconfirmed) = (None, None);
        for (position, &start) in starts.iter().enumerate() {
            let rest = &window[start..window.len().min(start + LONGEST_NAME)];
            let end = start + rest.iter().position(|byte| !is_in_name(*byte)).unwrap_or(rest.len());
            let later = starts[position + 1..].iter().take(MOST_STARTS_IN_A_NAME).filter(|next| **next < end);
            let mut is_whole = false;
            for &end in [end].iter().chain(later) {
                let Some(name) = self.look_up(&window[start..end])? else { continue };
                let follows_one = previous_end == Some(start);
                if let Some((name, start)) = unconfirmed.take().filter(|_| follows_one) {
                    found.add(name, window, offset, start);
                }
                is_whole = follows_one || window.get(end) == Some(&0);
                match is_whole {
                    true => found.add(name, window, offset, start),
                    false => unconfirmed = Some((name, start)),
                }
                previous_end = Some(end);
                break;
            }
            if !is_whole && (offset + start as u64).is_multiple_of(PIECE_BYTES as u64) {
                // The last piece of a section has nothing after it. Elsewhere, the next window sees what follows.
                let is_last = rest.len() == PIECE_BYTES && window.len() < WINDOW as usize + LONGEST_RECORD;
                self.add_piece(&[rest, if is_last { &[0] } else { &[] }].concat(), found)?;
            }
        }
        Ok(())
    }

    /// Adds the start of `bytes` if it is the first piece of a name. A piece that only one function starts with
    /// counts as that function's name.
    fn add_piece(&self, bytes: &[u8], found: &mut Found<'a>) -> Result<()> {
        let Some((piece, &[next, ..])) = bytes.split_at_checked(PIECE_BYTES) else { return Ok(()) };
        // Another constant follows a piece, often the next piece. Other text would continue a sentence or a longer
        // identifier.
        let is_next_piece = self.prefixes.iter().any(|it| bytes[PIECE_BYTES..].starts_with(it.needle()));
        let is_in_text = (next.is_ascii_graphic() || next.is_ascii_whitespace()) && !is_next_piece;
        let piece = str::from_utf8(piece).ok().filter(|piece| !is_in_text && piece.bytes().all(is_in_name));
        let Some((library, names)) = piece.map_or(Ok(None), |it| self.knowledge.completing(it))? else {
            return Ok(());
        };
        if names.iter().all(|name| name.text.as_bytes().get(PIECE_BYTES) != Some(&next)) {
            let seen = found.of(library);
            seen.has_pieces = true;
            if names.iter().all(|name| name.function == names[0].function) {
                seen.names.insert(names[0].text, names[0]);
            }
        }
        Ok(())
    }

    /// Where a name may start, in order.
    fn starts(&self, window: &[u8]) -> Vec<usize> {
        let mut starts = Vec::new();
        for at in self.prefixes.iter().flat_map(|prefix| prefix.find_iter(window)) {
            let underscores = window[..at].iter().rev().take(2).take_while(|byte| **byte == b'_').count();
            starts.extend(at - underscores..=at);
        }
        starts.sort_unstable();
        starts
    }

    fn look_up(&self, bytes: &[u8]) -> Result<Option<(&'a Known<'a>, Name<'a>)>> {
        let is_name = (1..=LONGEST_NAME).contains(&bytes.len()) && bytes.iter().all(|byte| is_in_name(*byte));
        str::from_utf8(bytes).ok().filter(|_| is_name).map_or(Ok(None), |name| self.knowledge.declaring(name))
    }
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
