//! The keys of the portable modules: each series' base, and each library's `[portable]`.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::rules::Entries;
use super::{LibrarySpec, Specs};
use crate::model::release::Release;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct PortableSpec {
    /// Why the library has no portable module.
    pub skip: Option<String>,
    /// The handwritten modules that hold its adapters.
    pub templates: Vec<Spanned<String>>,
    #[serde(rename = "function")]
    pub functions: Entries<OtherSymbols>,
}

/// What may serve a portable call on a library that lacks its symbol, or declares it differently.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct OtherSymbols {
    /// Symbols, or patterns of them, that do the same with the same arguments. `{name}` is the function's.
    pub equivalent: Vec<Spanned<String>>,
    /// For each symbol with other arguments, the `module::function` that calls it.
    pub adapters: BTreeMap<Spanned<String>, Spanned<String>>,
}

impl Specs {
    /// The release whose API the portable modules of the series of `spec` have, if it names one.
    pub fn portable_base(&self, spec: &LibrarySpec) -> Option<Release> {
        spec.about.series.as_ref().map_or(self.project.portable, |series| series.portable)
    }
}
