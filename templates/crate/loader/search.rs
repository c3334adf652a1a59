//! The order of the search, what it refuses, and how often a failed one is repeated.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, io};

use super::error::{LoadError, LoadErrorKind};
use super::folders::{self, variable};
use super::library::Description;
use super::system::{self, Handle};

/// So many failed searches are repeated at once, for a program that mends the cause and retries.
const PROMPT_RETRIES: u32 = 16;
/// After those, a failure stands for this long, so that a hot loop does not walk the disk.
const PAUSE: Duration = Duration::from_millis(250);

pub(super) struct Found {
    pub handle: Handle,
    pub path: PathBuf,
}

pub(super) struct Searcher(Mutex<Option<Failure>>);

struct Failure {
    error: LoadError,
    when: Instant,
    count: u32,
}

impl Searcher {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub fn find(&self, about: &Description) -> Result<Found, LoadError> {
        if let Some((name, path)) = about.variables.iter().find_map(|name| Some((name, variable(name)?))) {
            return exact_file(about, name, Path::new(&path));
        }
        if let Some(failure) = &*self.last_failure()
            && failure.count > PROMPT_RETRIES
            && failure.when.elapsed() < PAUSE
        {
            return Err(failure.error.clone());
        }
        search(about).inspect_err(|error| {
            let mut last = self.last_failure();
            let count = last.as_ref().map_or(1, |failure| failure.count.saturating_add(1));
            *last = Some(Failure { error: error.clone(), when: Instant::now(), count });
        })
    }

    fn last_failure(&self) -> MutexGuard<'_, Option<Failure>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn not_found(about: &Description, message: String) -> LoadError {
    LoadError::new(LoadErrorKind::LibraryNotFound, about.name, None, message)
}

fn exact_file(about: &Description, variable: &str, path: &Path) -> Result<Found, LoadError> {
    open_file(about, path).map_err(|cause| {
        let mut message = format!(
            "cannot load {} from {}, which {variable} names: {cause}. No other place is tried while it is set: \
             correct it or unset it",
            about.file,
            path.display(),
        );
        if let Some(specific) = about.variables.first().filter(|first| **first != variable) {
            message += &format!(", or set {specific}");
        }
        not_found(about, message)
    })
}

fn search(about: &Description) -> Result<Found, LoadError> {
    let mut tried = String::new();
    let mut attempt = |place: &dyn Display, result: Result<Found, String>| {
        result.map_err(|cause| tried += &format!("\n  {place}: {cause}")).ok()
    };
    let by_name = |opened: Result<Handle, String>| opened.and_then(|handle| vet_opened(about, handle));

    let loaded = Handle::already_loaded(about.file).ok_or_else(|| "none".to_owned());
    if let Some(found) = attempt(&"a copy already loaded", by_name(loaded)) {
        return Ok(found);
    }
    if let Some(found) = attempt(&"the system loader", by_name(Handle::open_by_name(about.file))) {
        return Ok(found);
    }
    for place in folders::places(about.search) {
        let files = place.files(about.file);
        if files.is_empty() {
            attempt(&place.label, Err(place.why_empty().to_owned()));
        }
        for file in files {
            if let Some(found) = attempt(&file.display(), open_file(about, &file)) {
                return Ok(found);
            }
        }
    }
    let variable = about.variables.first().copied().unwrap_or_default();
    Err(not_found(
        about,
        format!("cannot load {}. Install it, or set {variable} to its path. Tried:{tried}", about.file),
    ))
}

/// Checks the file first, so that none of a refused one's code runs.
fn open_file(about: &Description, path: &Path) -> Result<Found, String> {
    let path = std::path::absolute(path).map_err(|error| error.to_string())?;
    match fs::metadata(&path) {
        Ok(metadata) if metadata.is_file() => {}
        Ok(metadata) if metadata.is_dir() => return Err("it is a folder, not the library's file".to_owned()),
        Ok(_) => return Err("it is not a regular file".to_owned()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Err("no such file".to_owned()),
        Err(error) => return Err(error.to_string()),
    }
    let named = vet_file(about, &path)?;
    accept(about, Handle::open_path(&path)?, path, named)
}

/// Checks the file that the system chose. One that has since been deleted is taken on trust.
fn vet_opened(about: &Description, handle: Handle) -> Result<Found, String> {
    let path = handle.path().unwrap_or_else(|| about.file.into());
    let named =
        path.is_file() && vet_file(about, &path).map_err(|cause| format!("{}: {cause}", path.display()))?;
    accept(about, handle, path, named)
}

/// Returns whether the file's own record of its name shows that it is the right one.
fn vet_file(about: &Description, path: &Path) -> Result<bool, String> {
    let in_stubs = |path: &Path| path.parent().and_then(Path::file_name).is_some_and(|name| name == "stubs");
    if in_stubs(path) || fs::canonicalize(path).is_ok_and(|real| in_stubs(&real)) {
        return Err("it is a stub, which serves only for linking".to_owned());
    }
    let extends =
        |long: &str, short: &str| long.strip_prefix(short).is_some_and(|rest| rest.starts_with('.'));
    match system::recorded_name(path)? {
        Some(name) if name == about.file || extends(&name, about.file) => Ok(true),
        Some(name) if !extends(about.file, &name) => Err(format!("it is {name}, not {}", about.file)),
        _ => Ok(false),
    }
}

fn accept(about: &Description, handle: Handle, path: PathBuf, named: bool) -> Result<Found, String> {
    if let (false, Some(major), Some(probe)) = (named, about.major, &about.probe)
        && let Ok(version) = probe.read(&handle)
        && version.major() != major
    {
        // Its code has run, so unloading it is no longer safe.
        std::mem::forget(handle);
        return Err(format!("it is version {version}, and these bindings need major version {major}"));
    }
    Ok(Found { handle, path })
}
