//! Checks the names in specs that become names in Rust and Cargo.

use super::{LibrarySpec, ProjectSpec};
use crate::error::Error;

/// Lower case, so that it is also a tidy module, feature and file name.
fn is_module_name(name: &str) -> bool {
    is_made_of(name, "_")
        && !name.contains(|letter: char| letter.is_ascii_uppercase())
        && syn::parse_str::<syn::Ident>(name).is_ok()
}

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
        .filter(|(_, name)| !is_made_of(name, "-_"))
        .map(|(what, name)| {
            Error::new(format!("specs/project.toml: Cargo does not accept the {what} `{name}`"))
                .cure("start with a letter, and use only letters, digits, `-` and `_`")
        })
        .collect()
}

pub fn of_library(library: &LibrarySpec) -> Vec<Error> {
    let mut errors = Vec::new();
    let path = &library.source.path;
    let mut check = |what: &str, name: &str, taken: &[&str]| {
        if !is_module_name(name) || taken.contains(&name) {
            let cure = format!(
                "use lower-case letters, digits and `_`; keywords and {} are taken",
                taken.join(", ")
            );
            errors
                .push(Error::new(format!("{path}: `{name}` cannot name the module of a {what}")).cure(cure));
        }
    };
    check("library", &library.name, &["default", "lib", "main"]);
    for variant in library.about.variants.keys() {
        check("variant", variant, &["symbols", "sys"]);
    }
    errors
}
