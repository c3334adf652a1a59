//! `[fake]`: what a library's fake does beyond what follows from its declarations and roles.

use serde::Deserialize;
use toml::Spanned;

use super::role::{Role, WrittenRole};
use super::rules::Entries;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct FakeSpec {
    /// The template of a script with the library's default answers.
    pub defaults: Option<Spanned<String>>,
    /// The template with the C code of the functions that need more than fixed answers.
    pub code: Option<Spanned<String>>,
    /// Whether the real library gives every symbol its soname as a version.
    pub versioned_symbols: bool,
    /// By function and parameter, the roles that the fake goes by in place of the wrapper's.
    pub roles: Entries<Entries<WrittenRole>>,
}

impl FakeSpec {
    pub fn role(&self, function: &str, param: &str) -> Option<&Role> {
        self.roles.covering(function).find_map(|(_, params)| params.get(param)).map(|written| &written.role)
    }
}
