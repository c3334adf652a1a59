//! Finds and reads headers, each once however many times a library is preprocessed.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use typed_arena::Arena;

use super::lexer::{Lexed, Place, lex, splice_lines};
use crate::assets::decode_text;
use crate::error::{Context, Error, Result};
use crate::parse::{limits, standard};

/// The subfolder in which Debian keeps the headers that depend on the processor.
const MULTIARCH: &str = "x86_64-linux-gnu";

pub struct File<'a> {
    /// Relative to the include folder, or in angle brackets if it is built in.
    pub name: String,
    text: &'a str,
    pub lexed: Rc<Lexed<'a>>,
}

impl File<'_> {
    pub fn is_built_in(&self) -> bool {
        self.name.starts_with('<')
    }
}

pub struct Files<'a> {
    pub texts: &'a Arena<String>,
    folders: &'a [PathBuf],
    /// Whether the folder also holds the host's C library, which must not get in.
    is_system_folder: bool,
    files: Vec<File<'a>>,
    by_name: FxHashMap<String, u32>,
}

impl<'a> Files<'a> {
    pub fn new(folders: &'a [PathBuf], texts: &'a Arena<String>) -> Self {
        let is_system_folder = folders.iter().any(|folder| folder.join("stdio.h").is_file());
        Self { texts, folders, is_system_folder, files: Vec::new(), by_name: FxHashMap::default() }
    }

    pub fn folder(&self) -> &Path {
        &self.folders[0]
    }

    fn path(&self, name: &str) -> PathBuf {
        let mut paths = self.folders.iter().map(|folder| folder.join(name));
        paths.find(|path| path.is_file()).unwrap_or_else(|| self.folder().join(name))
    }

    pub fn get(&self, file: u32) -> &File<'a> {
        &self.files[file as usize]
    }

    pub fn all(&self) -> &[File<'a>] {
        &self.files
    }

    pub fn built_in(&mut self, name: &str, text: &'a str) -> u32 {
        let name = format!("<{name}>");
        self.by_name.get(&name).copied().unwrap_or_else(|| self.add(name, text))
    }

    /// Finds `#include <name>`, or `#include "name"` as the file called `beside` writes it.
    pub fn find(&mut self, name: &str, beside: Option<&str>) -> Result<Option<u32>> {
        let from_root = normalize(name);
        let standard = standard::header(&from_root);
        if let Some(beside) = beside {
            let sibling = normalize(&format!("{beside}/../{name}"));
            let is_hosts = self.is_system_folder && standard::header(&sibling).is_some();
            if !is_hosts && let Some(file) = self.read(sibling)? {
                return Ok(Some(file));
            }
        }
        match standard {
            Some(text) => Ok(Some(self.built_in(&from_root, text))),
            None => match self.read(from_root.clone())? {
                None => self.read(format!("{MULTIARCH}/{from_root}")),
                found => Ok(found),
            },
        }
    }

    fn read(&mut self, name: String) -> Result<Option<u32>> {
        if let Some(file) = self.by_name.get(&name) {
            return Ok(Some(*file));
        }
        let path = self.path(&name);
        let Some(metadata) = fs::metadata(&path).ok().filter(fs::Metadata::is_file) else { return Ok(None) };
        if metadata.len() > limits::FILE_BYTES {
            let limit = limits::FILE_BYTES >> 20;
            return Err(Error::new(format!("{} is larger than {limit} MiB", path.display()))
                .help("check that it is a C header, or split it"));
        }
        let bytes = fs::read(&path).context(|| format!("cannot read {}", path.display()))?;
        let text = self.texts.alloc(splice_lines(decode_text(&bytes)));
        let file = self.add(name, text);
        match self.get(file).lexed.open_comment {
            Some(line) => {
                Err(self.error(Place { file, line }, "this comment never ends").help("close it with `*/`"))
            }
            None => Ok(Some(file)),
        }
    }

    fn add(&mut self, name: String, text: &'a str) -> u32 {
        let file = self.files.len() as u32;
        self.by_name.insert(name.clone(), file);
        self.files.push(File { name, text, lexed: Rc::new(lex(text, file)) });
        file
    }

    /// `header.h:12`
    pub fn describe(&self, place: Place) -> String {
        format!("{}:{}", self.get(place.file).name, place.line)
    }

    /// An error that shows the line at `place`.
    pub fn error(&self, place: Place, message: impl Display) -> Error {
        let file = self.get(place.file);
        let mut lines = file.text.split_inclusive('\n');
        let start: usize = lines.by_ref().take(place.line as usize - 1).map(str::len).sum();
        let line = lines.next().unwrap_or_default().trim_end();
        let span = start + line.len() - line.trim_start().len()..start + line.len();
        let path = if file.is_built_in() { file.name.as_str().into() } else { self.path(&file.name) };
        Error::new(message).at(path.display(), file.text, span)
    }
}

/// One spelling for each file, so that `#pragma once` works and places are the same on any host.
pub fn normalize(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for (position, part) in path.split(['/', '\\']).enumerate() {
        match part {
            "" if position > 0 => {}
            "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
