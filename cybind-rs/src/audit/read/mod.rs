//! Reads a target into an inventory. Nothing of it is loaded, imported or run, and no size that it
//! states is trusted.

mod binary;
mod elf;
mod folder;
mod records;
mod stated;
mod text;
mod walk;
mod wheel;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::Path;

pub use self::elf::Exports;
pub use self::records::Recorded;
use super::inventory::{Component, Inventory};
use super::known::Knowledge;
use super::outcome::{Remarks, TargetKind, quoted};
use super::packages::Package;
use crate::base::error::{Context, Error, Result};

/// Of a file of metadata. The longest real lists of files have a tenth of it.
const MOST_TEXT_BYTES: u64 = 32 << 20;
/// Of a whole target. An environment with PyTorch has a fiftieth of it.
const MOST_NAMES: usize = 500_000;
/// Enough of a file to tell its kind.
const START_BYTES: u64 = 6;

struct Reader<'a> {
    knowledge: &'a Knowledge<'a>,
    inventory: Inventory<'a>,
    /// The names of the files in the vendor's packages, up to `.so`.
    vendor_files: BTreeSet<String>,
    names: usize,
}

pub fn target<'a>(knowledge: &'a Knowledge<'a>, path: &Path) -> Result<Inventory<'a>> {
    let (kind, components, installed) = (TargetKind::Binary, Vec::new(), Vec::new());
    let inventory = Inventory { kind, components, installed, remarks: Remarks::default() };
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
        let start = start_of(&mut file)
            .and_then(|start| file.rewind().map(|()| start))
            .context(|| "cannot read it")?;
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

    /// Gives its position.
    fn add_component(&mut self, package: Package) -> usize {
        let is_vendors = !package.version.is_empty() && self.knowledge.ships(&package.name, None);
        self.inventory.components.push(Component { package, is_vendors, ..Component::default() });
        self.inventory.components.len() - 1
    }

    /// Whether a requirement of this name can choose a library's version.
    fn is_wanted(&self, package: &str) -> bool {
        self.knowledge.is_toolkit(package) || self.knowledge.ships(package, None)
    }

    /// Counts what the inventory holds, so that no target fills the memory.
    fn keep(&mut self, names: usize) -> Result<()> {
        self.names += names;
        if self.names > MOST_NAMES {
            return Err(
                Error::new(format!("it uses over {MOST_NAMES} names")).help("audit its parts one at a time")
            );
        }
        Ok(())
    }

    /// One unreadable file among many leaves the answer open, and the others are still read.
    fn or_doubt<T>(&mut self, path: &str, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error) if self.names > MOST_NAMES => Err(error),
            Err(error) => {
                self.inventory.remarks.doubt(format!("{} is left out: {}.", quoted(path), error.message()));
                Ok(None)
            }
        }
    }
}

fn unsupported(what: &str) -> Error {
    Error::new(what).help("`audit` reads Python environments, wheels and ELF files, all for 64-bit Linux")
}

/// The system that a file is a binary of, by its name, unless that is Linux.
fn foreign_system(path: &str) -> Option<&'static str> {
    match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
        "pyd" | "dll" => Some("Windows"),
        "dylib" => Some("macOS"),
        _ => path.ends_with("-darwin.so").then_some("macOS"),
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn start_of(file: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    file.take(START_BYTES).read_to_end(&mut start).map(|_| start)
}

fn read_text(file: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    file.take(MOST_TEXT_BYTES + 1).read_to_end(&mut bytes).context(|| "cannot read it")?;
    if bytes.len() as u64 > MOST_TEXT_BYTES {
        return Err(Error::new(format!("it is over the limit of {} MiB", MOST_TEXT_BYTES >> 20)));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
