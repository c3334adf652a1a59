//! The parts of the output, and the inputs that decide each of them.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::path::Path;
use std::sync::LazyLock;
use std::{env, io};

use crate::base::files::Files;
use crate::base::{digest, parallel};
use crate::generate::bind::Module;
use crate::generate::emit;
use crate::headers::sources::snapshot_file;
use crate::model::Catalog;
use crate::model::release::Series;
use crate::spec::workspace::Project;
use crate::spec::{LibrarySpec, Specs};

/// Some of the generated files. The same `inputs` and `borrowed` always give the same files.
pub struct Part {
    pub name: String,
    /// A digest.
    pub inputs: String,
    /// For a library, a digest of what it takes from the others. That is known only once all are bound.
    pub borrowed: Option<String>,
}

/// A digest that tells the running program from any other build. It is `None` if the program's file cannot be read.
pub(super) static GENERATOR: LazyLock<Option<String>> =
    LazyLock::new(|| identity(&env::current_exe().ok()?).ok());

/// Every write to a file sets its change time, which no program can set back. So the file need not be read.
#[cfg(unix)]
fn identity(program: &Path) -> io::Result<String> {
    use std::os::unix::fs::MetadataExt;
    let file = program.metadata()?;
    Ok(digest::of_value(&(program, file.ino(), file.len(), file.ctime(), file.ctime_nsec())))
}

#[cfg(not(unix))]
fn identity(program: &Path) -> io::Result<String> {
    digest::of_file(program)
}

/// Digests of everything that the output is made from.
pub struct Inputs<'a> {
    specs: &'a Specs,
    /// What every part depends on.
    common: String,
    /// Each library's spec and models, by the library's name.
    libraries: BTreeMap<&'a str, String>,
    /// Each snapshot.
    pub(super) snapshots: Vec<String>,
}

impl<'a> Inputs<'a> {
    /// `snapshots` are the files that hold the models of `catalog`.
    pub fn new(project: &'a Project, catalog: &Catalog, snapshots: &Files) -> Self {
        // Every field is named, so that a new one cannot be left out of the digests by mistake.
        let Catalog { pins: _, patches: _, unavailable: _ } = catalog;
        let (specs, templates) = (&project.specs, Vec::from_iter(project.templates.below("")));
        let of_library = |spec: &'a LibrarySpec| {
            let models = snapshots.get(&snapshot_file(&spec.name)).map(digest::of_bytes);
            // What the lock records of the real libraries is in no snapshot.
            let versions =
                catalog.pins_of(&spec.name).values().chain(catalog.patches_of(&spec.name).values());
            let exports = Vec::from_iter(versions.map(|model| &model.exports));
            let unavailable = catalog.unavailable.get(&spec.name);
            (
                (spec.name.as_str(), digest::of_value(&(&spec.source.text, &models, exports, unavailable))),
                models,
            )
        };
        let digests = parallel::map(&specs.libraries, of_library);
        Self {
            specs,
            common: digest::of_value(&(&*GENERATOR, templates, &specs.project_text)),
            snapshots: digests.iter().filter_map(|(_, models)| models.clone()).collect(),
            libraries: digests.into_iter().map(|(library, _)| library).collect(),
        }
    }

    pub fn whole(&self) -> Part {
        self.part("whole".to_owned(), &self.libraries)
    }

    /// The files that are copied from `templates/crate`.
    pub fn support(&self) -> Part {
        self.part("support".to_owned(), &())
    }

    /// As `library`, without what the library takes from the others.
    pub fn library_alone(&self, spec: &LibrarySpec) -> Part {
        self.part(format!("library {}", spec.name), &self.libraries[spec.name.as_str()])
    }

    /// `modules` are those of all libraries. They need no functions.
    ///
    /// Another library counts only by what this library's files take from it. So a new role in the driver's spec
    /// leaves the libraries that use the driver alone, and a type that moves to another file does not.
    pub fn library(&self, spec: &LibrarySpec, modules: &[Module<'_>]) -> Part {
        Part {
            borrowed: Some(emit::digest_of_borrowed(self.specs, spec, modules)),
            ..self.library_alone(spec)
        }
    }

    /// `findings` has a digest of the findings of each library, by the library's name.
    pub fn reports(&self, series: &Series, findings: &BTreeMap<&str, String>) -> Part {
        let own = self.specs.libraries_of(series).map(|spec| (&spec.name, findings.get(spec.name.as_str())));
        self.part(format!("reports {}", series.library().unwrap_or_default()), &Vec::from_iter(own))
    }

    fn part(&self, name: String, inputs: &impl Hash) -> Part {
        Part { name, inputs: digest::of_value(&(&self.common, inputs)), borrowed: None }
    }
}
