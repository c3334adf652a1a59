//! Paths in which `*` matches any run of characters within one name.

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

/// On Windows, the case of letters does not count.
pub(super) fn matches(pattern: &str, name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    let is_same =
        |one: &str, other: &str| if cfg!(windows) { one.eq_ignore_ascii_case(other) } else { one == other };
    let Some((start, rest)) = pattern.split_once('*') else { return is_same(&name, pattern) };
    name.split_at_checked(start.len()).is_some_and(|(head, tail)| {
        is_same(head, start)
            && (0..=tail.len()).filter_map(|at| tail.get(at..)).any(|end| matches(rest, end.as_ref()))
    })
}

/// Whether the last part of `path` matches one of `patterns`.
pub(super) fn is_named(path: &Path, patterns: &[&str]) -> bool {
    path.file_name().is_some_and(|name| patterns.iter().any(|pattern| matches(pattern, name)))
}

fn children(folder: &Path, pattern: &str) -> Vec<OsString> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    let mut names: Vec<OsString> = Vec::new();
    for entry in entries {
        if let Ok(name) = entry.map(|entry| entry.file_name())
            && matches(pattern, &name)
        {
            let position = names.partition_point(|other| (numbers(other), &name) > (numbers(&name), other));
            names.insert(position, name);
        }
    }
    names
}

/// The runs of digits in `name`.
pub(super) fn numbers(name: &OsStr) -> Vec<u64> {
    let (mut numbers, mut is_in_run) = (Vec::new(), false);
    for byte in name.as_encoded_bytes() {
        if byte.is_ascii_digit() {
            let so_far: u64 = if is_in_run { numbers.pop().unwrap_or(0) } else { 0 };
            numbers.push(so_far.saturating_mul(10).saturating_add(u64::from(byte - b'0')));
        }
        is_in_run = byte.is_ascii_digit();
    }
    numbers
}
