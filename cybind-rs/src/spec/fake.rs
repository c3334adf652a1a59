//! `[fake]`: what a library's fake does beyond what follows from its declarations and roles.

use serde::Deserialize;
use toml::Spanned;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct FakeSpec {
    /// The template of a script with the library's default answers.
    pub defaults: Option<Spanned<String>>,
    /// The template with the C code of the functions that need more than fixed answers.
    pub code: Option<Spanned<String>>,
    /// Whether the real library gives every symbol its soname as a version.
    pub versioned_symbols: bool,
}
