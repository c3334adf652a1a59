//! The folders to try when the system loader finds nothing usable.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::system;

/// The project's `[search]` table. In a folder, `*` matches any run of characters within one name.
pub(crate) struct Search {
    /// Environment variables that name an installation's root.
    pub homes: &'static [&'static str],
    /// Folders below a Python environment's `site-packages`.
    pub wheels: &'static [&'static str],
    /// The usual folders of this platform.
    pub folders: &'static [&'static str],
}

/// One line of the report of a failed search.
pub(super) struct Place {
    pub label: String,
    /// Empty if the place is a variable that is not set.
    roots: Vec<PathBuf>,
    patterns: Vec<PathBuf>,
}

/// The value of an environment variable, unless it is empty or must not be trusted.
pub(super) fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty() && system::trusts_environment())
}

pub(super) fn places(search: &Search) -> Vec<Place> {
    let mut places = Vec::new();
    // The system loader stops at its first match, even if that is a stub.
    places.push(Place::from_variable(system::PATH_VARIABLE, below(&[""], &[""])));
    for home in search.homes {
        places.push(Place::from_variable(home, below(&[""], system::BELOW_HOME)));
    }
    if !search.wheels.is_empty() {
        places.push(Place::from_variable("VIRTUAL_ENV", below(system::SITE_PACKAGES, search.wheels)));
        places.push(Place::from_variable("PYTHONPATH", below(&[""], search.wheels)));
    }
    let mut in_conda = below(&[""], system::BELOW_HOME);
    in_conda.extend(below(system::SITE_PACKAGES, search.wheels));
    places.push(Place::from_variable("CONDA_PREFIX", in_conda));
    for &folder in search.folders {
        let (roots, patterns) = (below(&[""], &[""]), below(&[""], &[folder]));
        places.push(Place { label: folder.to_owned(), roots, patterns });
    }
    places
}

/// Each of `patterns` below each of `parents`.
fn below(parents: &[&str], patterns: &[&str]) -> Vec<PathBuf> {
    parents
        .iter()
        .flat_map(|parent| patterns.iter().map(move |pattern| Path::new(parent).join(pattern)))
        .collect()
}

impl Place {
    fn from_variable(name: &str, patterns: Vec<PathBuf>) -> Self {
        let Some(value) = variable(name) else {
            return Self { label: name.to_owned(), roots: Vec::new(), patterns };
        };
        // An empty entry would mean the working folder.
        let roots = env::split_paths(&value).filter(|root| !root.as_os_str().is_empty()).collect();
        Self { label: format!("{name} ({})", value.display()), roots, patterns }
    }

    /// The files called `name` here.
    pub fn files(&self, name: &str) -> Vec<PathBuf> {
        let below_root =
            |root| self.patterns.iter().flat_map(move |pattern| expand(root, &pattern.join(name)));
        self.roots.iter().map(PathBuf::as_path).flat_map(below_root).collect()
    }

    pub fn why_empty(&self) -> &'static str {
        if self.roots.is_empty() { "not set" } else { "no such file" }
    }
}

/// What matches `pattern` below `folder`.
fn expand(folder: &Path, pattern: &Path) -> Vec<PathBuf> {
    let mut parts = pattern.components();
    let Some(first) = parts.next() else {
        return if folder.symlink_metadata().is_ok() { vec![folder.to_owned()] } else { Vec::new() };
    };
    let names = match first.as_os_str().to_str().and_then(|part| part.split_once('*')) {
        Some((start, end)) => children(folder, start, end),
        None => vec![first.as_os_str().to_owned()],
    };
    names.iter().flat_map(|name| expand(&folder.join(name), parts.as_path())).collect()
}

/// The entries of `folder` whose names have this start and end, highest numbers first.
fn children(folder: &Path, start: &str, end: &str) -> Vec<OsString> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<OsString> = entries
        .map(|entry| entry.file_name())
        .filter(|name| name.to_string_lossy().strip_prefix(start).is_some_and(|rest| rest.ends_with(end)))
        .collect();
    names.sort_by_key(|name| (Reverse(numbers(&name.to_string_lossy())), name.clone()));
    names
}

/// The runs of digits in `name`.
fn numbers(name: &str) -> Vec<u64> {
    name.split(|character: char| !character.is_ascii_digit()).filter_map(|run| run.parse().ok()).collect()
}
