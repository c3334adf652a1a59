//! Checks the names in specs that become names in Rust and Cargo.

use super::{LibrarySpec, ProjectSpec};
use crate::base::error::{Error, Result};
use crate::model::release::Release;

fn is_made_of(name: &str, punctuation: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || punctuation.contains(letter))
}

pub fn of_project(project: &ProjectSpec) -> Vec<Error> {
    let krate = &project.krate;
    let examples = project.examples.keys().map(|name| ("example", name));
    [("crate name", &krate.name), ("feature prefix", &krate.feature_prefix)]
        .into_iter()
        .chain(examples)
        .chain(krate.optional_dependencies.keys().map(|name| ("dependency", name)))
        .filter(|(_, name)| !is_made_of(name, "-_"))
        .map(|(what, name)| {
            Error::new(format!("specs/project.toml: Cargo does not accept the {what} `{name}`"))
                .help("start with a letter, and use only letters, digits, `-` and `_`")
        })
        .collect()
}

pub fn of_library(library: &LibrarySpec) -> Vec<Error> {
    let variants = library.about.variants.keys().map(|name| check_module_name(name, &["symbols", "sys"]));
    let at_root = library.about.series.as_ref().map(|_| check_root_module_name(&library.name));
    let files =
        ["constants", "default", "functions", "handwritten", "status", "structs", "types", "wrappers"];
    let features = library.about.features.keys().map(|name| check_module_name(name, &files));
    let checks = variants.chain(features).chain([check_library_name(&library.name)]).chain(at_root);
    checks.filter_map(Result::err).map(|error| error.context(&library.source.path)).collect()
}

/// A library's name is also the name of its spec's file, of a feature and of a module.
pub fn check_library_name(name: &str) -> Result<()> {
    check_module_name(name, &["core", "default", "project", "std", "sys"])
}

/// A portable library, or one with its own versions, is a module at the crate's root, beside private ones and the releases.
pub fn check_root_module_name(name: &str) -> Result<()> {
    if name.parse::<Release>().is_ok() {
        let error = Error::new(format!("`{name}` is how a release's module is named"));
        return Err(error.help("rename the spec"));
    }
    check_module_name(
        name,
        &["error", "lib", "libraries", "loader", "main", "portable", "revisions", "support", "unaligned"],
    )
}

fn check_module_name(name: &str, taken: &[&str]) -> Result<()> {
    let is_lower_case = !name.contains(|letter: char| letter.is_ascii_uppercase());
    let is_identifier = is_made_of(name, "_") && syn::parse_str::<syn::Ident>(name).is_ok();
    if is_identifier && is_lower_case && !taken.contains(&name) {
        return Ok(());
    }
    Err(Error::new(format!("`{name}` cannot name a module"))
        .help(format!("use lower-case letters, digits and `_`, and avoid keywords and {}", taken.join(", "))))
}
