//! Finds the file that the system loader would take for each library that a binary needs.
//!
//! The order is `DT_RPATH`, `LD_LIBRARY_PATH`, `DT_RUNPATH`, the environment's packages, and the system's folders.
//! The packages come before the system, because Python modules load their libraries by path before they need them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::elf;
use super::reader::{Reader, file_name, folder_name, joined, read_file_text};
use super::tree::Tree;
use crate::audit::inventory::{Inventory, Place, Supply};
use crate::base::error::{Context, Result};
use crate::spec;

const CONFIGURATION: &str = "/etc/ld.so.conf";
const DEFAULT_FOLDERS: [&str; 8] = [
    "/lib/x86_64-linux-gnu",
    "/usr/lib/x86_64-linux-gnu",
    "/lib/aarch64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/lib64",
    "/usr/lib64",
    "/lib",
    "/usr/lib",
];
/// The limit for the loader's configuration files, and for the folders that they name.
const MOST_CONFIGURED: usize = 256;

/// The path of each of the vendor's files in an image, by its soname.
pub type FileIndex = BTreeMap<String, String>;

#[derive(Default)]
pub struct Search<'t> {
    /// The tree, and the folder that the binaries' paths start from. `None` for wheels, which are not unpacked.
    disk: Option<(&'t Tree, &'t Path)>,
    /// Whether an absolute folder in a binary means something here, where the binary is installed.
    follows_absolute: bool,
    library_path: &'t [PathBuf],
    /// The system's folders, if they belong to the target.
    image_folders: Vec<PathBuf>,
    /// The system's folders, if they are those of the machine that runs the audit.
    host_folders: Vec<PathBuf>,
    index: Option<&'t FileIndex>,
}

impl<'t> Search<'t> {
    pub fn in_wheels() -> Self {
        Self::default()
    }

    /// For binaries that may be copied to any machine, with the files that `$ORIGIN` leads to.
    pub fn beside(tree: &'t Tree, folder: &'t Path) -> Self {
        Self { disk: Some((tree, folder)), ..Self::default() }
    }

    pub fn in_folder(
        tree: &'t Tree,
        folder: &'t Path,
        library_path: &'t [PathBuf],
        index: &'t FileIndex,
        inventory: &Inventory<'_>,
    ) -> Self {
        let mut search = Self { index: Some(index), ..Self::beside(tree, folder) };
        search.follows_absolute = inventory.supply != Supply::Anywhere;
        if tree.is_image {
            search.image_folders = system_folders(tree);
        } else if search.follows_absolute {
            search.host_folders = system_folders(&Tree::host());
        }
        // This process's variable says nothing of an image, nor of binaries that bring no library.
        let is_on_host = !tree.is_image || tree.root == Tree::host().root;
        if is_on_host && (search.follows_absolute || !inventory.installed.is_empty()) {
            search.library_path = library_path;
        }
        search
    }

    /// The folder that an entry of a binary's search path means.
    fn expand(&self, entry: &str, origin: &Path) -> Option<PathBuf> {
        match ["$ORIGIN", "${ORIGIN}"].iter().find_map(|variable| entry.strip_prefix(variable)) {
            Some(rest) => Some(origin.join(rest.trim_start_matches('/'))),
            None if entry.starts_with('/') && self.follows_absolute => {
                self.disk.map(|(tree, _)| tree.absolute(Path::new(entry)))
            }
            None => None,
        }
    }
}

impl Reader<'_> {
    /// Fills in where each needed file is found. A library that is found outside the target is read too.
    pub(super) fn follow_search_paths(&mut self, search: &Search<'_>) -> Result<()> {
        let in_package = |owner: usize| self.inventory.owners[owner].package.is_real();
        let packaged = self.inventory.installed.iter().filter(|it| in_package(it.owner));
        let packaged = BTreeSet::from_iter(packaged.map(|it| it.soname.clone()));
        for file in self.files_opened_by_name() {
            let mut folders =
                Vec::from_iter(search.library_path.iter().map(|it| (it.clone(), Place::LibraryPath)));
            let system = search.image_folders.iter().filter(|_| !packaged.contains(&file));
            folders.extend(system.map(|folder| (folder.clone(), Place::System)));
            self.find(search, &folders, &file)?;
        }
        // The list grows by the libraries that are found outside, whose own needs count too.
        let mut at = 0;
        while at < self.inventory.binaries.len() {
            self.follow_search_path(search, at, &packaged)?;
            at += 1;
        }
        Ok(())
    }

    /// The files that `dlopen` may be asked for: those that the target holds, and for a library of which it
    /// holds none, those of every version.
    fn files_opened_by_name(&self) -> BTreeSet<String> {
        let held = self.inventory.installed.iter().filter_map(|it| Some((it.library?, &it.soname)));
        let held = Vec::from_iter(held.filter(|(library, _)| !library.comes_with_system()));
        let held_names = BTreeSet::from_iter(held.iter().map(|(library, _)| &library.spec.name));
        let uses = self.inventory.binaries.iter().flat_map(|binary| &binary.uses);
        let opened = uses.filter(|it| it.evidence.is_loaded_at_run_time() && !it.library.comes_with_system());
        let lacking = BTreeMap::from_iter(opened.map(|usage| (&usage.library.spec.name, usage.library)));
        let lacking = lacking.into_iter().filter(|(name, _)| !held_names.contains(name));
        let files = lacking.flat_map(|(_, library)| &library.versions).map(|version| &version.file);
        files.chain(held.iter().map(|(_, soname)| *soname)).cloned().collect()
    }

    fn follow_search_path(
        &mut self,
        search: &Search<'_>,
        at: usize,
        packaged: &BTreeSet<String>,
    ) -> Result<()> {
        let binary = &self.inventory.binaries[at];
        if binary.needed.is_empty() {
            return Ok(());
        }
        let folder = Path::new(folder_name(&binary.path));
        let origin = match search.disk {
            Some((tree, _)) if folder.is_absolute() => tree.absolute(folder),
            Some((_, root)) => root.join(folder),
            None => folder.to_owned(),
        };
        let own = |entries: &[String]| {
            Vec::from_iter(entries.iter().filter_map(|it| Some((search.expand(it, &origin)?, Place::System))))
        };
        let mut folders = own(&binary.early_folders);
        folders.extend(search.library_path.iter().map(|folder| (folder.clone(), Place::LibraryPath)));
        folders.extend(own(&binary.late_folders));
        let system =
            Vec::from_iter(search.image_folders.iter().map(|folder| (folder.clone(), Place::System)));

        for file in Vec::from_iter(binary.needed.keys().cloned()) {
            let library = self.knowledge.library_in_file(&file)?;
            // A real driver on a search path is not that of the machine in question. A stub fails on any machine.
            if library.is_some_and(|library| library.comes_with_system()) {
                let owner = self.inventory.binaries[at].owner;
                self.inventory.stubs.extend(self.stub_in(search, &folders, &file).map(|path| (path, owner)));
                continue;
            }
            let (mut found, mut elsewhere) = (self.find(search, &folders, &file)?, None);
            if found.is_none() && !packaged.contains(&file) {
                found = self.find(search, &system, &file)?;
                let on_host =
                    search.host_folders.iter().map(|folder| folder.join(&file)).find(|it| it.is_file());
                let in_image = search.index.and_then(|index| index.get(&file)).cloned();
                elsewhere = on_host.map(|path| path.display().to_string()).or(in_image);
            }
            let binary = &mut self.inventory.binaries[at];
            let plain = library.map(|library| library.plain_file(&file));
            binary
                .uses
                .iter_mut()
                .filter(|it| plain.is_some() && it.file == plain)
                .for_each(|it| it.found = found);
            binary
                .needed
                .entry(file)
                .and_modify(|needed| (needed.found, needed.elsewhere) = (found, elsewhere));
        }
        Ok(())
    }

    /// The path of the first `file` in `folders`, if that file is a link-time stub.
    fn stub_in(&self, search: &Search<'_>, folders: &[(PathBuf, Place)], file: &str) -> Option<String> {
        let Some((tree, _)) = search.disk else {
            let mut paths = folders.iter().map(|(folder, _)| joined(&folder.to_string_lossy(), file));
            let found = *paths.find_map(|path| self.installed_at.get(Path::new(&path)))?;
            let installed = &self.inventory.installed[found?];
            return installed.is_stub.then(|| installed.path.clone());
        };
        let real = folders
            .iter()
            .filter_map(|(folder, _)| tree.resolve(&folder.join(file)).ok())
            .find(|real| real.is_file())?;
        elf::read(&mut File::open(&real).ok()?, true, None).ok()?.is_stub().then(|| tree.shown(&real))
    }

    /// The position among the installed files of the first `file` in `folders`.
    fn find(
        &mut self,
        search: &Search<'_>,
        folders: &[(PathBuf, Place)],
        file: &str,
    ) -> Result<Option<usize>> {
        for (folder, place) in folders {
            let Some((tree, _)) = search.disk else {
                match self.installed_at.get(Path::new(&joined(&folder.to_string_lossy(), file))) {
                    Some(found) => return Ok(*found),
                    None => continue,
                }
            };
            let Some(real) = tree.resolve(&folder.join(file)).ok().filter(|real| real.is_file()) else {
                continue;
            };
            if !self.installed_at.contains_key(&real) {
                self.add_outside(&tree.shown(&real), &real, *place)?;
            }
            if let Some(found) = self.installed_at.get(&real).copied().flatten() {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn add_outside(&mut self, name: &str, real: &Path, place: Place) -> Result<()> {
        self.installed_at.insert(real.to_owned(), None);
        let owner = self.add_loose_owner(name);
        self.inventory.owners[owner].is_vendor = true;
        let file = File::open(real).context(|| "cannot read it");
        let added = file.and_then(|mut file| self.add_binary(owner, name, real, &mut file));
        self.or_doubt(name, added)?;
        if let Some(at) = self.installed_at[real] {
            self.inventory.installed[at].place = place;
        }
        Ok(())
    }
}

/// The folders of the loader's configuration, followed by its built-in ones.
fn system_folders(tree: &Tree) -> Vec<PathBuf> {
    let real = |path: &Path| tree.resolve(&tree.absolute(path)).ok();
    let (mut folders, mut pending) = (Vec::new(), vec![PathBuf::from(CONFIGURATION)]);
    for _ in 0..MOST_CONFIGURED {
        let Some(path) = pending.pop() else { break };
        let text =
            real(&path).filter(|it| it.is_file()).and_then(|it| read_file_text(&it).ok()).unwrap_or_default();
        for line in text.lines().take(MOST_CONFIGURED).filter_map(|line| Some(line.split('#').next()?.trim()))
        {
            let Some(pattern) = line.strip_prefix("include").map(str::trim) else {
                folders.extend(line.starts_with('/').then(|| PathBuf::from(line)));
                continue;
            };
            let folder = path.with_file_name(folder_name(pattern));
            let entries = real(&folder).and_then(|it| fs::read_dir(it).ok()).into_iter().flatten().flatten();
            let names = BTreeSet::from_iter(entries.take(MOST_CONFIGURED).map(|entry| entry.file_name()));
            let included =
                names.iter().rev().filter(|it| spec::matches(file_name(pattern), &it.to_string_lossy()));
            pending.extend(included.map(|name| folder.join(name)));
            pending.truncate(MOST_CONFIGURED);
        }
    }
    folders.truncate(MOST_CONFIGURED);
    folders.into_iter().chain(DEFAULT_FOLDERS.map(PathBuf::from)).filter_map(|folder| real(&folder)).collect()
}
