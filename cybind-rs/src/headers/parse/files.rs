//! The files of one parse: their names, their order, and errors that show their lines.

use std::cell::{OnceCell, RefCell};
use std::ffi::OsString;
use std::fmt::Display;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::clang::{FileHandle, Location, MemoryFiles, Unit};
use super::limits;
use super::standard;
use super::tokens::word_length;
use crate::base::error::{Error, Result};
use crate::base::files::decode_source;

/// A position in a file. `file` is an index into `Files`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Place {
    pub file: u32,
    pub line: u32,
    pub offset: u32,
}

/// A header has passed one of the limits. `into_error` adds the header's line.
#[derive(Debug)]
pub struct LimitPassed {
    place: Place,
    message: String,
}

impl LimitPassed {
    pub fn new(place: Place, what: &str, limit: impl Display, unit: &str) -> Self {
        Self { place, message: format!("{what} more than {limit} {unit}") }
    }

    pub fn into_error(self, files: &Files) -> Error {
        files.error(self.place, self.message).help(limits::SIMPLIFY).lasting()
    }
}

pub struct File {
    pub path: PathBuf,
    /// The path from its include folder. It is in angle brackets if the file is in no include folder.
    pub name: String,
    /// The offsets of the `#include` lines that first led to it, outermost first.
    route: Vec<u32>,
    bytes: OnceCell<Vec<u8>>,
}

/// The first file is the one that includes the spec's headers.
#[derive(Default)]
pub struct Files {
    files: Vec<File>,
    by_handle: FxHashMap<FileHandle, u32>,
    by_real_path: FxHashMap<PathBuf, u32>,
    real_paths: RealPaths,
}

/// Resolves the links in each path once for all parses of a library, because that takes a system call for each folder.
#[derive(Clone, Default)]
pub struct RealPaths(Rc<RefCell<FxHashMap<OsString, PathBuf>>>);

impl RealPaths {
    fn of(&self, path: &Path) -> PathBuf {
        let resolve = || path.canonicalize().unwrap_or_else(|_| without_dots(path));
        self.0.borrow_mut().entry(path.into()).or_insert_with(resolve).clone()
    }
}

impl Files {
    /// A file is named by its path from the first of `folders` that holds it, or else from one of
    /// `system_folders`.
    pub fn of(
        unit: &Unit,
        memory: &MemoryFiles,
        folders: &[PathBuf],
        system_folders: &[PathBuf],
        real_paths: &RealPaths,
    ) -> Result<Self> {
        let mut files = Self { real_paths: real_paths.clone(), ..Self::default() };
        for (count, inclusion) in unit.inclusions().into_iter().enumerate() {
            let place = inclusion.route.last().map(|location| files.place(*location)).unwrap_or_default();
            let passed = |what, limit, unit| LimitPassed::new(place, what, limit, unit).into_error(&files);
            if inclusion.route.len() > limits::INCLUDE_DEPTH {
                let unit = "deep; is an include guard missing?";
                return Err(passed("includes nest", limits::INCLUDE_DEPTH, unit));
            } else if count > limits::INCLUDES {
                return Err(passed("headers are included", limits::INCLUDES, "times"));
            }
            if files.by_handle.contains_key(&inclusion.file) {
                continue;
            }
            let (path, next) = (unit.path(inclusion.file), files.files.len() as u32);
            let file = *files.by_real_path.entry(real_paths.of(&path)).or_insert(next);
            files.by_handle.insert(inclusion.file, file);
            if file == next {
                limits::check_file_size(&path)?;
                let bytes = memory.get(&path).map(|text| text.as_bytes().to_vec().into()).unwrap_or_default();
                let route = inclusion.route.iter().map(|location| location.offset).collect();
                files.files.push(File { name: name_of(&path, folders, system_folders), path, route, bytes });
            }
        }
        Ok(files)
    }

    pub fn ids(&self) -> impl Iterator<Item = u32> + use<> {
        0..self.files.len() as u32
    }

    pub fn get(&self, file: u32) -> &File {
        &self.files[file as usize]
    }

    /// The file at `path`, if it was included by any name.
    pub fn find(&self, path: &Path) -> Option<u32> {
        self.by_real_path.get(&self.real_paths.of(path)).copied()
    }

    pub fn place(&self, location: Location) -> Place {
        let Location { file, line, offset } = location;
        self.by_handle.get(&file).map_or_else(Place::default, |&file| Place { file, line, offset })
    }

    /// A key that sorts places in the order in which the compiler reaches them.
    pub fn order(&self, place: Place) -> Vec<u32> {
        [self.get(place.file).route.as_slice(), &[place.offset]].concat()
    }

    pub fn bytes(&self, file: u32) -> &[u8] {
        let file = self.get(file);
        file.bytes.get_or_init(|| fs::read(&file.path).unwrap_or_default())
    }

    pub fn text(&self, file: u32) -> String {
        decode_source(self.bytes(file))
    }

    /// Up to `most` bytes, from `place` on.
    pub fn text_from(&self, place: Place, most: usize) -> String {
        let rest = self.bytes(place.file).get(place.offset as usize..).unwrap_or_default();
        String::from_utf8_lossy(&rest[..rest.len().min(most)]).replace('\r', "")
    }

    /// The identifier that is written at `place`.
    pub fn word_at(&self, place: Place) -> &[u8] {
        let rest = self.bytes(place.file).get(place.offset as usize..).unwrap_or_default();
        &rest[..word_length(rest)]
    }

    /// `header.h:12`
    pub fn describe(&self, place: Place) -> String {
        format!("{}:{}", self.get(place.file).name, place.line)
    }

    /// An error that shows the line at `place`.
    pub fn error(&self, place: Place, message: impl Display) -> Error {
        let (file, text) = (self.get(place.file), self.text(place.file));
        let mut lines = text.split_inclusive('\n');
        let start: usize = lines.by_ref().take(place.line.saturating_sub(1) as usize).map(str::len).sum();
        let line = lines.next().unwrap_or_default().trim_end();
        let span = start + line.len() - line.trim_start().len()..start + line.len();
        let path = if standard::is_built_in(&file.path) { Path::new(&file.name) } else { &file.path };
        Error::new(message).at(path.display(), &text, span)
    }
}

fn name_of(path: &Path, folders: &[PathBuf], system_folders: &[PathBuf]) -> String {
    folders.iter().find_map(|folder| relative(path, folder)).unwrap_or_else(|| {
        let names = system_folders.iter().filter_map(|folder| relative(path, folder));
        match names.min_by_key(String::len) {
            Some(name) => format!("<{name}>"),
            None => format!("<{}>", path.file_name().unwrap_or_default().display()),
        }
    })
}

/// The path from `folder`, spelled the same on any host and for any `#include`.
pub fn relative(path: &Path, folder: &Path) -> Option<String> {
    let path = without_dots(path);
    Some(path.strip_prefix(without_dots(folder)).ok()?.iter().map(|part| part.display()).join("/"))
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            _ => plain.push(part),
        }
    }
    plain
}
