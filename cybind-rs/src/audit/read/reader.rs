//! What the readers of binaries, wheels and folders share: the inventory that they fill, and its limits.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::claims::Claims;
use crate::audit::inventory::{Inventory, Owner, Supply};
use crate::audit::knowledge::Knowledge;
use crate::audit::known::split_file_name;
use crate::audit::outcome::{TargetKind, quoted};
use crate::audit::packages::Package;
use crate::audit::requirements::{self, PYTHONS};
use crate::base::error::{Context, Error, Result};
use crate::base::files::decode_text;
use crate::headers::wheels::normalized;
use crate::spec;

/// The limit for one metadata file. The longest real `RECORD` files have a tenth of it.
const MOST_TEXT_BYTES: u64 = 32 << 20;
/// The limit for a whole target. An environment with PyTorch has a fiftieth of it.
pub const MOST_NAMES: usize = 500_000;
/// Enough of a file to tell its kind.
const START_BYTES: u64 = 6;

pub struct Reader<'a> {
    pub knowledge: &'a Knowledge<'a>,
    pub inventory: Inventory<'a>,
    /// The names of the files in the vendor's packages, up to `.so`.
    vendor_files: BTreeSet<String>,
    /// The position of each installed library, by its real path or its path in a wheel. `None` for a file on a
    /// search path that turned out to be no library.
    pub installed_at: HashMap<PathBuf, Option<usize>>,
    /// The binaries of the wheels that have been read.
    pub wheel_files: Claims,
    /// The processor that the target is for, as Python names it.
    pub processor: Option<&'static str>,
    names: usize,
}

impl<'a> Reader<'a> {
    pub fn new(knowledge: &'a Knowledge<'a>, name: String, kind: TargetKind, supply: Supply) -> Self {
        let (owners, binaries, installed, mismatches, fakes, stubs, notes) = Default::default();
        let inventory =
            Inventory { name, kind, supply, owners, binaries, installed, mismatches, fakes, stubs, notes };
        let (vendor_files, installed_at, wheel_files) = Default::default();
        Self { knowledge, inventory, vendor_files, installed_at, wheel_files, processor: None, names: 0 }
    }

    pub fn finish(mut self) -> Inventory<'a> {
        for owner in &mut self.inventory.owners {
            owner.installations =
                requirements::installations(&owner.package, owner.pythons.clone(), self.processor);
        }
        self.inventory
    }

    /// Returns the owner's position in the inventory.
    pub fn add_owner(&mut self, package: Package) -> usize {
        let (label, is_vendor) =
            (package.label(), package.is_real() && self.knowledge.ships(&package.name, None));
        let (stated, installations) = Default::default();
        self.inventory.owners.push(Owner {
            package,
            label,
            is_vendor,
            stated,
            pythons: PYTHONS,
            installations,
        });
        self.inventory.owners.len() - 1
    }

    /// Adds the owner of a file that belongs to no package.
    pub fn add_loose_owner(&mut self, path: &str) -> usize {
        self.add_owner(Package { name: path.to_owned(), ..Package::default() })
    }

    /// Remembers the binary at `path` if it is in one of the vendor's packages, so that imports from it are checked.
    pub fn note_vendor_file(&mut self, owner: usize, path: &str) {
        let Owner { package, is_vendor, .. } = &self.inventory.owners[owner];
        let mut patterns = self.knowledge.specs.project.audit.vendor.iter();
        if *is_vendor || patterns.any(|pattern| spec::matches(pattern, &normalized(&package.name))) {
            self.vendor_files.insert(split_file_name(file_name(path)).0.to_owned());
        }
    }

    pub fn is_in_vendor_package(&self, file: &str) -> bool {
        file.contains(".so") && self.vendor_files.contains(split_file_name(file).0)
    }

    /// Whether a requirement of this name can choose a library's version.
    pub fn is_wanted(&self, package: &str) -> bool {
        self.knowledge.is_toolkit(package) || self.knowledge.ships(package, None)
    }

    /// Counts what the inventory holds, so that no target fills the memory.
    pub fn keep(&mut self, names: usize) -> Result<()> {
        self.names += names;
        if self.names > MOST_NAMES {
            let error = Error::new(format!("it uses over {MOST_NAMES} names"));
            return Err(error.help("audit its parts one at a time"));
        }
        Ok(())
    }

    /// Notes something that could not be read, which keeps the target from being called free of breaks.
    pub fn doubt(&mut self, sentence: String) {
        self.inventory.notes.doubt(sentence);
    }

    /// Turns the failure to read one file into a doubt, so that the other files are still read.
    pub fn or_doubt<T>(&mut self, path: &str, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error) if self.names > MOST_NAMES => Err(error),
            Err(error) => {
                self.doubt(format!("{} is left out: {}.", quoted(path), error.message()));
                Ok(None)
            }
        }
    }
}

pub fn unsupported(what: &str) -> Error {
    Error::new(what).help("`audit` reads Python environments, wheels and ELF files, all for 64-bit Linux")
}

/// The system other than Linux that a binary is for, judged by its name.
pub fn foreign_system(path: &str) -> Option<&'static str> {
    match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
        "pyd" | "dll" => Some("Windows"),
        "dylib" => Some("macOS"),
        _ => path.ends_with("-darwin.so").then_some("macOS"),
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The part of `path` before its last `/`. It is empty if there is none.
pub fn folder_name(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Joins `folder` and `path`, and resolves each `..`.
pub fn joined(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

pub fn start_of(file: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    file.take(START_BYTES).read_to_end(&mut start).map(|_| start)
}

pub fn read_file_text(path: &Path) -> Result<String> {
    File::open(path).context(|| "cannot read it").and_then(read_text)
}

pub fn read_text(file: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    file.take(MOST_TEXT_BYTES + 1).read_to_end(&mut bytes).context(|| "cannot read it")?;
    if bytes.len() as u64 > MOST_TEXT_BYTES {
        return Err(Error::new(format!("it is over the limit of {} MiB", MOST_TEXT_BYTES >> 20)));
    }
    Ok(decode_text(&bytes))
}
