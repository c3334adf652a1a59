//! What the files that span the libraries need to know about one library.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::users::Needs;
use crate::model::release::Release;

/// One library's share of the files that span the libraries. The record of a run holds it, so a later run can make
/// those files without binding that library's functions.
#[derive(Serialize, Deserialize)]
pub struct Share<'a> {
    pub(super) library: &'a str,
    #[serde(borrow)]
    pub(super) needs: Needs<'a>,
    /// The numbers of parameters that its functions have.
    pub(super) parameter_counts: BTreeSet<usize>,
    /// Its section of the coverage report, as the template takes it.
    pub(super) coverage: Value,
    pub(super) portable: Option<PortableShare>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct PortableShare {
    pub base: Release,
    /// Whether the portable module re-exports handwritten types of its base.
    pub needs_base_module: bool,
    /// Its section of the report on portable calls, as the template takes it.
    pub report: Value,
}

pub(super) fn section(content: &impl Serialize) -> Value {
    serde_json::to_value(content).expect("the maps of a report have string keys")
}
