//! Compiled code on disk.
//!
//! An entry is a checksum, the notes' length in 8 bytes, the notes and the code. The notes are separated by zero bytes:
//! each instantiated name and its symbol, then the globals that the code names (or `?`), and then the log.
//! The checksum covers the key as well, so an entry that is damaged, half written or under another's name is made again.
//! The time of an entry's last use is its access time, which is set here because many mounts do not update it.

use std::cmp::Reverse;
use std::fs::{self, File, FileTimes};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};

use crate::{Image, Result};

pub(super) const DEFAULT_LIMIT: u64 = 256 << 20;
/// What the smallest entry counts as. Each new entry lists the folder, so there must not be too many.
const LEAST_ENTRY_BYTES: u64 = 32 << 10;

#[derive(Debug, Clone)]
pub(super) struct Cache {
    pub folder: Option<PathBuf>,
    pub limit: u64,
}

/// A hash of all that decides a result.
#[derive(Clone)]
pub(super) struct Key(Sha256);

impl Key {
    /// Starts a key for the work of the tool in the file `library`.
    pub fn new(library: &Path) -> Option<Self> {
        // A library's version does not tell its patches apart.
        let file = fs::metadata(library).ok()?;
        let mut key = Self(Sha256::new_with_prefix("cybind-gpu cache 2"));
        key.add(format!("{:?}", (library, file.len(), file.modified().ok()?)));
        Some(key)
    }

    pub fn add(&mut self, part: impl AsRef<[u8]>) {
        self.0.update(part.as_ref().len().to_le_bytes());
        self.0.update(part);
    }

    fn name(&self) -> String {
        self.0.clone().finalize().iter().map(|byte| format!("{byte:02x}")).collect()
    }

    fn checksum(&self, contents: &[u8]) -> [u8; 32] {
        self.0.clone().chain_update(contents).finalize().into()
    }
}

impl Cache {
    /// The cached image, or else that of `make`. `key` gives `None` if it cannot tell what decides the result.
    pub fn get_or_make(
        &self,
        key: impl Fn() -> Option<Key>,
        make: impl FnOnce() -> Result<Image>,
    ) -> Result<Image> {
        let Some((folder, before)) = self.folder.as_ref().and_then(|folder| Some((folder, key()?))) else {
            return make();
        };
        let file = folder.join(before.name());
        // A cache that cannot be written only costs time, so failures to write it are ignored.
        if let Some(image) = read(&file, &before) {
            let _ = mark_used(&file);
            return Ok(image);
        }
        let image = make()?;
        // A header may have been edited meanwhile.
        if key().is_some_and(|after| after.name() == before.name()) {
            let symbols = image.symbols.iter().flat_map(|(name, symbol)| [&**name, symbol]);
            let globals = image.named_globals.as_ref().map_or("?".to_owned(), |names| names.join(" "));
            let notes = Vec::from_iter(symbols.chain([&*globals, image.log()])).join("\0");
            let contents = [&notes.len().to_le_bytes(), notes.as_bytes(), image.as_bytes()].concat();
            let entry = [&before.checksum(&contents)[..], &contents].concat();
            // An entry above the limit would push out all others, and then itself.
            if entry.len() as u64 <= self.limit {
                let _ = fs::create_dir_all(folder).and_then(|()| fs::write(&file, entry));
                let _ = mark_used(&file);
            }
            let _ = prune(folder, self.limit);
        }
        Ok(image)
    }
}

fn mark_used(file: &Path) -> io::Result<()> {
    File::options().write(true).open(file)?.set_times(FileTimes::new().set_accessed(SystemTime::now()))
}

/// Removes the least recently used entries until the rest fit `limit`. The folder's other files stay.
fn prune(folder: &Path, limit: u64) -> io::Result<()> {
    let is_key = |name: &str| name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    let mut entries = Vec::from_iter(fs::read_dir(folder)?.flatten().filter_map(|entry| {
        entry.file_name().to_str().filter(|name| is_key(name))?;
        let metadata = entry.metadata().ok().filter(|metadata| metadata.is_file())?;
        Some((Reverse(metadata.accessed().ok()?), metadata.len(), entry.path()))
    }));
    entries.sort();
    let mut total = 0;
    for (_, bytes, file) in entries {
        total += bytes.max(LEAST_ENTRY_BYTES);
        // Other programs name their files by a hash too.
        if total > limit && notes_length(&file).is_ok_and(|length| length < bytes) {
            let _ = fs::remove_file(file);
        }
    }
    Ok(())
}

fn notes_length(file: &Path) -> io::Result<u64> {
    let (mut file, mut checksum, mut length) = (File::open(file)?, [0; 32], [0; 8]);
    file.read_exact(&mut checksum)?;
    file.read_exact(&mut length)?;
    Ok(u64::from_le_bytes(length))
}

fn read(file: &Path, key: &Key) -> Option<Image> {
    let entry = fs::read(file).ok()?;
    let (checksum, contents) = entry.split_first_chunk()?;
    if *checksum != key.checksum(contents) {
        return None;
    }
    let (length, rest) = contents.split_first_chunk()?;
    let (notes, code) = rest.split_at_checked(usize::from_le_bytes(*length))?;
    // SAFETY: by the checksum, these are the bytes that the tool made.
    let mut image = unsafe { Image::from_bytes(code) }.ok()?;
    let mut notes = Vec::from_iter(str::from_utf8(notes).ok()?.split('\0').map(str::to_owned));
    let (log, globals) = (notes.pop()?, notes.pop()?);
    image.named_globals = (globals != "?").then(|| globals.split_whitespace().map(str::to_owned).collect());
    image.symbols = notes.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect();
    Some(image.with_log(log))
}
