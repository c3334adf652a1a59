//! Reads a target into inventories. Nothing in the target is loaded, imported or run, and no size that it
//! states is trusted.

mod binary;
mod claims;
mod elf;
mod environments;
mod fatbin;
mod folder;
mod names;
mod python;
mod reader;
mod records;
mod search;
mod stated;
mod text;
mod tree;
mod walk;
mod wheel;

use std::fs::{self, File};
use std::io::Seek;
use std::path::{Path, PathBuf};

pub use self::elf::Exports;
pub use self::fatbin::{Architecture, Fatbin, GpuCode, Image, Reach};
pub use self::reader::file_name;
use self::reader::{Reader, start_of, unsupported};
pub use self::records::Recorded;
use self::search::Search;
use self::tree::Tree;
use super::inventory::{Inventory, Supply};
use super::knowledge::Knowledge;
use super::outcome::TargetKind;
use crate::base::error::{Context, Result};

/// Calls `visit` with each part of the target that gets a verdict of its own. `library_path` has the folders of
/// `LD_LIBRARY_PATH`.
pub fn target<'a>(
    knowledge: &'a Knowledge<'a>,
    library_path: &[PathBuf],
    path: &Path,
    mut visit: impl FnMut(Inventory<'a>) -> Result<()>,
) -> Result<()> {
    let metadata = fs::metadata(path).context(|| "cannot read it")?;
    if metadata.is_dir() {
        environments::read_all(knowledge, library_path, path, visit)
    } else if metadata.is_file() {
        visit(read_file(knowledge, path)?)
    } else {
        Err(unsupported("it is neither a file nor a folder"))
    }
}

fn read_file<'a>(knowledge: &'a Knowledge<'a>, path: &Path) -> Result<Inventory<'a>> {
    let mut file = File::open(path).context(|| "cannot read it")?;
    let start = start_of(&mut file).context(|| "cannot read it")?;
    file.rewind().context(|| "cannot read it")?;
    let (shown, name) = (path.display().to_string(), path.file_name().unwrap_or_default().to_string_lossy());
    if elf::is_supported(&start) {
        let mut reader = Reader::new(knowledge, shown, TargetKind::Binary, Supply::Anywhere);
        let real = path.canonicalize().context(|| "cannot read it")?;
        let owner = reader.add_loose_owner(&name);
        reader.add_binary(owner, &name, &real, &mut file)?;
        reader.follow_search_paths(&Search::beside(&Tree::host(), real.parent().unwrap_or(&real)))?;
        Ok(reader.finish())
    } else if start.starts_with(b"PK") || name.ends_with(".whl") {
        let mut reader = Reader::new(knowledge, shown, TargetKind::Wheel, Supply::Installer);
        reader.read_wheel(file, &name)?;
        reader.follow_search_paths(&Search::in_wheels())?;
        Ok(reader.finish())
    } else if start.starts_with(elf::MAGIC) {
        Err(unsupported("it is an ELF file, but not a 64-bit little-endian one"))
    } else if start.starts_with(b"MZ") {
        Err(unsupported("it is a Windows binary"))
    } else {
        Err(unsupported("it is not an ELF file, a wheel or a folder"))
    }
}
