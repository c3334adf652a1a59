//! Asks pip's index about wheels, and reads parts of them, through one Python that runs `index.py`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::pip;

/// A wheel's headers lie together, and take one to six blocks.
const BLOCK_BYTES: u64 = 128 << 10;

/// A connection to pip's index. If an answer is `None`, the caller runs `pip download` instead, which
/// explains the failure.
pub struct Index {
    python: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

/// A wheel in the index.
#[derive(Deserialize)]
pub struct Link {
    pub version: String,
    /// Only if the index states it.
    pub sha256: Option<String>,
    url: String,
}

#[derive(Deserialize)]
struct Range {
    length: usize,
    /// The size of the whole file.
    size: u64,
}

impl Index {
    pub fn start() -> Option<Self> {
        pip::pythons().iter().find_map(|program| {
            let mut command = Command::new(program);
            command.args(["-c", include_str!("index.py")]).args(pip::options(&pip::header_platforms()));
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
            let mut python = command.spawn().ok()?;
            let (requests, answers) = (python.stdin.take()?, BufReader::new(python.stdout.take()?));
            let mut index = Self { python, requests, answers };
            index.answer::<String>()?;
            pip::use_python(program);
            Some(index)
        })
    }

    pub fn versions(&mut self, package: &str) -> Option<Vec<String>> {
        self.ask(json!({ "versions": package }))
    }

    /// The wheel of `{package}{specifier}` that has the hash `pinned`, or else the one that pip would
    /// download.
    pub fn find(&mut self, package: &str, specifier: &str, pinned: Option<&str>) -> Option<Link> {
        self.ask(json!({ "find": [package, specifier, pinned] }))
    }

    pub fn open<'a>(&'a mut self, link: &'a Link) -> Option<RemoteFile<'a>> {
        let (first, size) = self.block(&link.url, 0)?;
        Some(RemoteFile { index: self, url: &link.url, size, position: 0, blocks: [(0, first)].into() })
    }

    /// The bytes of a block, and the size of the whole file.
    fn block(&mut self, url: &str, number: u64) -> Option<(Vec<u8>, u64)> {
        let first = number * BLOCK_BYTES;
        let Range { length, size } = self.ask(json!({ "read": [url, first, first + BLOCK_BYTES - 1] }))?;
        let mut bytes = vec![0; length];
        self.answers.read_exact(&mut bytes).ok()?;
        (length as u64 == size.checked_sub(first)?.min(BLOCK_BYTES)).then_some((bytes, size))
    }

    fn ask<T: DeserializeOwned>(&mut self, request: Value) -> Option<T> {
        self.requests.write_all(format!("{request}\n").as_bytes()).ok()?;
        self.answer()
    }

    fn answer<T: DeserializeOwned>(&mut self) -> Option<T> {
        let mut line = String::new();
        self.answers.read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }
}

impl Drop for Index {
    fn drop(&mut self) {
        // The process has nothing to save, and may have ended already.
        let _ = self.python.kill().and_then(|()| self.python.wait());
    }
}

/// A file on a server, of which only the blocks that are read get downloaded.
pub struct RemoteFile<'a> {
    index: &'a mut Index,
    url: &'a str,
    size: u64,
    position: u64,
    blocks: BTreeMap<u64, Vec<u8>>,
}

impl Read for RemoteFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.size {
            return Ok(0);
        }
        let block = match self.blocks.entry(self.position / BLOCK_BYTES) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => match self.index.block(self.url, *new.key()) {
                Some((bytes, size)) if size == self.size => new.insert(bytes),
                _ => return Err(io::Error::other("the server refused a range")),
            },
        };
        let count = (&block[(self.position % BLOCK_BYTES) as usize..]).read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for RemoteFile<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
