//! The overrides for single declarations.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::ops::Deref;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::WrittenRole;
use super::rules::Entries;
use super::skew::{BatchesSpec, CorrectedValue, IdsSpec};
use crate::model::release::{Release, ReleaseRange};

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct FunctionSpec {
    since: Option<Release>,
    until: Option<Release>,
    pub skip: Option<String>,
    pub sys_only: Option<String>,
    pub rename: Option<Spanned<String>>,
    pub params: Entries<WrittenRole>,
    /// The roles of parameters, by their C type.
    pub types: BTreeMap<Spanned<String>, WrittenRole>,
    /// The least and the greatest value of parameters, by name.
    pub bounds: BTreeMap<Spanned<String>, [Limit; 2]>,
    /// `char` buffers that hold binary data.
    pub bytes: Vec<Spanned<String>>,
    pub returns: Option<Returns>,
    pub also_ok: Vec<Spanned<String>>,
    pub safe: Option<Spanned<String>>,
    pub safety: Option<String>,
    pub failure: Option<Spanned<Failure>>,
    pub handwritten: Option<Spanned<String>>,
    pub signature: Option<Spanned<String>>,
    pub before: Option<Spanned<String>>,
    pub guard: bool,
    pub equivalent: Option<Spanned<String>>,
    /// Advice for a status of this function alone.
    pub hints: BTreeMap<Spanned<String>, String>,
    /// The status to fail with if the call leaves this output null.
    pub null_means: ParamConstants,
    /// For each variant, the constant that replaces a parameter's 0. C's header does that in an inline function.
    pub zero_means: BTreeMap<Spanned<String>, ParamConstants>,
}

/// A constant's name for each of some parameters.
pub type ParamConstants = BTreeMap<Spanned<String>, Spanned<String>>;

impl FunctionSpec {
    pub fn range(&self) -> ReleaseRange {
        ReleaseRange { since: self.since, until: self.until }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Returns {
    String,
    Value,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a number or a constant's name")]
pub enum Limit {
    Number(i64),
    Constant(String),
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a number, a constant's name or a text")]
pub enum Failure {
    Number(i64),
    Text(String),
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct StructSpec {
    pub skip: Option<String>,
    pub counted: BTreeMap<Spanned<String>, Spanned<String>>,
    /// For a counted pointer, the field in which the library says how many elements it filled.
    pub filled: BTreeMap<Spanned<String>, Spanned<String>>,
    pub strings: Vec<Spanned<String>>,
    pub bytes: Vec<Spanned<String>>,
    pub accessors: Vec<Spanned<String>>,
    pub version: Option<VersionField>,
    /// The initialiser macro that gives its `Default`.
    pub default: Option<Spanned<String>>,
    pub older: Option<Spanned<String>>,
    pub ids: Option<IdsSpec>,
    pub batches: Option<BatchesSpec>,
    pub union: Option<super::UnionSpec>,
    pub query: Option<super::QuerySpec>,
    pub absent: BTreeMap<Spanned<String>, i64>,
    pub stable: Option<Spanned<String>>,
    pub size_field: Option<Spanned<String>>,
    pub size_without_padding: bool,
    pub size_argument: bool,
    pub newest_only: bool,
    pub needs_alignment: Option<NonZeroU64>,
    /// Only the library reads its bytes, so the portable module gives it this much room in every release.
    pub opaque: Option<Spanned<Room>>,
    pub same_bits_as: Option<Spanned<String>>,
}

/// The layout of an opaque struct in the portable module, in bytes.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Room {
    pub size: u32,
    pub align: u16,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VersionField {
    pub field: Spanned<String>,
    pub value: Spanned<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConstantSpec {
    pub skip: Option<String>,
    pub kind: Option<ConstantKind>,
    pub corrected: Option<CorrectedValue>,
}

/// What a constant is, and so what a change of its value means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConstantKind {
    Value,
    Version,
    Count,
    Size,
    Mask,
}

/// A table, or an array of tables. An untagged enum would hide which key is wrong, and where.
#[derive(Debug)]
pub struct OneOrMany<T>(Vec<T>);

impl<T> Deref for OneOrMany<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Tables<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Tables<T> {
            type Value = Vec<T>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a table or an array of tables")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Vec<T>, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map)).map(|table| vec![table])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, tables: A) -> Result<Vec<T>, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(tables))
            }
        }
        deserializer.deserialize_any(Tables(PhantomData)).map(Self)
    }
}
