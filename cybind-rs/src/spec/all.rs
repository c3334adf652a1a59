//! All specs of a project together.

use std::collections::BTreeMap;

use super::library::LibrarySpec;
use super::project::ProjectSpec;
use crate::base::error::{Error, Result};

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

    /// As `library`, for a name that a user wrote.
    pub fn find_library(&self, name: &str) -> Result<&LibrarySpec> {
        let names = Vec::from_iter(self.libraries.iter().map(|library| library.name.as_str()));
        self.library(name).ok_or_else(|| {
            let help = format!("use one of: {}", names.join(", "));
            Error::new(format!("there is no library `{name}`")).help(help).suggest(name, names)
        })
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
