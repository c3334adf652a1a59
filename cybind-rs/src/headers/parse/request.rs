//! What a worker is asked to parse, and what it answers.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::standard::{self, System};
use crate::base::error::Error;
use crate::model::Item;
use crate::spec::StandIn;

/// The folder, in memory only, of the spec's stand-ins.
pub const STAND_INS: &str = "/cybind-stand-ins";

#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    /// The absolute include folders. They are not `PathBuf`s, because serde can send only the paths that are
    /// UTF-8.
    pub folders: Vec<OsString>,
    pub headers: Vec<String>,
    pub foreign_headers: BTreeSet<String>,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Reserved names that an `#if` may find undefined.
    pub undefined: Vec<String>,
    /// The macro that selects each variant.
    pub variants: BTreeMap<String, String>,
    /// The macro with which the headers also declare older symbols.
    pub older_symbols_macro: Option<String>,
    pub has_windows: bool,
    pub doxygen: bool,
    pub cplusplus: bool,
    pub forwarders: bool,
    /// The foreign types to keep, although no declaration of the library names them.
    pub borrows: Vec<String>,
    /// The struct of each initialiser macro that the spec names.
    pub initializers: BTreeMap<String, String>,
    pub stand_ins: BTreeMap<String, StandIn>,
    /// `None` for the built-in standard headers.
    pub system: Option<System>,
    /// The answers of [`Self::find`]. Each run of libclang asks for the same headers.
    #[serde(skip)]
    pub found: RefCell<FxHashMap<String, Option<PathBuf>>>,
}

#[derive(Serialize, Deserialize)]
pub struct Parsed {
    pub items: Vec<Arc<Item>>,
    /// One for each reserved name that an `#if` took for 0 with the built-in standard headers.
    pub undefined_names: Vec<Error>,
}

impl Request {
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().map(Path::new)
    }

    /// The folders, then the subfolder of each in which Debian keeps what depends on the processor.
    pub fn search_path(&self) -> impl Iterator<Item = PathBuf> {
        self.folders().map(Path::to_owned).chain(self.folders().map(|folder| folder.join("x86_64-linux-gnu")))
    }

    /// The file that a header of the spec stands for.
    pub fn find(&self, header: &str) -> Option<PathBuf> {
        self.found.borrow_mut().entry(header.to_owned()).or_insert_with(|| self.search(header)).clone()
    }

    fn search(&self, header: &str) -> Option<PathBuf> {
        if self.stand_ins.contains_key(header) {
            return Some(Path::new(STAND_INS).join(header));
        }
        let system_folders = self.system.iter().flat_map(|system| system.folders.iter().cloned());
        let found = self.search_path().chain(system_folders).find(|folder| folder.join(header).is_file());
        let is_built_in = self.system.is_none()
            && standard::has_header(header)
            && found.as_deref().is_none_or(standard::holds_c_library);
        if is_built_in { Some(standard::built_in_path(header)) } else { Some(found?.join(header)) }
    }

    /// The paths of the headers, for a message.
    pub fn subject(&self) -> String {
        self.headers.iter().filter_map(|header| Some(self.find(header)?.display().to_string())).join(", ")
    }
}
