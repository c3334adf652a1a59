//! One row of the call table.

use std::collections::BTreeSet;

use super::plain::PlainSignature;
use super::plan::{Action, Fill};
use crate::model::Signature;
use crate::model::release::Release;

/// One revision of a function or variable.
pub struct Row {
    /// The documented name.
    pub name: String,
    pub symbol: String,
    /// The releases and patches that have this revision, oldest first.
    pub releases: Vec<Release>,
    /// The first of `releases` that is pinned, if any is.
    pub first: Release,
    /// The types and constants that the call passes without naming them in its signature.
    pub(super) carried: BTreeSet<String>,
    /// The struct that makes a library of an unknown version unsafe to call.
    pub writes: Option<String>,
    /// If any step adapts the call: the adapter's signature, and what it returns when it refuses an argument.
    pub adapter: Option<(PlainSignature, Fill)>,
    /// The symbols to try, the function's own first.
    pub steps: Vec<Step>,
}

/// A symbol that may serve a call.
pub struct Step {
    pub symbol: String,
    pub is_portable_only: bool,
    /// The handwritten `module::function` that calls the symbol, and the symbol's signature in the caller's types.
    pub handwritten: Option<(String, Signature)>,
    /// For each version, whether its library is known to have the symbol.
    pub(super) is_exported: Vec<bool>,
    /// For each file, the action on each of the file's `kinds`.
    pub actions: Vec<Vec<Action>>,
}

impl Step {
    /// Whether this is the plain call of the row's own symbol.
    pub fn is_own(&self, row: &Row) -> bool {
        self.symbol == row.symbol && self.handwritten.is_none()
    }

    /// Whether no version of the file at the position `file` declares the symbol.
    pub fn is_lacking(&self, file: usize) -> bool {
        self.actions[file].iter().all(|action| *action == Action::Undeclared)
    }
}

impl Row {
    /// Whether every library that declares the symbol gets the call as it is, and no other symbol serves it.
    pub fn is_plain(&self) -> bool {
        let is_direct = |action: &Action| matches!(action, Action::Call | Action::Undeclared);
        self.writes.is_none()
            && matches!(&self.steps[..], [own] if own.actions.iter().flatten().all(is_direct))
    }

    /// Whether no symbol can serve the call in any version of the file at the position `file`.
    pub fn is_lacking(&self, file: usize) -> bool {
        self.steps.iter().all(|step| step.is_lacking(file))
    }

    /// The name under which the call carries `item`. Numbered records go by their name without the number.
    pub fn carries(&self, item: &str) -> Option<&str> {
        let stem = item.trim_end_matches(|letter: char| letter.is_ascii_digit());
        self.carried.get(item).or(self.carried.get(stem)).map(String::as_str)
    }
}
