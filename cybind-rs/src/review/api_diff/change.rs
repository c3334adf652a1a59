//! What can change in an API, and how much each change matters.

use serde::Serialize;

use crate::model::release::Release;
use crate::review::layout_diff::Severity;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    Removed,
    LayoutChanged,
    SignatureChanged,
    TypeChanged,
    TypeSplit,
    ValueChanged,
    NowUnsafe,
    NoLongerConst,
    MemberRequired,
    NoLongerExhaustive,
    FeatureNeeded,
    FeatureNarrowed,
    Deprecated,
    RustVersionRaised,
    SentinelMoved,
    NowSafe,
    SafetyReworded,
    Added,
}

impl Rule {
    pub fn severity(self) -> Severity {
        match self {
            Self::Deprecated | Self::RustVersionRaised => Severity::Source,
            Self::SentinelMoved | Self::NowSafe | Self::SafetyReworded => Severity::Compatible,
            Self::Added => Severity::Added,
            _ => Severity::Breaking,
        }
    }

    /// What follows the item's name in a sentence.
    pub fn summary(self) -> &'static str {
        match self {
            Self::Removed => "was removed",
            Self::LayoutChanged => "has another layout",
            Self::SignatureChanged => "has another signature",
            Self::TypeChanged => "has another type",
            Self::TypeSplit => "is no longer the same type as under its other paths",
            Self::ValueChanged => "has another value",
            Self::NowUnsafe => "is now unsafe",
            Self::NoLongerConst => "is no longer const",
            Self::MemberRequired => "is new, and code that lists all members must add it",
            Self::NoLongerExhaustive => "can no longer be built or matched member by member",
            Self::FeatureNeeded => "needs another feature",
            Self::FeatureNarrowed => "enables fewer features",
            Self::Deprecated => "is now deprecated",
            Self::RustVersionRaised => "was raised",
            Self::SentinelMoved => "is a count or a limit, and moved",
            Self::NowSafe => "is now safe",
            Self::SafetyReworded => "states other safety conditions",
            Self::Added => "was added",
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Module,
    Feature,
    Manifest,
    #[default]
    Type,
    Field,
    Variant,
    Method,
    Impl,
    Function,
    Constant,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    /// C names, types and signatures, with the accessors of its structs.
    Sys,
    /// The rest of a library's module.
    Wrappers,
    /// What no library owns: errors, features, the releases' modules.
    Crate,
}

/// A change to an item or one of its members, wherever the item is exported.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Change {
    /// The path below the release's module. While comparing, only the member's part of it.
    pub item: String,
    #[serde(rename = "id")]
    pub rule: Rule,
    pub kind: Kind,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Change {
    pub fn new(item: &str, rule: Rule, kind: Kind) -> Self {
        Self { item: item.to_owned(), rule, kind, before: None, after: None }
    }

    /// An empty side is left out.
    pub fn between(self, before: &str, after: &str) -> Self {
        let side = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        Self { before: side(before), after: side(after), ..self }
    }
}

/// A change, with all the releases and platforms that have it.
#[derive(Debug, Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub change: Change,
    pub severity: Severity,
    pub layer: Layer,
    pub library: Option<String>,
    pub summary: &'static str,
    pub releases: Vec<Release>,
    pub platforms: Vec<&'static str>,
    /// Whether a platform that has the library lacks the change.
    #[serde(skip)]
    pub spares_a_platform: bool,
}
