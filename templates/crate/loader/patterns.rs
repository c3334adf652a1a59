//! Paths in which `*` matches any run of characters within one name.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

/// The paths below `folder` that match `pattern`. Where `*` matches several names, the one with the highest
/// numbers comes first.
pub(super) fn expand(folder: &Path, pattern: &Path) -> Vec<PathBuf> {
    let mut parts = pattern.components();
    let Some(first) = parts.next() else {
        return if folder.symlink_metadata().is_ok() { vec![folder.to_owned()] } else { Vec::new() };
    };
    let names = match first.as_os_str().to_str().filter(|part| part.contains('*')) {
        Some(part) => children(folder, part),
        None => vec![first.as_os_str().to_owned()],
    };
    let mut found = Vec::new();
    for name in &names {
        found.extend(expand(&folder.join(name), parts.as_path()));
    }
    found
}

/// The folder from which `pattern` leads to `path`.
pub(super) fn root<'a>(path: &'a Path, pattern: &Path) -> Option<&'a Path> {
    pattern.iter().rev().try_fold(path, |path, part| {
        path.parent().filter(|_| path.file_name().is_some_and(|name| matches(&part.to_string_lossy(), name)))
    })
}

pub(super) fn matches(pattern: &str, name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    let Some((start, rest)) = pattern.split_once('*') else { return name == pattern };
    name.strip_prefix(start).is_some_and(|tail| {
        (0..=tail.len()).filter_map(|at| tail.get(at..)).any(|end| matches(rest, end.as_ref()))
    })
}

fn children(folder: &Path, pattern: &str) -> Vec<OsString> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    let mut names = BinaryHeap::new();
    for entry in entries {
        if let Ok(name) = entry.map(|entry| entry.file_name())
            && matches(pattern, &name)
        {
            names.push((Reverse(numbers(&name.to_string_lossy())), name));
        }
    }
    names.into_sorted_vec().iter().map(|(_, name)| name.clone()).collect()
}

/// The runs of digits in `name`.
fn numbers(name: &str) -> Vec<u64> {
    name.split(|character: char| !character.is_ascii_digit()).filter_map(|run| run.parse().ok()).collect()
}
