//! Reads `generated/abi/` without the generator's code.

use std::path::Path;

pub use test_support::specs::items;

/// The functions of a version, by name.
pub fn functions(generated: &Path, library: &str, version: &str) -> Vec<String> {
    let functions =
        items(generated, library, version).unwrap().into_iter().filter(|item| item["function"].is_object());
    functions.map(|item| item["name"].as_str().unwrap().to_owned()).collect()
}
