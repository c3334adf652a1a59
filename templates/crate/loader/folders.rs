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
    match env::var_os(name) {
        Some(value) if !value.is_empty() && system::trusts_environment() => Some(value),
        _ => None,
    }
}

pub(super) fn places(search: &Search) -> Vec<Place> {
    let mut places = Vec::with_capacity(search.homes.len() + search.folders.len() + 4);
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
    for wheel in &below(system::SITE_PACKAGES, search.wheels) {
        in_conda.push(wheel.to_path_buf());
    }
    places.push(Place::from_variable("CONDA_PREFIX", in_conda));
    for &folder in search.folders {
        let (roots, patterns) = (below(&[""], &[""]), below(&[""], &[folder]));
        places.push(Place { label: folder.to_owned(), roots, patterns });
    }
    places
}

/// Each of `patterns` below each of `parents`.
fn below(parents: &[&str], patterns: &[&str]) -> Vec<PathBuf> {
    let mut joined = Vec::new();
    for &parent in parents {
        for &pattern in patterns {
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
    let Some(first) = parts.next() else {
        if folder.symlink_metadata().is_ok() {
            files.push(folder.to_owned());
        }
        return;
    };
    let (part, mut star) = (bytes(first.as_ref()), 0);
    while star < part.len() && part[star] != b'*' {
        star += 1;
    }
    match part.split_at(star) {
        (start, [_, end @ ..]) => {
            for name in &children(folder, start, end) {
                expand(&folder.join(name), parts.as_path(), files);
            }
        }
        _ => expand(&folder.join(first), parts.as_path(), files),
    }
}

/// The entries of `folder` whose names have this start and end, highest numbers first.
fn children(folder: &Path, start: &[u8], end: &[u8]) -> Vec<PathBuf> {
    let mut names: Vec<PathBuf> = Vec::new();
    let Ok(entries) = fs::read_dir(folder) else { return names };
    for entry in entries {
        let Ok(entry) = entry else { continue };
        let name = PathBuf::from(entry.file_name());
        if bytes(&name).starts_with(start) && bytes(&name).split_at(start.len()).1.ends_with(end) {
            let mut position = 0;
            for other in &names {
                position += precedes(bytes(other), bytes(&name)) as usize;
            }
            names.insert(position, name);
        }
    }
    names
}

fn bytes(name: &Path) -> &[u8] {
    name.as_os_str().as_encoded_bytes()
}

fn precedes(name: &[u8], other: &[u8]) -> bool {
    numbers(name).as_bytes().cmp(numbers(other).as_bytes()).then(other.cmp(name)).is_gt()
}

/// The runs of digits in `name`, each padded so that they order as numbers.
fn numbers(name: &[u8]) -> String {
    let (mut padded, mut number, mut rest) = (String::new(), 0u64, name);
    while let [byte, after @ ..] = rest {
        if let b'0'..=b'9' = byte {
            number = number.saturating_mul(10).saturating_add((*byte - b'0') as u64);
            if !matches!(after, [b'0'..=b'9', ..]) {
                padded += &format!("{number:020}");
                number = 0;
            }
        }
        rest = after;
    }
    padded
}
