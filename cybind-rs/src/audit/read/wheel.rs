//! Reads a wheel, one entry at a time.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Take};
use std::ops::RangeInclusive;
use std::path::Path;

use zip::ZipArchive;

use super::claims::Claim;
use super::reader::{Reader, foreign_system, read_text, start_of, unsupported};
use super::{elf, python};
use crate::audit::outcome::quoted;
use crate::audit::packages::Package;
use crate::audit::requirements::{PROCESSORS, PYTHONS};
use crate::base::error::{Context, Error, Result};

/// The largest real wheels have a list of entries of a tenth of this.
const MOST_LIST_BYTES: u64 = 24 << 20;
/// A wheel may unpack to this much, or to `MOST_GROWTH` times its size. Real ones grow up to tenfold.
const ALWAYS_UNPACKED_BYTES: u64 = 256 << 20;
const MOST_GROWTH: u64 = 100;
/// A larger binary is unpacked into a temporary file.
const MOST_BYTES_IN_MEMORY: usize = 32 << 20;

impl Reader<'_> {
    /// Returns the position of the wheel's package among the owners.
    pub(super) fn read_wheel(&mut self, file: File, file_name: &str) -> Result<usize> {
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
                let path = installed_path(&String::from_utf8_lossy(entry.name_raw())).to_owned();
                entries.push((position, path, Claim::of_entry(entry.size(), entry.crc32())));
            }
        }
        if unpacked > ALWAYS_UNPACKED_BYTES.max(size.saturating_mul(MOST_GROWTH)) {
            return Err(Error::new(format!(
                "it would unpack to {} MiB, over {MOST_GROWTH} times its size, as no real wheel does",
                unpacked >> 20
            )));
        }
        if let Some(system) = system_of(file_name)
            .or_else(|| system_by_files(file_name, entries.iter().map(|it| it.1.as_str())))
        {
            return Err(Error::new(format!("it is a {system} wheel")).help("audit the package's Linux wheel"));
        }

        let is_metadata =
            |path: &str| path.strip_suffix(".dist-info/METADATA").is_some_and(|it| !it.contains('/'));
        let metadata = entries.iter().find(|(_, path, _)| is_metadata(path));
        let (position, path, _) =
            metadata.ok_or_else(|| unsupported("it is a zip archive, but has no wheel's METADATA"))?;
        let text = open(&mut archive, *position).and_then(read_text);
        let text = text.map_err(|it| damaged(it.context(quoted(path))))?;
        let package = Package::from_metadata(&text, |name| self.is_wanted(name));
        let owner =
            self.add_owner(package.ok_or_else(|| damaged(Error::new("METADATA has no name and version")))?);
        self.keep(1 + self.inventory.owners[owner].package.requirements.len())?;
        self.inventory.owners[owner].pythons = pythons_of(file_name);
        self.processor = self.processor.or(processor_of(file_name));
        entries.iter().filter(|it| it.1.contains(".so")).for_each(|it| self.note_vendor_file(owner, &it.1));

        for (position, path, claim) in entries {
            let in_entry = |error: Error| damaged(error.context(quoted(&path)));
            let mut entry = open(&mut archive, position).map_err(in_entry)?;
            if self.may_state_release(&path) || python::is_searched(&path, entry.limit()) {
                self.add_text(Some(owner), &path, &read_text(entry).map_err(in_entry)?)?;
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
                let added = self.add_binary(owner, &path, Path::new(&path), &mut copy);
                self.or_doubt(&path, added)?;
                self.keep(1)?;
                self.wheel_files.entry(path).or_default().push((owner, claim));
            }
        }
        Ok(owner)
    }
}

/// Reads up to one byte more than the entry states, so that the reader reaches the end and compares the
/// checksum.
fn open<R: Read + Seek>(archive: &mut ZipArchive<R>, position: usize) -> Result<Take<impl Read>> {
    let entry = archive.by_index(position).context(|| "cannot unpack it")?;
    let size = entry.size();
    Ok(entry.take(size.saturating_add(1)))
}

/// Where an entry is installed, from `site-packages` on.
fn installed_path(entry: &str) -> &str {
    let inside = entry.split_once(".data/").filter(|(folder, _)| !folder.contains('/'));
    inside.and_then(|(_, it)| it.strip_prefix("platlib/").or(it.strip_prefix("purelib/"))).unwrap_or(entry)
}

fn platform_tag(file_name: &str) -> &str {
    file_name.rsplit('-').next().unwrap_or_default()
}

pub fn processor_of(file_name: &str) -> Option<&'static str> {
    let platform = platform_tag(file_name);
    PROCESSORS.into_iter().find(|processor| platform.contains("linux") && platform.contains(processor))
}

/// The minor versions of Python 3 that a wheel's tags allow.
fn pythons_of(file_name: &str) -> RangeInclusive<u64> {
    let mut tags = file_name.rsplit('-').skip(1);
    let (abi, python) = (tags.next(), tags.next());
    match python.and_then(|tag| tag.strip_prefix("cp3")?.parse().ok()) {
        Some(minor) if abi == Some("abi3") => minor..=minor.max(*PYTHONS.end()),
        Some(minor) => minor..=minor,
        None => PYTHONS,
    }
}

/// The system that a wheel's name says it is for, unless that is Linux or any.
pub fn system_of(file_name: &str) -> Option<&'static str> {
    let systems = [("win", "Windows"), ("macosx", "macOS")];
    systems.into_iter().find(|(tag, _)| platform_tag(file_name).starts_with(tag)).map(|(_, system)| system)
}

/// The same for a wheel that was renamed, or that is tagged for any system.
fn system_by_files<'p>(
    file_name: &str,
    paths: impl Iterator<Item = &'p str> + Clone,
) -> Option<&'static str> {
    let has_ours = paths.clone().any(|it| it.contains(".so") && foreign_system(it).is_none());
    paths
        .filter_map(foreign_system)
        .next()
        .filter(|_| !has_ours && !platform_tag(file_name).contains("linux"))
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
