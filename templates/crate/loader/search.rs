//! The order of the search, what it refuses, and how often a failed one is repeated.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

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
        for name in about.variables {
            if let Some(path) = variable(name) {
                return exact_file(about, name, Path::new(&path));
            }
        }
        if let Some(failure) = &*self.last_failure()
            && failure.count > PROMPT_RETRIES
            && failure.when.elapsed() < PAUSE
        {
            return Err(failure.error.clone());
        }
        let result = search(about);
        if let Err(error) = &result {
            let mut last = self.last_failure();
            let count = last.as_ref().map_or(1, |failure| failure.count.saturating_add(1));
            *last = Some(Failure { error: error.clone(), when: Instant::now(), count });
        }
        result
    }

    fn last_failure(&self) -> MutexGuard<'_, Option<Failure>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn not_found(about: &Description, message: String) -> LoadError {
    LoadError::new(LoadErrorKind::LibraryNotFound, about.name, None, message)
}

fn exact_file(about: &Description, variable: &str, path: &Path) -> Result<Found, LoadError> {
    let cause = match open_file(about, path) {
        Ok(found) => return Ok(found),
        Err(cause) => cause,
    };
    let mut message = format!(
        "cannot load {} from {}, which {variable} names: {cause}. No other place is tried while it is set: \
         correct it or unset it",
        about.file,
        path.display(),
    );
    if *variable != *about.variable() {
        message += &format!(", or set {}", about.variable());
    }
    Err(not_found(about, message))
}

fn search(about: &Description) -> Result<Found, LoadError> {
    let mut tried = String::new();
    let mut attempt = |place: &dyn Display, result: Result<Found, String>| match result {
        Ok(found) => Some(found),
        Err(cause) => {
            tried += &format!("\n  {place}: {cause}");
            None
        }
    };
    let loaded = Handle::already_loaded(about.file).ok_or_else(|| "none".to_owned());
    if let Some(found) = attempt(&"a copy already loaded", vet_opened(about, loaded)) {
        return Ok(found);
    }
    if let Some(found) = attempt(&"the system loader", vet_opened(about, Handle::open_by_name(about.file))) {
        return Ok(found);
    }
    for place in &folders::places(about.search) {
        let files = place.files(about.file);
        if files.is_empty() {
            attempt(&place.label, Err(place.why_empty().to_owned()));
        }
        for file in &files {
            if let Some(found) = attempt(&file.display(), open_file(about, file)) {
                return Ok(found);
            }
        }
    }
    let (file, variable) = (about.file, about.variable());
    Err(not_found(
        about,
        format!("cannot load {file}. Install it, or set {variable} to its path. Tried:{tried}"),
    ))
}

/// Checks the file first, so that none of a refused one's code runs.
fn open_file(about: &Description, path: &Path) -> Result<Found, String> {
    let path = std::path::absolute(path).map_err(|error| error.to_string())?;
    match fs::exists(&path) {
        Ok(true) if path.is_file() => {}
        Ok(true) if path.is_dir() => return Err("it is a folder, not the library's file".to_owned()),
        Ok(true) => return Err("it is not a regular file".to_owned()),
        Ok(false) => return Err("no such file".to_owned()),
        Err(error) => return Err(error.to_string()),
    }
    let named = vet_file(about, &path)?;
    accept(about, Handle::open_path(&path)?, path, named)
}

/// Checks the file that the system chose. One that has since been deleted is taken on trust.
fn vet_opened(about: &Description, opened: Result<Handle, String>) -> Result<Found, String> {
    let handle = opened?;
    let path = handle.path().unwrap_or(Path::new(about.file)).to_owned();
    match if path.is_file() { vet_file(about, &path) } else { Ok(false) } {
        Ok(named) => accept(about, handle, path, named),
        Err(cause) => Err(format!("{}: {cause}", path.display())),
    }
}

/// Returns whether the file's own record of its name shows that it is the right one.
fn vet_file(about: &Description, path: &Path) -> Result<bool, String> {
    if is_in_stubs(path) || fs::canonicalize(path).is_ok_and(|real| is_in_stubs(&real)) {
        return Err("it is a stub, which serves only for linking".to_owned());
    }
    match system::recorded_name(path)? {
        Some(name) if begins(about.file, &name) => Ok(true),
        Some(name) if !begins(&name, about.file) => Err(format!("it is {name}, not {}", about.file)),
        _ => Ok(false),
    }
}

fn is_in_stubs(file: &Path) -> bool {
    file.parent().is_some_and(|folder| folder.ends_with("stubs"))
}

/// Whether `long` is `short`, or that with more dotted parts.
fn begins(short: &str, long: &str) -> bool {
    long.strip_prefix(short).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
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
