//! What a comparison finds. Serialised, this is the documented JSON.
//!
//! Sentences put C names in backticks. They hold no path or label from the user, so a renderer can trust the
//! backticks.

use serde::{Serialize, Serializer};

use crate::compat::layout::{Change, Declarations, Rule, Severity};
use crate::model::release::Release;
use crate::model::{Layout, Target};

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub old: String,
    pub new: String,
    /// Worst first; then by library, with types before functions and values.
    pub findings: Vec<Finding>,
    /// By library and name.
    pub not_compared: Vec<Uncompared>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    #[serde(rename = "id")]
    pub rule: Rule,
    pub library: String,
    pub item: String,
    pub severity: Severity,
    pub functions: Vec<String>,
    pub summary: String,
    /// Set if the finding holds on this platform only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub platform: Option<Target>,
    /// The embedded types that lead to the root cause, which is last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub caused_by: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub held_by: Vec<Holder>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layout: Option<Sides<Layout>>,
    /// Set if it is not the same as `layout`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub windows_layout: Option<Sides<Layout>>,
    /// Every field, since byte maps draw them all. JSON lists only the fields that changed.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "changed_only")]
    pub fields: Vec<FieldChange>,
    /// A value or a prototype, as C.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declaration: Option<Sides<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effects: Option<Directions<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bindings: Option<Directions<Remedy>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acknowledged: Option<String>,
    /// Whether the spec acknowledges it as a change that the vendor makes in release after release.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub recurring: bool,
    /// The enum of a renumbered enumerator.
    #[serde(skip)]
    pub in_enum: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Sides<T> {
    pub old: T,
    pub new: T,
}

/// The two versions of a library that are being compared.
pub(super) type Compared<'a> = Sides<&'a Declarations<'a>>;

/// Two neighbouring releases.
pub struct Step {
    pub old: Release,
    pub new: Release,
    pub comparison: Comparison,
}

/// A declaration that cannot be compared, with the reason.
#[derive(Debug, Clone, Serialize)]
pub struct Uncompared {
    pub library: String,
    pub item: String,
    pub reason: String,
}

/// The two ways to mix releases.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Directions<T> {
    /// Code built for the old side, on the new library.
    pub old_code: T,
    /// Code built for the new side, on the old library.
    pub new_code: T,
}

#[derive(Debug, Clone, Serialize)]
pub struct Holder {
    pub item: String,
    pub size: u64,
}

#[derive(Debug, Clone, Serialize)]
pub struct FieldChange {
    pub change: Change,
    pub old: Option<Place>,
    pub new: Option<Place>,
}

/// A field on one side. `offset` and `size` are the bytes that it touches.
#[derive(Debug, Clone, Serialize)]
pub struct Place {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
    pub offset: u64,
    pub size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bits: Option<Bits>,
    #[serde(skip)]
    pub reserved: bool,
    #[serde(skip)]
    pub in_union: bool,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Bits {
    pub offset: u64,
    pub width: u64,
}

/// What the generated bindings do about a finding. The least reassuring is first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    Unguarded,
    OtherFile,
    Refuse,
    Translate,
    OldSymbolKept,
    Unaffected,
}

impl Finding {
    /// The library is filled in later.
    pub(super) fn new(rule: Rule, item: &str, summary: impl Into<String>) -> Self {
        Self {
            rule,
            library: String::new(),
            item: item.to_owned(),
            severity: rule.severity(),
            functions: Vec::new(),
            summary: summary.into(),
            platform: None,
            caused_by: Vec::new(),
            held_by: Vec::new(),
            layout: None,
            windows_layout: None,
            fields: Vec::new(),
            declaration: None,
            effects: None,
            bindings: None,
            acknowledged: None,
            recurring: false,
            in_enum: None,
        }
    }

    pub(super) fn with_effects(self, old_code: impl Into<String>, new_code: impl Into<String>) -> Self {
        Self { effects: Some(Directions { old_code: old_code.into(), new_code: new_code.into() }), ..self }
    }

    pub fn is_breaking(&self) -> bool {
        self.severity == Severity::Breaking
    }

    /// Whether a symbol is gone, as opposed to passing other values.
    pub fn is_about_symbol(&self) -> bool {
        matches!(self.rule, Rule::SymbolRemoved | Rule::SymbolReplaced)
    }

    /// Whether the headers move away from a symbol, and no built program is hurt by that.
    pub fn leaves_a_symbol(&self) -> bool {
        use Rule::{DeclarationRemoved, SymbolRemapped, SymbolUnexported, SymbolUpgraded};
        matches!(self.rule, DeclarationRemoved | SymbolRemapped | SymbolUnexported | SymbolUpgraded)
    }

    /// The item whose change explains this one: itself, unless it embeds the cause.
    pub fn root(&self) -> &str {
        self.caused_by.last().unwrap_or(&self.item)
    }
}

impl FieldChange {
    pub fn name(&self) -> &str {
        self.new.as_ref().or(self.old.as_ref()).map_or("", |place| &place.name)
    }
}

fn changed_only<S: Serializer>(fields: &[FieldChange], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(fields.iter().filter(|field| field.change != Change::Same))
}
