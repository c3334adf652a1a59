//! Reads a wheel, one entry at a time.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Take};

use zip::ZipArchive;

use super::elf;
use super::reader::{Reader, foreign_system, read_text, start_of, unsupported};
use crate::audit::outcome::{TargetKind, quoted};
use crate::audit::packages::Package;
use crate::base::error::{Context, Error, Result};

/// The largest real wheels have a list of entries of a tenth of this.
const MOST_LIST_BYTES: u64 = 24 << 20;
/// A wheel may unpack to this much, or to `MOST_GROWTH` times its size. Real ones grow up to tenfold.
const ALWAYS_UNPACKED_BYTES: u64 = 256 << 20;
const MOST_GROWTH: u64 = 100;
/// A larger binary is unpacked into a temporary file.
const MOST_BYTES_IN_MEMORY: usize = 32 << 20;

impl Reader<'_> {
    pub(super) fn read_wheel(&mut self, file: File, file_name: &str) -> Result<()> {
        self.inventory.kind = TargetKind::Wheel;
        let size = file.metadata().context(|| "cannot read it")?.len();
        let left = Cell::new(MOST_LIST_BYTES);
        let archive = ZipArchive::new(BufReader::new(Limited { file, left: &left }));
        let mut archive = archive.map_err(|cause| damaged(Error::new(cause)))?;
        left.set(u64::MAX);

        let (mut entries, mut unpacked) = (Vec::new(), 0_u64);
        for position in 0..archive.len() {
            let entry = archive.by_index_raw(position).map_err(|cause| damaged(Error::new(cause)))?;
            unpacked = unpacked.saturating_add(entry.size());
            if entry.is_file() {
                entries.push((position, String::from_utf8_lossy(entry.name_raw()).into_owned()));
            }
        }
        if unpacked > ALWAYS_UNPACKED_BYTES.max(size.saturating_mul(MOST_GROWTH)) {
            return Err(Error::new(format!(
                "it would unpack to {} MiB, over {MOST_GROWTH} times its size, as no real wheel does",
                unpacked >> 20
            )));
        }
        if let Some(system) = system_of(file_name, entries.iter().map(|(_, path)| path.as_str())) {
            return Err(Error::new(format!("it is a {system} wheel")).help("audit the package's Linux wheel"));
        }

        let is_metadata =
            |path: &str| path.strip_suffix(".dist-info/METADATA").is_some_and(|it| !it.contains('/'));
        let metadata = entries.iter().find(|(_, path)| is_metadata(path));
        let (position, path) =
            metadata.ok_or_else(|| unsupported("it is a zip archive, but has no wheel's METADATA"))?;
        let text = open(&mut archive, *position).and_then(read_text);
        let text = text.map_err(|it| damaged(it.context(quoted(path))))?;
        let package = Package::from_metadata(&text, |name| self.is_wanted(name));
        let owner = self
            .add_component(package.ok_or_else(|| damaged(Error::new("METADATA has no name and version")))?);

        for (position, path) in &entries {
            let in_entry = |error: Error| damaged(error.context(quoted(path)));
            let mut entry = open(&mut archive, *position).map_err(in_entry)?;
            if self.may_state_release(path) {
                self.add_stated_release(owner, path, &read_text(entry).map_err(in_entry)?);
                continue;
            }
            let start = start_of(&mut entry).context(|| "cannot read it").map_err(in_entry)?;
            if elf::is_supported(&start) {
                let mut copy = tempfile::spooled_tempfile(MOST_BYTES_IN_MEMORY);
                io::copy(&mut start.chain(&mut entry), &mut copy)
                    .context(|| "cannot unpack it")
                    .map_err(in_entry)?;
                if entry.limit() == 0 {
                    return Err(in_entry(Error::new("it is longer than the archive states")));
                }
                let added = self.add_binary(owner, path, &mut copy);
                self.or_doubt(path, added)?;
            }
        }
        Ok(())
    }
}

/// Reads up to one byte more than the entry states, so that the reader reaches the end and compares the
/// checksum.
fn open<R: Read + Seek>(archive: &mut ZipArchive<R>, position: usize) -> Result<Take<impl Read>> {
    let entry = archive.by_index(position).context(|| "cannot unpack it")?;
    let size = entry.size();
    Ok(entry.take(size.saturating_add(1)))
}

/// The system that the wheel is for, unless that is Linux or any.
fn system_of<'p>(file_name: &str, paths: impl Iterator<Item = &'p str> + Clone) -> Option<&'static str> {
    let platform = file_name.rsplit('-').next().unwrap_or_default();
    if platform.starts_with("win") {
        Some("Windows")
    } else if platform.starts_with("macosx") {
        Some("macOS")
    } else if platform.contains("linux")
        || paths.clone().any(|it| it.contains(".so") && foreign_system(it).is_none())
    {
        None
    } else {
        paths.filter_map(foreign_system).next()
    }
}

fn damaged(cause: Error) -> Error {
    cause.context("it is a damaged archive").help("download or build the wheel again")
}

/// Fails once more than is `left` has been read.
struct Limited<'a> {
    file: File,
    left: &'a Cell<u64>,
}

impl Read for Limited<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        let too_long =
            || io::Error::other(format!("no list of entries in its last {} MiB", MOST_LIST_BYTES >> 20));
        self.left.set(self.left.get().checked_sub(count as u64).ok_or_else(too_long)?);
        Ok(count)
    }
}

impl Seek for Limited<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}
