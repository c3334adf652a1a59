//! Reads the TOML files in `specs/`: one for each library, and `project.toml`.
//!
//! This room takes a project's folder. It gives a `Project`, which holds the checked `Specs` and the templates.
//! Start reading at `workspace.rs`, and then `library.rs`.

mod acknowledgement;
mod audit;
mod entries;
mod library;
mod load;
mod loading;
mod names;
mod portable;
mod project;
mod role;
mod rules;
mod series;
mod skew;
mod stand_ins;
#[cfg(test)]
mod tests;
mod upgrade;
mod views;
pub mod workspace;

use std::collections::BTreeMap;
use std::ops::Range;

pub use acknowledgement::{Acknowledgement, Occasion, Recurring};
pub use audit::BuiltForSpec;
pub use entries::{
    ConstantKind, ConstantSpec, Failure, FunctionSpec, Limit, ParamConstants, Returns, StructSpec,
};
pub use library::{Abi, FileSpec, LibrarySpec, StatusSpec, VersionSpec, definitions_meant};
pub use load::PROJECT_FILE;
pub use loading::MajorSpec;
pub use names::{check_library_name, check_root_module_name};
pub use project::{CrateSpec, ProjectSpec, StandardHeaders};
pub use role::{Access, Capacity, Role, WrittenRole};
pub use rules::{FunctionEntry, is_pattern, matches};
pub use skew::{
    BatchesSpec, BuildRange, BuildsSpec, CarriedSpec, ExceptionSpec, IdsSpec, Numbering, QuerySpec, UnionSpec,
};
pub use stand_ins::StandIn;

use crate::base::error::Error;

#[derive(Debug)]
pub struct Specs {
    pub project: ProjectSpec,
    /// Sorted by name.
    pub libraries: Vec<LibrarySpec>,
    pub project_text: String,
    /// The new contents of each file that is still in an older format on disk, by the file's name.
    pub upgraded: BTreeMap<String, Vec<u8>>,
}

impl Specs {
    pub fn library(&self, name: &str) -> Option<&LibrarySpec> {
        self.libraries.iter().find(|library| library.name == name)
    }

    /// The libraries that have each further feature.
    pub fn further_features(&self) -> BTreeMap<&str, Vec<&str>> {
        let mut features: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for library in &self.libraries {
            for name in library.about.features.keys() {
                features.entry(name).or_default().push(&library.name);
            }
        }
        features
    }
}

/// An entry that matches nothing: a mistake, unless it is for a release that is not pinned.
pub struct Unmatched {
    pub library: String,
    /// What the lock calls it.
    pub entry: String,
    pub error: Error,
}

/// A spec's file, kept so that later stages can point into it.
#[derive(Debug, Default)]
pub struct Source {
    pub path: String,
    pub text: String,
}

impl Source {
    pub fn error(&self, span: Range<usize>, message: impl std::fmt::Display) -> Error {
        self.locate(span, Error::new(message))
    }

    pub fn locate(&self, span: Range<usize>, error: Error) -> Error {
        error.at(&self.path, &self.text, span)
    }
}
