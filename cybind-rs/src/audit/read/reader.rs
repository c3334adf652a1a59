//! What the readers of binaries, wheels and folders share: the inventory that they fill, and its limits.

use std::collections::BTreeSet;
use std::io::{self, Read};

use crate::audit::inventory::{Component, Inventory};
use crate::audit::known::Knowledge;
use crate::audit::outcome::quoted;
use crate::audit::packages::Package;
use crate::base::error::{Context, Error, Result};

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
    pub vendor_files: BTreeSet<String>,
    pub names: usize,
}

impl Reader<'_> {
    /// Returns the component's position in the inventory.
    pub fn add_component(&mut self, package: Package) -> usize {
        let is_vendor = !package.version.is_empty() && self.knowledge.ships(&package.name, None);
        self.inventory.components.push(Component { package, is_vendor, ..Component::default() });
        self.inventory.components.len() - 1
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

pub fn start_of(file: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    file.take(START_BYTES).read_to_end(&mut start).map(|_| start)
}

pub fn read_text(file: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    file.take(MOST_TEXT_BYTES + 1).read_to_end(&mut bytes).context(|| "cannot read it")?;
    if bytes.len() as u64 > MOST_TEXT_BYTES {
        return Err(Error::new(format!("it is over the limit of {} MiB", MOST_TEXT_BYTES >> 20)));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
