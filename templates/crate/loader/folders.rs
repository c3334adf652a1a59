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
    patterns: Vec<String>,
}

/// The value of an environment variable, unless it is empty or must not be trusted.
pub(super) fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty() && system::trusts_environment())
}

pub(super) fn places(search: &Search) -> Vec<Place> {
    let owned = |patterns: &[&str]| patterns.iter().map(|pattern| (*pattern).to_owned()).collect::<Vec<_>>();
    let wheels_below =
        |site: &&str| search.wheels.iter().map(|wheel| format!("{site}/{wheel}")).collect::<Vec<_>>();
    let wheels: Vec<String> = system::SITE_PACKAGES.iter().flat_map(wheels_below).collect();

    // The system loader stops at its first match, even if that is a stub.
    let mut places = vec![Place::from_variable(system::PATH_VARIABLE, owned(&[""]))];
    places.extend(search.homes.iter().map(|home| Place::from_variable(home, owned(system::BELOW_HOME))));
    if !search.wheels.is_empty() {
        places.push(Place::from_variable("VIRTUAL_ENV", wheels.clone()));
        places.push(Place::from_variable("PYTHONPATH", owned(search.wheels)));
    }
    places.push(Place::from_variable("CONDA_PREFIX", [owned(system::BELOW_HOME), wheels].concat()));
    places.extend(search.folders.iter().map(|folder| Place {
        label: (*folder).to_owned(),
        roots: vec![PathBuf::new()],
        patterns: owned(&[folder]),
    }));
    places
}

impl Place {
    fn from_variable(name: &str, patterns: Vec<String>) -> Self {
        let Some(value) = variable(name) else {
            return Self { label: name.to_owned(), roots: Vec::new(), patterns };
        };
        // An empty entry would mean the working folder.
        let roots = env::split_paths(&value).filter(|root| !root.as_os_str().is_empty()).collect();
        Self { label: format!("{name} ({})", value.display()), roots, patterns }
    }

    /// The files called `name` here.
    pub fn files(&self, name: &str) -> Vec<PathBuf> {
        let folders =
            self.roots.iter().flat_map(|root| self.patterns.iter().flat_map(|pattern| expand(root, pattern)));
        folders.map(|folder| folder.join(name)).filter(|file| file.symlink_metadata().is_ok()).collect()
    }

    pub fn why_empty(&self) -> &'static str {
        if self.roots.is_empty() { "not set" } else { "no such file" }
    }
}

fn expand(root: &Path, pattern: &str) -> Vec<PathBuf> {
    let mut folders = vec![root.to_owned()];
    for part in Path::new(pattern) {
        folders = match part.to_str().and_then(|part| part.split_once('*')) {
            Some((start, end)) => folders.iter().flat_map(|folder| children(folder, start, end)).collect(),
            None => folders.iter().map(|folder| folder.join(part)).collect(),
        };
    }
    folders
}

/// The entries of `folder` whose names have this start and end, highest numbers first.
fn children(folder: &Path, start: &str, end: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)));
    names.sort_by_cached_key(|name| {
        let numbers = name.split(|character: char| !character.is_ascii_digit());
        (Reverse(numbers.filter_map(|number| number.parse().ok()).collect::<Vec<u64>>()), name.clone())
    });
    names.iter().map(|name| folder.join(name)).collect()
}
