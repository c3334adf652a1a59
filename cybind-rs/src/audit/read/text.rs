//! Finds records, and the names of functions, among a binary's strings.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use memchr::memmem;

use super::elf::LONGEST_NAME;
use crate::audit::known::{Knowledge, Known, Name};
use crate::base::error::{Context, Error, Result};

const MARKER: &[u8] = b"\0cybind-record ";
const WINDOW: u64 = 1 << 20;
/// Windows overlap by this much, so nothing shorter is cut in two.
const LONGEST_RECORD: usize = 1024;
const MOST_RECORDS: usize = 50_000;
/// A prefix may also occur inside a name, as `cu` does in `cuOccupancy`, or follow underscores.
const MOST_STARTS_IN_A_NAME: usize = 6;

#[derive(Default)]
pub struct Found<'a> {
    /// The text of each record, starting at its format number.
    pub records: BTreeSet<String>,
    /// By the library's name.
    pub names: BTreeMap<&'a str, (&'a Known<'a>, BTreeMap<&'a str, Name<'a>>)>,
    /// The libraries whose `linked_in` text is there.
    pub linked_in: BTreeSet<&'a str>,
}

pub fn scan<'a>(
    knowledge: &'a Knowledge<'a>,
    file: &mut (impl Read + Seek),
    ranges: &[Range<u64>],
    with_names: bool,
) -> Result<Found<'a>> {
    let (mut found, mut window) = (Found::default(), Vec::new());
    let names = with_names.then(|| NameFinder::new(knowledge));
    for range in ranges {
        for start in range.clone().step_by(WINDOW as usize) {
            window.resize((range.end - start).min(WINDOW + LONGEST_RECORD as u64) as usize, 0);
            let read = file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(&mut window));
            read.context(|| "cannot read it")?;
            let markers = memmem::find_iter(&window, MARKER);
            found.records.extend(markers.filter_map(|at| record_at(&window[at..])));
            if found.records.len() > MOST_RECORDS {
                return Err(Error::new(format!("it has over {MOST_RECORDS} records")));
            }
            if let Some(names) = &names {
                names.search(&window, start == range.start, &mut found)?;
            }
        }
    }
    Ok(found)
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

    fn search(&self, window: &[u8], is_first: bool, found: &mut Found<'a>) -> Result<()> {
        for spec in &self.knowledge.specs.libraries {
            if spec.about.linked_in.iter().any(|text| memmem::find(window, text.as_bytes()).is_some()) {
                found.linked_in.insert(&spec.name);
            }
        }
        let mut keep = |(known, name): (&'a Known<'a>, Name<'a>)| {
            let (_, names) = found.names.entry(&known.spec.name).or_insert_with(|| (known, BTreeMap::new()));
            names.insert(name.text, name);
        };
        if self.tries_every_string {
            for string in window.split_inclusive(|byte| *byte == 0).skip(usize::from(!is_first)) {
                let whole = string.strip_suffix(b"\0").unwrap_or_default();
                self.look_up(whole)?.into_iter().for_each(&mut keep);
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
            for &end in [end].iter().chain(later) {
                let Some(name) = self.look_up(&window[start..end])? else { continue };
                let follows_one = previous_end == Some(start);
                unconfirmed.take().filter(|_| follows_one).into_iter().for_each(&mut keep);
                match follows_one || window.get(end) == Some(&0) {
                    true => keep(name),
                    false => unconfirmed = Some(name),
                }
                previous_end = Some(end);
                break;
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
