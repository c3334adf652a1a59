//! Tries each place in turn, and limits how often a failed search is repeated.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::dependencies;
use super::error::{LoadError, LoadErrorKind};
use super::library::Description;
use super::majors::{self, Major};
pub(super) use super::opening::Found;
use super::opening::{adopt, is_build_of, open_file, open_loaded};
use super::places::{Step, named_by};
use super::system::{self, Handle};

/// This many failed searches are repeated without a pause, for a program that corrects the cause and retries.
const PROMPT_RETRIES: u32 = 16;
/// After those, a failure stands for this long, so that a hot loop does not walk the disk.
const PAUSE: Duration = Duration::from_millis(250);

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

    /// `major` holds all majors of the toolkit, and the number of the one to prefer.
    pub fn find(
        &self,
        about: &Description,
        major: Option<(&'static [Major], u32)>,
    ) -> Result<Found, LoadError> {
        for name in about.variables {
            if let Some(path) = named_by(name) {
                return exact_file(about, name, &path);
            }
        }
        self.paced(|| search(about, major))
    }

    /// Runs `search`, unless its last failure still stands.
    pub fn paced<T>(&self, search: impl FnOnce() -> Result<T, LoadError>) -> Result<T, LoadError> {
        if let Some(failure) = &*self.last_failure()
            && failure.count > PROMPT_RETRIES
            && failure.when.elapsed() < PAUSE
        {
            return Err(failure.error.clone());
        }
        let result = search();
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

/// The files that a search could end with. None is loaded.
#[inline]
pub(super) fn candidates(about: &Description) -> Vec<PathBuf> {
    let names = about.names();
    let files_of = |step: Step| match step {
        Step::SystemLoader => system_files(&names),
        Step::Folders(place) => place.files(&names),
    };
    let mut files: Vec<PathBuf> = match about.variables.iter().find_map(|name| named_by(name)) {
        Some(named) => vec![named],
        None => about.search.steps(&names).into_iter().flat_map(files_of).collect(),
    };
    files.retain(|file| is_build_of(about, file));
    files
}

/// The files in the system loader's folders that have one of `names`.
fn system_files(names: &[&str]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for name in names {
        files.extend(system::candidates(name));
    }
    files
}

/// Opens the file that the program names.
#[inline]
pub(super) fn named_file(about: &Description, path: &Path) -> Result<Found, LoadError> {
    prepare(about)?;
    open_file(about, path).map_err(|cause| {
        not_found(about, format!("cannot load {} from {}: {cause}", about.file, path.display()))
    })
}

fn prepare(about: &Description) -> Result<(), LoadError> {
    open_loaded(about.search)
        .map_err(|cause| not_found(about, format!("cannot load {}: {cause}", about.file)))
}

fn not_found(about: &Description, message: String) -> LoadError {
    LoadError::new(LoadErrorKind::LibraryNotFound, about.name, None, message)
}

fn exact_file(about: &Description, variable: &str, path: &Path) -> Result<Found, LoadError> {
    prepare(about)?;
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

fn search(about: &Description, major: Option<(&'static [Major], u32)>) -> Result<Found, LoadError> {
    prepare(about)?;
    let (majors, wanted_majors) = match major {
        Some((majors, wanted)) if !about.search.majors.is_empty() => (majors, vec![wanted]),
        _ => (about.search.majors, majors::wanted(about.search.majors)),
    };
    let mut attempts = Attempts {
        about,
        majors,
        wanted_majors,
        seen: Vec::new(),
        postponed: Vec::new(),
        report: String::new(),
    };
    attempts.run().ok_or_else(|| {
        let (file, variable, tried) = (about.file, about.variable(), &attempts.report);
        let advice = if attempts.seen.is_empty() {
            format!("Install it, or set {variable} to its path")
        } else {
            format!("Every copy was refused: correct the cause below, or set {variable} to another copy")
        };
        not_found(about, format!("cannot load {file}. {advice}. Tried:{tried}"))
    })
}

/// The state of one search.
struct Attempts<'a> {
    about: &'a Description,
    majors: &'static [Major],
    wanted_majors: Vec<u32>,
    /// The files that were found.
    seen: Vec<PathBuf>,
    /// Builds for another major of the toolkit, which serve only if there is no better one.
    postponed: Vec<PathBuf>,
    /// A line for each failure.
    report: String,
}

impl Attempts<'_> {
    fn run(&mut self) -> Option<Found> {
        let about = self.about;
        let loaded = about.loaded_copy().ok_or_else(|| "none".to_owned());
        let names = about.names();
        self.note("a copy already loaded", loaded.and_then(|handle| adopt(about, handle)))
            .or_else(|| about.search.steps(&names).into_iter().find_map(|step| self.try_step(step, &names)))
            .or_else(|| {
                self.postponed
                    .clone()
                    .iter()
                    .find_map(|file| self.note(file.display(), open_file(about, file)))
            })
    }

    fn try_step(&mut self, step: Step, names: &[&str]) -> Option<Found> {
        let Step::Folders(place) = step else { return self.try_system_loader() };
        match place.files(names) {
            files if files.is_empty() => self.note(&place.label, Err(place.why_empty().to_owned())),
            files => self.try_files(files),
        }
    }

    /// The system loader stops at its first match, even a stub, and silently skips a file of another
    /// architecture. So the files that it could take are also tried one by one.
    fn try_system_loader(&mut self) -> Option<Found> {
        let about = self.about;
        let mut files = system::candidates(about.file);
        let is_unwanted =
            |file: &PathBuf| dependencies::needs_help(about.search, file) || self.is_of_other_major(file);
        if !files.iter().any(is_unwanted) {
            let opened = Handle::open_by_name(about.file).and_then(|handle| adopt(about, handle));
            if let Some(found) = self.note("the system loader", opened) {
                return Some(found);
            }
        }
        files.extend(system_files(about.search.other_names));
        self.try_files(files)
    }

    fn try_files(&mut self, files: Vec<PathBuf>) -> Option<Found> {
        for file in files {
            if self.seen.contains(&file) {
                continue;
            }
            self.seen.push(file.clone());
            if self.is_of_other_major(&file) {
                self.postponed.push(file);
            } else if let Some(found) = self.note(file.display(), open_file(self.about, &file)) {
                return Some(found);
            }
        }
        None
    }

    fn is_of_other_major(&self, file: &Path) -> bool {
        majors::of(self.majors, file).is_some_and(|major| !self.wanted_majors.contains(&major))
    }

    fn note(&mut self, place: impl Display, result: Result<Found, String>) -> Option<Found> {
        result.inspect_err(|cause| self.report += &format!("\n  {place}: {cause}")).ok()
    }
}
