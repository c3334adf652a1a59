//! The keys that say how a library's releases differ in ways that headers do not show.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::LibrarySpec;
use crate::model::release::Release;
use crate::model::{Index, Kind, Signature, Target, Type};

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

/// Each id's number, by its name.
pub type Numbering<'a> = BTreeMap<&'a str, i64>;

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
    /// The ids that a function takes. The same C types mean other things where these differ.
    pub fn ids_taken<'a>(&self, index: &Index<'a>, signature: &Signature) -> Numbering<'a> {
        let ids = signature.params.iter().find_map(|param| self.ids_behind(index, &param.ty));
        ids.map(|ids| ids.numbering(index)).unwrap_or_default()
    }

    /// The `ids` of the struct that `ty` points to.
    pub fn ids_behind(&self, index: &Index, ty: &Type) -> Option<&IdsSpec> {
        let pointee =
            index.definition(index.pointee(ty)?).filter(|item| matches!(item.kind, Kind::Record(_)))?;
        let means_it =
            |name: &str| index.definition_named(name).is_some_and(|item| item.name == pointee.name);
        self.structs.iter().find_map(|(name, entry)| entry.ids.as_ref().filter(|_| means_it(name.get_ref())))
    }

    /// The correction of `constant`, if its header gives it the wrong `value`.
    pub fn correction(&self, constant: &str, value: i64) -> Option<&CorrectedValue> {
        self.constants.get(constant)?.corrected.as_ref().filter(|correction| correction.from == value)
    }
}
