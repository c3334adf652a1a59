//! Chooses the other files that loading a library brings into the process.
//!
//! The system loader answers a request with a library of that name that is already loaded. So loading a
//! file first, by its path, decides which copy another library gets.

use std::path::{Path, PathBuf};
use std::{fs, mem};

use super::object::{Defect, Object, Request, is_stub};
use super::places::{Opened, Search, named_by};
use super::system::{self, Handle};
use super::{majors, patterns};

/// Where a dependency comes from if both places have it.
#[derive(Clone, Copy, PartialEq)]
enum Prefer {
    LibraryPath,
    /// The folder or the Python environment that the library itself is in. What neither place has is looked for
    /// in the homes and the usual folders.
    Installation,
}

struct Dependencies<'a> {
    search: &'a Search,
    prefer: Prefer,
    /// At most one file of each name.
    chosen: Vec<PathBuf>,
    /// The chosen files that the system loader would not pick. Each comes after its own dependencies.
    to_load: Vec<PathBuf>,
    /// Says which part of a library would come from another installation, if any would.
    foreign_part: Option<String>,
    /// The dependencies that are in the process already.
    loaded: Vec<AlreadyLoaded>,
    /// The names of the linked libraries of which no copy was found.
    missing: Vec<String>,
}

struct AlreadyLoaded {
    name: String,
    path: PathBuf,
    /// The copy that was installed with the library, if that is another file.
    installed: Option<PathBuf>,
}

/// Loads the library at `path` with all that it needs.
///
/// The system loader judges whether the dependencies on the library path can serve it. It refuses a library
/// with an unresolved symbol before running any of its code, so a second attempt is safe.
pub(super) fn open(search: &Search, path: &Path, object: &Object) -> Result<Handle, String> {
    let attempt = |prefer: Prefer| Dependencies::of(search, prefer, path, object)?.open(path);
    attempt(Prefer::LibraryPath).or_else(|_| attempt(Prefer::Installation))
}

/// Loads the companions of a library that is already in the process.
pub(super) fn complete(search: &Search, path: &Path, object: &Object) -> Result<(), String> {
    mem::forget(Dependencies::of(search, Prefer::LibraryPath, path, object)?.load());
    Ok(())
}

/// Whether the system loader, left to itself, would crash on the file at `path` or give it a wrong dependency.
pub(super) fn needs_help(search: &Search, path: &Path) -> bool {
    match system::inspect(path).map(|object| Dependencies::of(search, Prefer::LibraryPath, path, &object)) {
        Ok(Ok(dependencies)) => !dependencies.to_load.is_empty() || dependencies.foreign_part.is_some(),
        Ok(Err(_)) | Err(Defect::CutShort) => true,
        Err(Defect::Unusable(_)) => false,
    }
}

/// The file that the system loader would take for `name`, if that would crash the process.
pub(super) fn cut_short_choice(name: &str) -> Option<PathBuf> {
    let choice = system::candidates(name).into_iter().find(|file| is_taken_by_system(file));
    choice.filter(|file| matches!(system::inspect(file), Err(Defect::CutShort)))
}

impl<'a> Dependencies<'a> {
    /// Fails if loading the file at `path` would crash the process.
    fn of(search: &'a Search, prefer: Prefer, path: &Path, object: &Object) -> Result<Self, String> {
        let chosen = vec![path.to_owned()];
        let (to_load, loaded, missing) = (Vec::new(), Vec::new(), Vec::new());
        let mut all = Self { search, prefer, chosen, to_load, foreign_part: None, loaded, missing };
        let companions = all.add_companions(path, object, search.companions)?;
        all.add_needed(path, object)?;
        all.add_opened(path, &companions)?;
        Ok(all)
    }

    /// A failure here is left for the library to meet: it may do without the file, or name it.
    fn load(&self) -> Vec<Result<Handle, String>> {
        self.to_load.iter().map(|file| Handle::open_path(file)).collect()
    }

    fn open(self, path: &Path) -> Result<Handle, String> {
        if let Some(cause) = self.foreign_part {
            return Err(cause);
        }
        // If the library is refused, these are unloaded again and cannot mislead the next attempt.
        let dependencies = self.load();
        let handle = Handle::open_path(path).map_err(|cause| self.explain(cause))?;
        mem::forget(dependencies);
        Ok(handle)
    }

    /// Adds to the system loader's message each missing or loaded file that may be its cause.
    fn explain(&self, cause: String) -> String {
        let mut message = cause.clone();
        // Windows does not say which file it missed.
        if !self.missing.is_empty() && !self.missing.iter().any(|name| cause.contains(name)) {
            message += &format!(". It needs {}, of which no copy was found", self.missing.join(" and "));
        }
        for AlreadyLoaded { name, path, installed } in &self.loaded {
            if installed.is_some() || cause.contains(name) {
                message +=
                    &format!(". It needs {name}, and the process has already loaded {}", path.display());
            }
            if let Some(installed) = installed {
                message += &format!(" in place of {}", installed.display());
            }
        }
        message
    }

    /// A companion always comes from the library's own installation. Returns the companions.
    fn add_companions(
        &mut self,
        path: &Path,
        object: &Object,
        names: &[&str],
    ) -> Result<Vec<PathBuf>, String> {
        let mut companions = Vec::new();
        for pattern in names {
            let beside = patterns::expand(folder_of(path), pattern.as_ref());
            for file in if beside.is_empty() { self.in_wheels(path, pattern) } else { beside } {
                let name = name_of(&file);
                companions.push(file.clone());
                if let Some(handle) = Handle::already_loaded(&name) {
                    self.check_part(path, &name, handle.path());
                    continue;
                }
                // Companions can be large, so one that the library is sure to find is left for it to load.
                let copies = system_copies(path, object, &name, Request::ByName);
                let is_sure = !copies.is_empty() && copies.iter().all(|copy| is_same_file(copy, &file));
                self.add(file, !is_sure)?;
            }
        }
        Ok(companions)
    }

    /// A library can often do without those that it opens by name, so one that is not installed is no error.
    fn add_opened(&mut self, path: &Path, companions: &[PathBuf]) -> Result<(), String> {
        if self.search.opens.is_empty() {
            return Ok(());
        }
        let own_majors =
            majors::of(self.search.majors, path).map_or(self.search.built_for.to_vec(), |major| vec![major]);
        // A library that is split into companions does its work in them, so their run paths count.
        let mut openers = Vec::new();
        for file in if companions.is_empty() { vec![path.to_owned()] } else { companions.to_vec() } {
            openers.extend(system::inspect(&file).ok());
        }
        for opened in self.search.opens {
            let (name, built_for) = (opened.file, opened.built_for);
            let is_meant = own_majors.is_empty()
                || built_for.is_empty()
                || own_majors.iter().any(|it| built_for.contains(it));
            if !is_meant || Handle::already_loaded(name).is_some() {
                continue;
            }
            let linked = self.chosen.iter().find(|file| patterns::is_named(file, &[name])).cloned();
            let explicit = openers.first().map(|object| explicit_copies(object, name)).unwrap_or_default();
            let installed = [explicit, self.in_wheels(path, name), vec![folder_of(path).join(name)]].concat();
            let Some(file) =
                linked.or_else(|| named_copy(opened)).or_else(|| self.first_fit(path, &installed))
            else {
                continue;
            };
            let takes_it = |object: &Object| {
                system_copies(path, object, name, Request::ByName)
                    .first()
                    .is_some_and(|copy| is_same_file(copy, &file))
            };
            let is_sure = openers.iter().all(takes_it);
            self.add_companions(&file, &system::inspect(&file).unwrap_or_default(), opened.companions)?;
            self.add(file, !is_sure)?;
        }
        Ok(())
    }

    fn add_needed(&mut self, path: &Path, object: &Object) -> Result<(), String> {
        for name in &object.needed {
            let (run_path, in_wheels) = (in_folders(&object.runpath, name), self.in_wheels(path, name));
            let beside = vec![folder_of(path).join(name)];
            let installed =
                [in_folders(&object.rpath, name), run_path, in_wheels.clone(), beside.clone()].concat();
            if let Some(loaded) = Handle::already_loaded(name).as_ref().and_then(Handle::path) {
                self.check_part(path, name, Some(loaded));
                let installed = self.first_fit(path, &installed).filter(|own| !is_same_file(own, loaded));
                if self.loaded.iter().all(|known| known.name != *name) {
                    self.loaded.push(AlreadyLoaded {
                        name: name.clone(),
                        path: loaded.to_owned(),
                        installed,
                    });
                }
                continue;
            }
            let copies = system_copies(path, object, name, Request::Link);
            let preferred = match self.prefer {
                _ if is_part(path, name) => beside.clone(),
                Prefer::Installation => installed,
                Prefer::LibraryPath => {
                    Vec::from_iter(self.search.opens.iter().find(|it| it.file == name).and_then(named_copy))
                }
            };
            let files =
                [preferred, explicit_copies(object, name), in_wheels, copies.clone(), beside].concat();
            let mut choice = self.first_fit(path, &files).or(copies.first().cloned());
            if choice.is_none() && self.prefer == Prefer::Installation {
                choice = self.first_fit(path, &self.search.in_system_folders(name));
            }
            if let Some(file) = choice {
                let is_missed = copies.first() != Some(&file);
                self.add(file, is_missed)?;
            } else if !self.missing.contains(name) {
                self.missing.push(name.clone());
            }
            // Another library may have asked for this name first.
            let chosen = self.chosen.iter().find(|file| name_of(file) == *name).cloned();
            self.check_part(path, name, chosen.as_deref());
        }
        Ok(())
    }

    fn add(&mut self, path: PathBuf, must_load: bool) -> Result<(), String> {
        // Names are compared, because a run path can spell one file in endless ways.
        if self.chosen.iter().any(|chosen| chosen.file_name() == path.file_name()) {
            return Ok(());
        }
        self.chosen.push(path.clone());
        match system::inspect(&path) {
            Ok(object) => self.add_needed(&path, &object)?,
            Err(defect @ Defect::CutShort) => return Err(format!("it needs {}: {defect}", path.display())),
            Err(Defect::Unusable(_)) => return Ok(()),
        }
        if must_load {
            self.to_load.push(path);
        }
        Ok(())
    }

    /// Notes a conflict if `name` is a part of the library at `path`, and the copy `used` is another build.
    fn check_part(&mut self, path: &Path, name: &str, used: Option<&Path>) {
        let own = folder_of(path).join(name);
        // A copy of the same build, in another folder, has the same size.
        if let Some(used) = used.filter(|_| is_part(path, name))
            && let (Ok(own_file), Ok(used_file)) = (own.metadata(), used.metadata())
            && own_file.len() != used_file.len()
        {
            let (own, used) = (own.display(), used.display());
            let state =
                if Handle::already_loaded(name).is_some() { "has already loaded" } else { "would load" };
            self.foreign_part =
                Some(format!("it needs {own}, and the process {state} another build: {used}"));
        }
    }

    /// The first of `files` that the library at `path` can use.
    fn first_fit(&self, path: &Path, files: &[PathBuf]) -> Option<PathBuf> {
        let is_sound = |file: &Path| file.is_file() && system::inspect(file).is_ok() && !is_stub(file);
        files.iter().find(|file| is_sound(file) && self.share_major(path, file)).cloned()
    }

    /// If `path` is in a wheel, the files called `name` in that wheel, and then in the wheels installed with it.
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

    /// True unless the two files are known to belong to different majors of the toolkit.
    fn share_major(&self, one: &Path, other: &Path) -> bool {
        let major = |file: &Path| majors::of(self.search.majors, file);
        major(one).is_none_or(|own| major(other).is_none_or(|its| its == own))
    }
}

/// The file that a variable names for `opened`, unless it is that of another major or cannot be used.
fn named_copy(opened: &Opened) -> Option<PathBuf> {
    let file = opened.variables.iter().find_map(|name| named_by(name))?;
    let file = std::path::absolute(file).ok().filter(|file| file.is_file() && !is_stub(file))?;
    let name = system::inspect(&file).ok()?.soname.unwrap_or_else(|| name_of(&file));
    patterns::matches(opened.file, name.as_ref()).then_some(file)
}

/// Whether `name` is a part of the library at `path`, as `libfooLt.so.1` and `libfoo_ops.so.1` are of `libfoo.so.1`,
/// and `fooLt64_1.dll` is of `foo64_1.dll`.
fn is_part(path: &Path, name: &str) -> bool {
    name_of(path)
        .split(['.', '_', '-'])
        .next()
        .is_some_and(|stem| name.starts_with(stem.strip_suffix("64").unwrap_or(stem)))
}

/// The paths that the system loader tries for `name` on behalf of `object`, before it turns to its cache.
fn explicit_copies(object: &Object, name: &str) -> Vec<PathBuf> {
    in_folders(&system::explicit_folders(object), name)
}

/// The files that the system loader may take for `name` on behalf of the `object` at `path`. Its choice is first.
fn system_copies(path: &Path, object: &Object, name: &str, request: Request) -> Vec<PathBuf> {
    let (own, common) =
        (in_folders(&system::folders_for(path, object, request), name), system::candidates(name));
    // Windows turns to `PATH` last.
    let mut files =
        if cfg!(windows) && request == Request::ByName { [common, own] } else { [own, common] }.concat();
    files.retain(|file| is_taken_by_system(file));
    files
}

fn in_folders(folders: &[PathBuf], name: &str) -> Vec<PathBuf> {
    folders.iter().map(|folder| folder.join(name)).collect()
}

fn is_taken_by_system(file: &Path) -> bool {
    file.is_file() && !matches!(system::inspect(file), Err(Defect::Unusable(_)))
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    fs::canonicalize(one).ok() == fs::canonicalize(other).ok()
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

fn name_of(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
