//! The folders to try when the system loader finds nothing usable.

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
    // The system loader stops at its first match, even if that is a stub.
    let mut places = vec![Place::from_variable(system::PATH_VARIABLE, below(&[""], &[""]))];
    for home in search.homes {
        places.push(Place::from_variable(home, below(&[""], system::BELOW_HOME)));
    }
    let mut wheels = below(system::SITE_PACKAGES, search.wheels);
    if !wheels.is_empty() {
        places.push(Place::from_variable("VIRTUAL_ENV", below(system::SITE_PACKAGES, search.wheels)));
        places.push(Place::from_variable("PYTHONPATH", below(&[""], search.wheels)));
    }
    let mut in_conda = below(&[""], system::BELOW_HOME);
    in_conda.append(&mut wheels);
    places.push(Place::from_variable("CONDA_PREFIX", in_conda));
    for &folder in search.folders {
        let (roots, patterns) = (vec![PathBuf::new()], vec![folder.into()]);
        places.push(Place { label: folder.to_owned(), roots, patterns });
    }
    places
}

/// Each of `patterns` below each of `parents`.
fn below(parents: &[&str], patterns: &[&str]) -> Vec<PathBuf> {
    let mut joined = Vec::new();
    for parent in parents {
        for pattern in patterns {
            joined.push(Path::new(parent).join(pattern));
        }
    }
    joined
}

impl Place {
    fn from_variable(name: &str, patterns: Vec<PathBuf>) -> Self {
        let Some(value) = variable(name) else {
            return Self { label: name.to_owned(), roots: Vec::new(), patterns };
        };
        let mut roots = Vec::new();
        for root in env::split_paths(&value) {
            // An empty entry would mean the working folder.
            if !root.as_os_str().is_empty() {
                roots.push(root);
            }
        }
        Self { label: format!("{name} ({})", value.display()), roots, patterns }
    }

    /// The files called `name` here.
    pub fn files(&self, name: &str) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for root in &self.roots {
            for pattern in &self.patterns {
                expand(root, &pattern.join(name), &mut files);
            }
        }
        files
    }

    pub fn why_empty(&self) -> &'static str {
        if self.roots.is_empty() { "not set" } else { "no such file" }
    }
}

/// Adds what matches `pattern` below `folder` to `files`.
fn expand(folder: &Path, pattern: &Path, files: &mut Vec<PathBuf>) {
    let mut parts = pattern.components();
    let Some(part) = parts.next() else {
        if folder.symlink_metadata().is_ok() {
            files.push(folder.to_owned());
        }
        return;
    };
    match part.as_os_str().to_str().and_then(|part| part.split_once('*')) {
        Some((start, end)) => {
            for name in &children(folder, start, end) {
                expand(&folder.join(name), parts.as_path(), files);
            }
        }
        None => expand(&folder.join(part), parts.as_path(), files),
    }
}

/// The entries of `folder` whose names have this start and end, highest numbers first.
fn children(folder: &Path, start: &str, end: &str) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    let Ok(entries) = fs::read_dir(folder) else { return names };
    for entry in entries {
        if let Ok(entry) = entry
            && let Ok(name) = entry.file_name().into_string()
            && name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end))
        {
            let position = names.partition_point(|other| (numbers(other), &name) > (numbers(&name), other));
            names.insert(position, name);
        }
    }
    names
}

/// The runs of digits in `name`, each padded so that they order as numbers.
fn numbers(name: &str) -> String {
    let mut padded = String::new();
    for digits in name.split(|character: char| !character.is_ascii_digit()) {
        if !digits.is_empty() {
            padded += &format!("{digits:0>20}");
        }
    }
    padded
}
