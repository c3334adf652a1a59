//! The keys that say how a library's releases differ in ways that headers do not show.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use toml::Spanned;

use super::{Abi, LibrarySpec, matches};
use crate::model::release::Release;
use crate::model::{Index, Kind, Target};

/// For a library whose builds have numbers of their own, which no header states.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BuildsSpec {
    pub function: Spanned<String>,
    /// How many parts of the reported version come before the build's number.
    #[serde(default)]
    pub skip_parts: usize,
    #[serde(default, rename = "exception")]
    pub exceptions: Vec<ExceptionSpec>,
}

/// Builds that are like `releases`, and unlike the others.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExceptionSpec {
    pub releases: Spanned<Vec<Release>>,
    pub linux: Option<BuildRange>,
    pub windows: Option<BuildRange>,
    /// They may also be ordinary.
    #[serde(default)]
    pub doubtful: bool,
}

/// Both ends are included, and `until` covers every build that starts with it.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BuildRange {
    pub since: BuildNumber,
    pub until: BuildNumber,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct BuildNumber(pub Vec<u32>);

impl TryFrom<String> for BuildNumber {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parts = text.split('.').map(str::parse).collect::<Result<_, _>>();
        parts
            .map(Self)
            .map_err(|_| format!("`{text}` is not a build's number; write one like \"535\" or \"535.86\""))
    }
}

/// A field that holds one of a family of constants, whose numbers may differ between releases.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IdsSpec {
    pub field: Spanned<String>,
    pub prefix: Spanned<String>,
    #[serde(default)]
    pub except: Vec<Spanned<String>>,
    /// The field with each struct's own status.
    pub status: Spanned<String>,
    /// That status, for an id that cannot be translated.
    pub refused: Spanned<String>,
}

/// A counted array at a struct's end, whose entries the library treats one by one.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BatchesSpec {
    pub field: Spanned<String>,
    /// The status for a count beyond the array.
    pub too_many: Spanned<String>,
}

/// A value that a header got wrong.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CorrectedValue {
    pub from: i64,
    pub to: i64,
    pub reason: String,
}

/// Which member of a struct's union is in use.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UnionSpec {
    /// The field that tells.
    pub tag: Spanned<String>,
    /// The constant that the tag holds for each member.
    pub members: BTreeMap<String, Spanned<String>>,
}

/// A function that tells the values of fields which an older library's struct lacks.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QuerySpec {
    pub function: Spanned<String>,
    /// A function that clears the error which a failed query leaves behind.
    pub reset: Option<Spanned<String>>,
    /// The constant to ask with, for each field.
    pub keys: BTreeMap<Spanned<String>, Spanned<String>>,
}

impl QuerySpec {
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.keys.keys().map(|field| field.get_ref().as_str())
    }
}

/// Types and constants that functions pass without naming them in their signatures, as in a buffer of records.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CarriedSpec {
    /// A name or a pattern.
    pub functions: Spanned<String>,
    #[serde(default)]
    pub always: Vec<Spanned<String>>,
    /// What only a call with this enumerator among its arguments carries.
    #[serde(default)]
    pub with: BTreeMap<Spanned<String>, Vec<Spanned<String>>>,
}

impl CarriedSpec {
    pub fn items(&self) -> impl Iterator<Item = &Spanned<String>> {
        self.always.iter().chain(self.with.values().flatten())
    }
}

/// A family of constants: each name with its number.
pub type Numbering<'a> = BTreeSet<(&'a str, i64)>;

impl IdsSpec {
    pub fn numbering<'a>(&self, index: &Index<'a>) -> Numbering<'a> {
        let names = index.library.items.iter().flat_map(|item| match &item.kind {
            Kind::Enum(definition) => {
                definition.enumerators.iter().map(|known| known.name.as_str()).collect()
            }
            _ => vec![item.name.as_str()],
        });
        let ids = names.filter(|name| self.includes(name));
        ids.filter_map(|name| Some((name, index.integer(name, Target::Linux)?))).collect()
    }

    pub fn includes(&self, name: &str) -> bool {
        name.starts_with(self.prefix.get_ref()) && self.except.iter().all(|other| other.get_ref() != name)
    }
}

impl LibrarySpec {
    /// Whether the version that a loaded library reports tells the loader its release.
    pub fn identifies_release(&self) -> bool {
        let version = self.about.version.as_ref().filter(|_| self.about.builds.is_none());
        version.is_some_and(|version| version.constant.is_some() || version.package.is_some())
    }

    /// Whether the spec distrusts `function`, a documented name, on a library that no known header describes.
    pub fn guards(&self, function: &str) -> bool {
        self.about.abi == Abi::PerRelease
            || self.function_in_any_release(function).any(|(_, entry)| entry.guard)
    }

    /// The entries of `[[carried]]` that cover `function`.
    pub fn carried_by(&self, function: &str) -> impl Iterator<Item = &CarriedSpec> {
        self.carried.iter().filter(move |entry| matches(entry.functions.get_ref(), function))
    }

    /// The value that the bindings give `constant`, whose header says `value`.
    pub fn corrected(&self, constant: &str, value: i64) -> i64 {
        self.correction(constant, value).map_or(value, |correction| correction.to)
    }

    /// The correction of `constant`, if its header gives it the wrong `value`.
    pub fn correction(&self, constant: &str, value: i64) -> Option<&CorrectedValue> {
        self.constants.get(constant)?.corrected.as_ref().filter(|correction| correction.from == value)
    }
}
