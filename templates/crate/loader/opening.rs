//! Opens one file as a library, or says why it is refused.

use std::path::{Path, PathBuf};
use std::{fs, mem};

use super::library::Description;
use super::object::{Object, is_stub};
use super::places::{Search, named_by};
use super::system::{self, Handle};
use super::{dependencies, patterns};

pub(super) struct Found {
    pub handle: Handle,
    pub path: PathBuf,
}

/// Checks the file before loading it, so that no code of a refused file runs.
pub(super) fn open_file(about: &Description, path: &Path) -> Result<Found, String> {
    if patterns::is_named(path, about.search.foreign_names) && !patterns::is_named(path, &about.names()) {
        return Err("by its name, it is of another major version than these bindings".to_owned());
    }
    let (found, object) = open_as(about.file, about.search, path)?;
    check_major(about, found, &object)
}

/// Checks the file that the system chose. One that has since been deleted is taken on trust.
pub(super) fn adopt(about: &Description, handle: Handle) -> Result<Found, String> {
    let path = handle.path().unwrap_or(Path::new(about.file)).to_owned();
    let at_path = |cause: String| format!("{}: {cause}", path.display());
    let object =
        if path.is_file() { inspect(about.file, &path).map_err(at_path)? } else { Object::default() };
    dependencies::complete(about.search, &path, &object).map_err(at_path)?;
    check_major(about, Found { handle, path }, &object)
}

/// Whether `path` is a sound file of this name, as far as can be told without loading it.
#[inline]
pub(super) fn is_build_of(about: &Description, path: &Path) -> bool {
    let has_its_name = || patterns::is_named(path, &about.names());
    path.is_file() && inspect(about.file, path).is_ok_and(|object| object.soname.is_some() || has_its_name())
}

/// Loads the file that the user named for each library that this one will ask the system loader for.
pub(super) fn open_loaded(search: &Search) -> Result<(), String> {
    for loaded in search.loads.iter().filter(|loaded| Handle::already_loaded(loaded.file).is_none()) {
        let (file, name) = (loaded.file, loaded.variable);
        if let Some(path) = named_by(name) {
            let unusable = |cause: String| {
                format!(
                    "it loads {file}, for which {name} names {}: {cause}. Correct or unset that",
                    path.display()
                )
            };
            let alone = Search { companions: &[], loads: &[], opens: &[], ..*search };
            mem::forget(open_as(file, &alone, &path).map_err(unusable)?.0);
        } else if let Some(path) = dependencies::cut_short_choice(file) {
            return Err(format!(
                "it loads {}: the file is cut short. Replace it, or set {name}",
                path.display()
            ));
        }
    }
    Ok(())
}

fn open_as(name: &str, search: &Search, path: &Path) -> Result<(Found, Object), String> {
    let path = std::path::absolute(path).map_err(|error| error.to_string())?;
    match fs::exists(&path) {
        Ok(true) if path.is_file() => {}
        Ok(true) if path.is_dir() => return Err("it is a folder, not the library's file".to_owned()),
        Ok(true) => return Err("it is not a regular file".to_owned()),
        Ok(false) => return Err("no such file".to_owned()),
        Err(error) => return Err(error.to_string()),
    }
    let object = inspect(name, &path)?;
    Ok((Found { handle: dependencies::open(search, &path, &object)?, path }, object))
}

fn inspect(name: &str, path: &Path) -> Result<Object, String> {
    if is_stub(path) {
        return Err("it is a stub, which serves only for linking".to_owned());
    }
    let object = system::inspect(path).map_err(|defect| defect.to_string())?;
    match &object.soname {
        Some(soname) if !begins(name, soname) && !begins(soname, name) => {
            Err(format!("it is {soname}, not {name}"))
        }
        _ => Ok(object),
    }
}

/// Whether `long` is `short`, or `short` with more dotted parts, such as `libfoo.so.1.2` for `libfoo.so.1`.
fn begins(short: &str, long: &str) -> bool {
    long.strip_prefix(short).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Asks the library for its major version, unless its soname has shown it.
fn check_major(about: &Description, found: Found, object: &Object) -> Result<Found, String> {
    if let (Some(major), Some(probe)) = (about.major, &about.probe)
        && !object.soname.as_ref().is_some_and(|soname| begins(about.file, soname))
        && let Ok(version) = probe.read(&found.handle)
        && version.major() != major
    {
        // Its code has run, so unloading it is no longer safe.
        mem::forget(found);
        return Err(format!("it is version {version}, and these bindings need major version {major}"));
    }
    Ok(found)
}
