//! The other files that loading a library brings into the process.
//!
//! The system loader takes a library that is already loaded for any request of that name. So loading a
//! file first, by its path, decides which one another library gets.

use std::mem;
use std::path::{Path, PathBuf};

use super::object::{Defect, Object};
use super::places::{Search, listed_in};
use super::system::{self, Handle};
use super::{majors, patterns};

pub(super) struct Dependencies<'a> {
    search: &'a Search,
    seen: Vec<PathBuf>,
    /// Those that the system would miss, each after its own.
    to_load: Vec<PathBuf>,
}

impl<'a> Dependencies<'a> {
    /// Fails if loading the file at `path` would crash the process.
    pub fn of(search: &'a Search, path: &Path, object: &Object) -> Result<Self, String> {
        let mut dependencies = Self { search, seen: vec![path.to_owned()], to_load: Vec::new() };
        dependencies.add_needed(path, object)?;
        for pattern in search.companions {
            let beside = patterns::expand(folder_of(path), pattern.as_ref());
            for file in if beside.is_empty() { dependencies.in_wheels(path, pattern) } else { beside } {
                if Handle::already_loaded(&file.file_name().unwrap_or_default().to_string_lossy()).is_none() {
                    dependencies.add(file, true)?;
                }
            }
        }
        Ok(dependencies)
    }

    /// A failure here is left for the library to meet: it may do without the file, or name it.
    pub fn load(self) {
        for file in &self.to_load {
            mem::forget(Handle::open_path(file));
        }
    }

    fn add_needed(&mut self, path: &Path, object: &Object) -> Result<(), String> {
        for name in object.needed.iter().filter(|name| Handle::already_loaded(name).is_none()) {
            let folders = [object.rpath.clone(), listed_in(system::PATH_VARIABLE), object.runpath.clone()];
            let explicit: Vec<PathBuf> = folders.concat().iter().map(|folder| folder.join(name)).collect();
            let (in_wheels, in_system) = (self.in_wheels(path, name), system::candidates(name));
            let systems_files = [explicit.clone(), in_system.clone()].concat();
            let systems_choice = systems_files.iter().find(|file| is_taken_by_system(file));
            let files = [explicit, in_wheels, in_system, vec![folder_of(path).join(name)]].concat();
            let choice = files.iter().find(|file| is_taken_by_system(file) && self.share_major(path, file));
            if let Some(file) = choice.or(systems_choice) {
                self.add(file.clone(), Some(file) != systems_choice)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, path: PathBuf, would_be_missed: bool) -> Result<(), String> {
        // By name, as a run path can spell one file in endless ways.
        if self.seen.iter().any(|seen| seen.file_name() == path.file_name()) {
            return Ok(());
        }
        self.seen.push(path.clone());
        match system::inspect(&path) {
            Ok(object) => self.add_needed(&path, &object)?,
            Err(defect @ Defect::CutShort) => return Err(format!("it needs {}: {defect}", path.display())),
            Err(Defect::Unusable(_)) => return Ok(()),
        }
        if would_be_missed {
            self.to_load.push(path);
        }
        Ok(())
    }

    /// If `path` is in a wheel, the files called `name` in it, then in the wheels installed with it.
    fn in_wheels(&self, path: &Path, name: &str) -> Vec<PathBuf> {
        let (wheels, folder) = (self.search.wheels, folder_of(path));
        let Some(root) = wheels.iter().find_map(|wheel| patterns::root(folder, wheel.as_ref())) else {
            return Vec::new();
        };
        let mut files = patterns::expand(folder, name.as_ref());
        for wheel in wheels {
            for file in patterns::expand(root, &Path::new(wheel).join(name)) {
                if self.share_major(path, &file) {
                    files.push(file);
                }
            }
        }
        files
    }

    /// True unless they are known to be of different majors of the toolkit.
    fn share_major(&self, one: &Path, other: &Path) -> bool {
        let major = |file: &Path| majors::of(self.search.majors, file);
        major(one).is_none_or(|own| major(other).is_none_or(|its| its == own))
    }
}

/// The file that the system loader would take for `name`, if that would crash the process.
pub(super) fn cut_short_choice(name: &str) -> Option<PathBuf> {
    let choice = system::candidates(name).into_iter().find(|file| is_taken_by_system(file));
    choice.filter(|file| matches!(system::inspect(file), Err(Defect::CutShort)))
}

/// Whether the system loader would crash the process on the file at `path`, or on one that it needs.
pub(super) fn would_crash(search: &Search, path: &Path) -> bool {
    match system::inspect(path) {
        Ok(object) => Dependencies::of(search, path, &object).is_err(),
        Err(defect) => matches!(defect, Defect::CutShort),
    }
}

fn is_taken_by_system(file: &Path) -> bool {
    file.is_file() && !matches!(system::inspect(file), Err(Defect::Unusable(_)))
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}
