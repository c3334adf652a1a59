//! The parts of the output, and the inputs that decide each of them.

use std::collections::BTreeMap;
use std::env;
use std::sync::LazyLock;

use crate::base::digest;
use crate::base::files::Files;
use crate::generate::bind::Module;
use crate::generate::emit;
use crate::headers::sources::snapshot_file;
use crate::model::Catalog;
use crate::model::release::Series;
use crate::spec::workspace::Project;
use crate::spec::{LibrarySpec, Specs};

/// Some of the generated files. The same `inputs` always give the same files.
pub struct Part {
    pub name: String,
    /// A digest.
    pub inputs: String,
}

/// The digest of the running program, which is `None` if its file cannot be read.
pub(super) static GENERATOR: LazyLock<Option<String>> =
    LazyLock::new(|| digest::of_file(&env::current_exe().ok()?).ok());

/// Digests of everything that the output is made from.
pub struct Inputs<'a> {
    specs: &'a Specs,
    /// What every part depends on.
    common: String,
    /// Each library's spec and models, by the library's name.
    libraries: BTreeMap<&'a str, String>,
}

impl<'a> Inputs<'a> {
    /// `snapshots` are the files that hold the models of `catalog`.
    pub fn new(project: &'a Project, catalog: &Catalog, snapshots: &Files) -> Self {
        // Every field is named, so that a new one cannot be left out of the digests by mistake.
        let Catalog { pins: _, patches: _, unavailable: _ } = catalog;
        let (specs, templates) = (&project.specs, Vec::from_iter(project.templates.below("")));
        let of_library = |spec: &'a LibrarySpec| {
            let models = snapshots.get(&snapshot_file(&spec.name));
            // What the lock records of the real libraries is in no snapshot.
            let versions =
                catalog.pins_of(&spec.name).values().chain(catalog.patches_of(&spec.name).values());
            let exports = Vec::from_iter(versions.map(|model| &model.exports));
            let unavailable = catalog.unavailable.get(&spec.name);
            (spec.name.as_str(), digest::of_value(&(&spec.source.text, models, exports, unavailable)))
        };
        Self {
            specs,
            common: digest::of_value(&(&*GENERATOR, templates, &specs.project_text)),
            libraries: specs.libraries.iter().map(of_library).collect(),
        }
    }

    pub fn whole(&self) -> Part {
        Part { name: "whole".to_owned(), inputs: digest::of_value(&(&self.common, &self.libraries)) }
    }

    /// `modules` are those of all libraries. They need no functions.
    ///
    /// Another library counts only by what this library's files take from it. So a new role in the driver's spec
    /// leaves the libraries that use the driver alone, and a type that moves to another file does not.
    pub fn library(&self, spec: &LibrarySpec, modules: &[Module<'_>]) -> Part {
        let borrowed = emit::digest_of_borrowed(self.specs, spec, modules);
        let inputs = digest::of_value(&(&self.common, &self.libraries[spec.name.as_str()], borrowed));
        Part { name: format!("library {}", spec.name), inputs }
    }

    /// `findings` has a digest of the findings of each library, by the library's name.
    pub fn reports(&self, series: &Series, findings: &BTreeMap<&str, String>) -> Part {
        let own = self.specs.libraries_of(series).map(|spec| (&spec.name, findings.get(spec.name.as_str())));
        let inputs = digest::of_value(&(&self.common, Vec::from_iter(own)));
        Part { name: format!("reports {}", series.library().unwrap_or_default()), inputs }
    }
}
