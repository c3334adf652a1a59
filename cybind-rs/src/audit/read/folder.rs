//! Reads a Python or conda environment, or any other folder, and tells which package each file is of.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::elf;
use super::reader::{MOST_NAMES, Reader, file_name, foreign_system, read_text, start_of, unsupported};
use super::walk::{self, CONDA_RECORDS};
use crate::audit::known::split_file_name;
use crate::audit::outcome::{Notes, TargetKind, quoted};
use crate::audit::packages::{CondaRecord, Package};
use crate::base::error::{Context, Error, Result};
use crate::headers::wheels::normalized;
use crate::spec;

/// The files that matter, by their path from the target.
#[derive(Default)]
struct Listing {
    /// Each wheel's `METADATA`, and conda's records.
    packages: BTreeMap<String, PathBuf>,
    /// ELF files, and those that may state a release.
    files: BTreeMap<String, Listed>,
    is_environment: bool,
}

struct Listed {
    path: PathBuf,
    is_binary: bool,
    /// The position of its component.
    owner: Option<usize>,
}

impl Reader<'_> {
    pub(super) fn read_folder(&mut self, root: &Path) -> Result<()> {
        let Listing { packages, mut files, is_environment } = self.list(root)?;
        self.inventory.kind = if is_environment { TargetKind::Environment } else { TargetKind::Folder };
        // conda's packages hold a wheel's metadata too, but conda's requirements are the ones that count.
        let (conda, wheels): (Vec<_>, Vec<_>) =
            packages.iter().partition(|(name, _)| name.ends_with(".json"));
        let mut without_files = Vec::new();
        for (name, path) in conda.into_iter().chain(wheels) {
            let read = self.read_package(name, path);
            let Some((package, paths)) = self.or_doubt(name, read)? else { continue };
            self.keep(1 + package.requirements.len())?;
            let owner = self.add_component(package);
            if paths.is_empty() {
                without_files.push(owner);
                claim_by_name(&mut files, name, &self.inventory.components[owner].package, owner);
            }
            for path in &paths {
                files.get_mut(path).into_iter().for_each(|file| _ = file.owner.get_or_insert(owner));
            }
        }
        for (name, file) in files.iter_mut().filter(|(_, file)| file.is_binary) {
            let owner = match file.owner {
                Some(owner) => owner,
                None => self.owner_of_unlisted(name, &without_files)?,
            };
            file.owner = Some(owner);
            let component = &self.inventory.components[owner];
            let mut patterns = self.knowledge.specs.project.audit.vendor.iter();
            if component.is_vendor
                || patterns.any(|it| spec::matches(it, &normalized(&component.package.name)))
            {
                self.vendor_files.insert(split_file_name(file_name(name)).0.to_owned());
            }
        }
        for (name, Listed { path, is_binary, owner }) in &files {
            let Some(owner) = *owner else { continue };
            let read = File::open(path).context(|| "cannot read it").and_then(|mut file| match is_binary {
                true => self.add_binary(owner, name, &mut file),
                false => read_text(file).map(|text| self.add_stated_release(owner, name, &text)),
            });
            self.or_doubt(name, read)?;
        }
        Ok(())
    }

    fn list(&mut self, root: &Path) -> Result<Listing> {
        let (mut listing, mut notes) = (Listing::default(), Notes::default());
        let (mut foreign, mut unreadable) = (BTreeSet::new(), Vec::new());
        walk::files(root, &mut notes, |name, path| {
            let is_record = Path::new(&name).starts_with(CONDA_RECORDS) && name.ends_with(".json");
            listing.is_environment |= name == "pyvenv.cfg";
            foreign.extend(foreign_system(&name));
            if is_record || name.ends_with(".dist-info/METADATA") {
                listing.is_environment = true;
                listing.packages.insert(name, path.to_owned());
                return;
            }
            // Files in `/proc` and `/sys` have no length, and reading one may never end.
            let start = fs::metadata(path)
                .and_then(|it| if it.len() == 0 { Ok(Vec::new()) } else { start_of(&mut File::open(path)?) });
            let is_binary = start.as_ref().is_ok_and(|start| elf::is_supported(start));
            match start {
                Err(error) => unreadable.push(format!("{} is left out: {}.", quoted(&name), error.kind())),
                Ok(_) if is_binary || self.may_state_release(&name) => {
                    listing.files.insert(name, Listed { path: path.to_owned(), is_binary, owner: None });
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
        match foreign.first() {
            Some(system) if !listing.files.values().any(|file| file.is_binary) => {
                Err(unsupported(&format!("its binaries are for {system}")))
            }
            _ => Ok(listing),
        }
    }

    /// The package, and the paths of its files from the target.
    fn read_package(&self, name: &str, path: &Path) -> Result<(Package, Vec<String>)> {
        let text_of = |path: &Path| File::open(path).context(|| "cannot read it").and_then(read_text);
        let Some(info) = name.strip_suffix("/METADATA") else {
            let record: CondaRecord = serde_json::from_str(&text_of(path)?)
                .map_err(|cause| Error::new(format!("it is damaged at line {}", cause.line())))?;
            return Ok((Package::from_conda(&record, |it| self.is_wanted(it)), record.files));
        };
        let package = Package::from_metadata(&text_of(path)?, |it| self.is_wanted(it));
        let package = package.ok_or_else(|| Error::new("it has no name and version"))?;
        // Not every installer leaves the list.
        let list = path.with_file_name("RECORD");
        let list = if list.is_file() { text_of(&list)? } else { String::new() };
        let site = info.rsplit_once('/').map_or("", |(site, _)| site);
        let paths = list.lines().filter_map(|line| line.rsplitn(3, ',').last());
        let paths = paths.filter(|path| path.len() > 1).map(|path| joined(site, path.trim_matches('"')));
        Ok((package, paths.take(MOST_NAMES).collect()))
    }

    /// The component of a binary that no package lists.
    fn owner_of_unlisted(&mut self, name: &str, without_files: &[usize]) -> Result<usize> {
        let (knowledge, components) = (self.knowledge, &self.inventory.components);
        let library = knowledge.library_in_file(file_name(name))?;
        let ships_it =
            |at: &&usize| library.is_some() && knowledge.ships(&components[**at].package.name, library);
        if let Some(owner) = without_files.iter().find(ships_it) {
            return Ok(*owner);
        }
        let owner = self.add_component(Package { name: name.to_owned(), ..Package::default() });
        self.inventory.components[owner].is_vendor = knowledge.is_vendor_file(file_name(name));
        Ok(owner)
    }
}

/// A package without a `RECORD` gets the files in the folder of its name, beside its `metadata`.
fn claim_by_name(files: &mut BTreeMap<String, Listed>, metadata: &str, package: &Package, owner: usize) {
    let site = metadata.rsplitn(3, '/').nth(2).unwrap_or_default();
    for separator in ["_", "/"] {
        let folder = joined(site, &normalized(&package.name).replace('-', separator)) + "/";
        let inside = files.range_mut(folder.clone()..).take_while(|(path, _)| path.starts_with(&folder));
        inside.for_each(|(_, file)| _ = file.owner.get_or_insert(owner));
    }
}

fn is_numbered(name: &str) -> bool {
    name.contains(".so.") && name.ends_with(|last: char| last.is_ascii_digit())
}

/// Joins `folder` and `path`, and resolves each `..`.
fn joined(folder: &str, path: &str) -> String {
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
