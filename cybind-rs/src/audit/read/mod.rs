//! Reads a target into an inventory. Nothing in the target is loaded, imported or run, and no size that it
//! states is trusted.

mod binary;
mod elf;
mod folder;
mod reader;
mod records;
mod stated;
mod text;
mod walk;
mod wheel;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Seek;
use std::path::Path;

pub use self::elf::Exports;
use self::reader::{Reader, start_of, unsupported};
pub use self::records::Recorded;
use super::inventory::{Component, Inventory};
use super::known::Knowledge;
use super::outcome::{Notes, TargetKind};
use super::packages::Package;
use crate::base::error::{Context, Result};

pub fn target<'a>(knowledge: &'a Knowledge<'a>, path: &Path) -> Result<Inventory<'a>> {
    let (kind, components, installed) = (TargetKind::Binary, Vec::new(), Vec::new());
    let inventory = Inventory { kind, components, installed, notes: Notes::default() };
    let mut reader = Reader { knowledge, inventory, vendor_files: BTreeSet::new(), names: 0 };
    let metadata = fs::metadata(path).context(|| "cannot read it")?;
    if metadata.is_dir() {
        reader.read_folder(path)?;
    } else if metadata.is_file() {
        reader.read_file(path)?;
    } else {
        return Err(unsupported("it is neither a file nor a folder"));
    }
    reader.inventory.components.iter_mut().for_each(Component::finish);
    Ok(reader.inventory)
}

impl Reader<'_> {
    fn read_file(&mut self, path: &Path) -> Result<()> {
        let mut file = File::open(path).context(|| "cannot read it")?;
        let start = start_of(&mut file).context(|| "cannot read it")?;
        file.rewind().context(|| "cannot read it")?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if elf::is_supported(&start) {
            let owner = self.add_component(Package { name: name.to_string(), ..Package::default() });
            self.add_binary(owner, &name, &mut file)
        } else if start.starts_with(b"PK") || name.ends_with(".whl") {
            self.read_wheel(file, &name)
        } else if start.starts_with(elf::MAGIC) {
            Err(unsupported("it is an ELF file, but not a 64-bit little-endian one"))
        } else if start.starts_with(b"MZ") {
            Err(unsupported("it is a Windows binary"))
        } else {
            Err(unsupported("it is not an ELF file, a wheel or a folder"))
        }
    }
}
