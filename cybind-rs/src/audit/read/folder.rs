//! Reads a Python or conda environment, or any other folder, and tells which package each file is of.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::claims::{Claim, Claims};
use super::reader::{
    MOST_NAMES, Reader, file_name, folder_name, foreign_system, joined, read_file_text, start_of,
};
use super::tree::Tree;
use super::walk::{self, CONDA_RECORDS, VENV_FILE};
use super::{elf, python};
use crate::audit::inventory::Supply;
use crate::audit::notes::Notes;
use crate::audit::outcome::{TargetKind, quoted};
use crate::audit::packages::{CondaRecord, Package};
use crate::base::error::{Context, Error, Result};
use crate::headers::wheels::normalized;

pub const METADATA: &str = ".dist-info/METADATA";
/// How the names of packed packages end, and those of the parts of a saved container image.
const ARCHIVES: [&str; 6] = [".conda", ".tar.bz2", ".deb", ".rpm", "oci-layout", "layer.tar"];

/// The files that matter, by their path from the folder, with their real paths.
#[derive(Default)]
pub struct Listing {
    /// Each wheel's `METADATA`, and conda's records.
    pub packages: BTreeMap<String, PathBuf>,
    /// ELF files, Python modules that load a library, and files that may state a release.
    pub files: BTreeMap<String, Listed>,
    pub wheels: BTreeMap<String, PathBuf>,
    /// The environments and images below the folder.
    pub nested: Vec<(String, PathBuf)>,
    /// The system other than Linux that some binary is for.
    pub foreign_system: Option<&'static str>,
}

pub struct Listed {
    pub path: PathBuf,
    pub is_binary: bool,
}

impl Reader<'_> {
    pub(super) fn list(&mut self, tree: &Tree, root: &Path) -> Result<Listing> {
        let (mut listing, mut notes, mut unreadable) = (Listing::default(), Notes::default(), Vec::new());
        // The archives in an environment or an image are data, and nothing runs from them.
        let is_plain_folder = !tree.is_image && !walk::is_environment(root);
        let nested = walk::files(tree, root, &mut notes, |name, path| {
            listing.foreign_system = listing.foreign_system.or(foreign_system(&name));
            if folder_name(&name) == CONDA_RECORDS && name.ends_with(".json") || name.ends_with(METADATA) {
                listing.packages.insert(name, path.to_owned());
                return;
            }
            if name.ends_with(".whl") {
                listing.wheels.insert(name, path.to_owned());
                return;
            }
            if is_plain_folder && ARCHIVES.iter().any(|ending| name.ends_with(ending)) {
                unreadable.push(format!(
                    "{} is left out: unpack the archive, and audit what it holds.",
                    quoted(&name)
                ));
                return;
            }
            let start = first_bytes(&name, path);
            let is_binary = start.as_ref().is_ok_and(|start| elf::is_supported(start));
            match start {
                Err(error) => unreadable.push(format!("{} is left out: {}.", quoted(&name), error.kind())),
                Ok(start)
                    if is_binary || self.may_state_release(&name) || python::may_load_a_library(&start) =>
                {
                    listing.files.insert(name, Listed { path: path.to_owned(), is_binary });
                }
                // A bare `libNAME.so` may be a linker script, but a numbered file should be ELF.
                Ok(_) if is_numbered(&name) && self.knowledge.is_vendor_file(file_name(&name)) => {
                    let name = quoted(&name);
                    unreadable.push(format!("{name} is left out: it is no ELF file, or a damaged one."));
                }
                Ok(_) => {}
            }
        })?;
        unreadable.into_iter().for_each(|sentence| notes.doubt(sentence));
        self.inventory.notes = notes;
        Ok(Listing { nested, ..listing })
    }

    pub(super) fn read_folder(&mut self, tree: &Tree, root: &Path, listing: &Listing) -> Result<()> {
        if !listing.packages.is_empty() || walk::is_environment(root) {
            self.inventory.kind = TargetKind::Environment;
            self.inventory.supply = if sees_base_python(root) { Supply::BasePython } else { Supply::Machine };
        }
        if tree.is_image && self.inventory.supply != Supply::BasePython {
            self.inventory.supply =
                if walk::is_whole_system(&tree.root) { Supply::Nowhere } else { Supply::Machine };
        }
        let binaries = listing.files.iter().filter(|(_, file)| file.is_binary);
        self.knowledge.read_ahead(binaries.filter_map(|(name, _)| name.rsplit('/').next()));
        let (claims, without_files) = self.read_packages(listing)?;
        let mut owners = self.check_claims(tree, root, listing, &claims);
        for (name, _) in listing.files.iter().filter(|(_, file)| file.is_binary) {
            let owner = match owners.get(name.as_str()) {
                Some(owner) => *owner,
                None => self.owner_of_unlisted(name, &without_files)?,
            };
            owners.insert(name, owner);
            self.note_vendor_file(owner, name);
        }
        for (name, Listed { path, is_binary }) in &listing.files {
            let owner = owners.get(name.as_str()).copied();
            let read = match owner {
                Some(owner) if *is_binary => File::open(path)
                    .context(|| "cannot read it")
                    .and_then(|mut file| self.add_binary(owner, name, path, &mut file)),
                _ => read_file_text(path).and_then(|text| self.add_text(owner, name, &text)),
            };
            self.or_doubt(name, read)?;
        }
        Ok(())
    }

    /// Adds every package. Returns their claims on the files that matter, and the vendor's packages that list
    /// no files.
    fn read_packages(&mut self, listing: &Listing) -> Result<(Claims, Vec<usize>)> {
        // conda's packages hold a wheel's metadata too, but conda's requirements are the ones that count.
        let (conda, wheels): (Vec<_>, Vec<_>) =
            listing.packages.iter().partition(|(name, _)| name.ends_with(".json"));
        let (mut claims, mut without_files) = (Claims::new(), Vec::new());
        for (name, path) in conda.into_iter().chain(wheels) {
            let read = self.read_package(name, path);
            let Some((package, mut listed)) = self.or_doubt(name, read)? else { continue };
            self.keep(1 + package.requirements.len())?;
            let has_no_list = listed.is_empty();
            if has_no_list {
                listed = files_by_name(listing, name, &package);
            }
            let owner = self.add_owner(package);
            without_files.extend((has_no_list && self.inventory.owners[owner].is_vendor).then_some(owner));
            if let Some(minor) = python_in_path(&path.to_string_lossy()) {
                self.inventory.owners[owner].pythons = minor..=minor;
            }
            for (path, claim) in listed {
                if listing.files.contains_key(&path) || self.knowledge.is_vendor_file(file_name(&path)) {
                    self.keep(1)?;
                    claims.entry(path).or_default().push((owner, claim));
                }
            }
        }
        Ok((claims, without_files))
    }

    /// The package, and what it says of each of its files, by the file's path from the folder.
    fn read_package(&self, name: &str, path: &Path) -> Result<(Package, Vec<(String, Claim)>)> {
        let Some(info) = name.strip_suffix(METADATA) else {
            let record: CondaRecord = serde_json::from_str(&read_file_text(path)?)
                .map_err(|cause| Error::new(format!("it is damaged at line {}", cause.line())))?;
            let package = Package::from_conda(&record, |it| self.is_wanted(it));
            return Ok((package, record.files.into_iter().map(|file| (file, Claim::default())).collect()));
        };
        let package = Package::from_metadata(&read_file_text(path)?, |it| self.is_wanted(it));
        let package = package.ok_or_else(|| Error::new("it has no name and version"))?;
        // Not every installer leaves the list.
        let list = path.with_file_name("RECORD");
        let list = if list.is_file() { read_file_text(&list)? } else { String::new() };
        let files = list.lines().filter_map(Claim::of_line);
        Ok((
            package,
            files.map(|(path, it)| (joined(folder_name(info), path), it)).take(MOST_NAMES).collect(),
        ))
    }

    /// The owner of a binary that no package lists.
    fn owner_of_unlisted(&mut self, name: &str, without_files: &[usize]) -> Result<usize> {
        let (knowledge, owners) = (self.knowledge, &self.inventory.owners);
        let library = knowledge.library_in_file(file_name(name))?;
        let ships_it =
            |at: &&usize| library.is_some() && knowledge.ships(&owners[**at].package.name, library);
        if let Some(owner) = without_files.iter().find(ships_it) {
            return Ok(*owner);
        }
        let owner = self.add_loose_owner(name);
        self.inventory.owners[owner].is_vendor = knowledge.is_vendor_file(file_name(name));
        Ok(owner)
    }
}

/// Enough of a file to tell whether it matters. For a Python module, that is all of it.
fn first_bytes(name: &str, path: &Path) -> std::io::Result<Vec<u8>> {
    // Files in `/proc` and `/sys` have no length, and reading one may never end.
    let length = fs::metadata(path)?.len();
    if length == 0 {
        return Ok(Vec::new());
    }
    if !python::is_searched(name, length) {
        return start_of(&mut File::open(path)?);
    }
    let mut bytes = Vec::with_capacity(length as usize);
    File::open(path)?.take(length).read_to_end(&mut bytes).map(|_| bytes)
}

/// A package without a `RECORD` gets the files in the folder of its name, beside its `metadata`.
fn files_by_name(listing: &Listing, metadata: &str, package: &Package) -> Vec<(String, Claim)> {
    let mut files = Vec::new();
    for separator in ["_", "/"] {
        let name = normalized(&package.name).replace('-', separator);
        let folder = joined(folder_name(folder_name(metadata)), &name) + "/";
        let inside = listing.files.range(folder.clone()..).take_while(|(path, _)| path.starts_with(&folder));
        files.extend(inside.map(|(path, _)| (path.clone(), Claim::GUESSED)));
    }
    files
}

/// 12 for a path through `python3.12`.
fn python_in_path(path: &str) -> Option<u64> {
    path.rsplit('/').find_map(|part| part.strip_prefix("python3.")?.trim_end_matches('t').parse().ok())
}

fn sees_base_python(root: &Path) -> bool {
    let path = root.join(VENV_FILE);
    let settings = if path.is_file() { read_file_text(&path).unwrap_or_default() } else { String::new() };
    let mut settings = settings.lines().filter_map(|line| line.split_once('='));
    settings.any(|(key, value)| {
        key.trim() == "include-system-site-packages" && value.trim().eq_ignore_ascii_case("true")
    })
}

fn is_numbered(name: &str) -> bool {
    name.contains(".so.") && name.ends_with(|last: char| last.is_ascii_digit())
}
