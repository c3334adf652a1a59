//! Everything that the judging steps of an audit read.

use super::installed::Copies;
use super::inventory::Inventory;
use super::knowledge::Knowledge;
use super::options::Options;
use super::outcome::{Cause, Evidence, Finding, Status};

/// What is known about one target before any of it is judged.
pub struct TargetFacts<'s, 'a> {
    pub knowledge: &'a Knowledge<'a>,
    pub options: &'s Options<'a>,
    pub inventory: &'s Inventory<'a>,
    pub copies: &'s Copies<'s, 'a>,
}

impl TargetFacts<'_, '_> {
    /// A hit that names no releases. `effect` completes "The caller …".
    pub fn hit(&self, component: &str, evidence: Evidence, cause: Cause, effect: &str) -> Finding {
        Finding {
            cause,
            target: self.inventory.name.clone(),
            component: component.to_owned(),
            status: Status::Hit,
            evidence,
            product: String::new(),
            built_for: Vec::new(),
            against: Vec::new(),
            effect: effect.to_owned(),
            handling: None,
            advice: None,
            reason: None,
        }
    }

    /// What messages put before a release of the toolkit.
    pub fn product(&self) -> &str {
        &self.knowledge.specs.project.krate.product
    }
}
