//! Turns headers into a model. libclang preprocesses and parses them, in a worker process; what
//! their macros expand to is then evaluated here.

mod clang;
mod comments;
mod cplusplus;
mod declarations;
mod doxygen;
mod entry;
mod evaluate;
mod expansions;
mod files;
mod finish;
mod forwarders;
mod groups;
mod initialized;
mod job;
mod likely_macros;
mod limits;
mod macros;
mod older_symbols;
mod ownership;
mod request;
mod source;
mod standard;
#[cfg(test)]
mod tests;
mod tokens;
mod windows;
mod worker;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{self, Path, PathBuf};

pub use self::comments::{Comments, FunctionComment};
use self::request::{Parsed, Request};
pub use self::standard::System;
pub use self::worker::{serve_if_asked, stop_all as stop_workers};
use crate::base::error::{Context, Error, Result};
use crate::model::{Library, Target};
use crate::spec::{LibrarySpec, StandardHeaders};

/// Where the headers of one version of a library are.
#[derive(Debug, Clone, Default)]
pub struct Input {
    /// The include folders, in the order in which they are searched.
    pub folders: Vec<PathBuf>,
    /// Headers of other libraries, by their path from a folder. What they include is theirs too.
    pub foreign_headers: BTreeSet<String>,
    /// The spec's headers that the folders lack.
    pub absent: Vec<String>,
}

pub struct Parser {
    /// `None` leaves the search to clang-sys.
    libclang: Option<PathBuf>,
}

impl Parser {
    /// Opens `libclang`, or else finds an installed one.
    pub fn load(libclang: Option<&Path>) -> Result<Self> {
        let libclang = libclang.map(Path::to_owned).or_else(clang::installed);
        worker::prepare(libclang.as_deref())?;
        Ok(Self { libclang })
    }

    /// Parses the headers of `spec`. The result has no label or package version yet.
    pub fn library(&self, spec: &LibrarySpec, input: &Input) -> Result<Library> {
        let Parsed { items, undefined_names } =
            worker::parse(self.libclang.as_deref(), &request(spec, input)?)?;
        Error::check_all(undefined_names).map_err(Error::lasting)?;
        Ok(Library { name: spec.name.clone(), items, ..Library::default() })
    }
}

fn request(spec: &LibrarySpec, input: &Input) -> Result<Request> {
    let about = &spec.about;
    let absolute = |folder: &PathBuf| {
        let found = path::absolute(Path::new(".").join(folder));
        found.map(PathBuf::into_os_string).context(|| format!("cannot find {}", folder.display()))
    };
    let is_system = spec.standard_headers == StandardHeaders::System;
    let present = about.headers.iter().filter(|header| !input.absent.contains(header));
    let request = Request {
        folders: input.folders.iter().map(absolute).collect::<Result<_>>()?,
        headers: present.map(|header| header.replace('\\', "/")).collect(),
        foreign_headers: input.foreign_headers.clone(),
        defines: about.defines.clone(),
        undefined: about.undefined.clone(),
        variants: about.variants.clone(),
        older_symbols_macro: about.older_symbols_macro.clone(),
        has_windows: about.platforms.contains(&Target::Windows),
        doxygen: about.doxygen,
        cplusplus: about.cplusplus,
        forwarders: about.forwarders,
        borrows: about.borrows.iter().map(ToString::to_string).collect(),
        initializers: spec.initializers(),
        stand_ins: spec.stand_ins.clone(),
        system: is_system.then(System::find).transpose()?,
        found: RefCell::default(),
    };
    for header in &request.headers {
        let path = request.find(header).ok_or_else(|| {
            let folder = input.folders.first().map_or(Path::new("."), PathBuf::as_path);
            Error::new(format!("{} has no `{header}`", folder.display()))
                .help("check the include folder, and `headers` in the spec")
        })?;
        limits::check_file_size(&path)?;
    }
    Ok(request)
}
