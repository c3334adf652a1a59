//! Collects what is known about one use of a library: the releases that it was built for, the oldest one that
//! it needs, and the versions that it could load.

use itertools::Itertools;

use super::built::{self, Built};
use super::compared::{self, Compared};
use super::facts::TargetFacts;
use super::floors;
use super::inventory::{Component, Use};
use super::known::{Known, Positions};
use super::outcome::{Cause, Finding, Floor, LibraryUse, Notes, Status, quoted, quoted_list};

pub struct Assessment<'s, 'a> {
    /// The position of `component` in the inventory.
    pub owner: usize,
    pub component: &'s Component<'a>,
    pub usage: &'s Use<'a>,
    pub library: &'a Known<'a>,
    pub built: Built<'s>,
    pub compared: Compared<'s, 'a>,
    pub floor: Option<Floor>,
}

/// Assesses every use in the target. The result is sorted by component, and then by library.
pub fn assess<'s, 'a>(facts: &TargetFacts<'s, 'a>, notes: &mut Notes) -> Vec<Assessment<'s, 'a>> {
    let mut assessments = Vec::new();
    for (owner, component) in facts.inventory.components.iter().enumerate() {
        let mut uses = Vec::from_iter(&component.uses);
        uses.sort_by_key(|usage| (&usage.library.spec.name, usage.evidence, &usage.file));
        let toolkit = built::common_releases(component);
        for usage in uses {
            let built = built::infer(facts, owner, usage, &toolkit, notes);
            let compared = compared::choose(facts, owner, usage, &built, notes);
            let (library, floor) = (usage.library, floors::of_use(usage, &built));
            if !usage.undeclared.is_empty() && !component.is_vendor {
                let (user, symbols) = (quoted(&component.label()), quoted_list(&usage.undeclared, 2));
                let name = &library.spec.name;
                notes.note(format!("{user} imports {symbols} from `{name}`, which no known header declares and nothing compares."));
            }
            assessments.push(Assessment { owner, component, usage, library, built, compared, floor });
        }
    }
    assessments
}

impl Assessment<'_, '_> {
    pub fn description(&self) -> LibraryUse {
        let Self { usage, library, built, compared, .. } = self;
        LibraryUse {
            library: library.spec.name.clone(),
            product: library.product.to_owned(),
            evidence: usage.evidence,
            binaries: usage.binaries.iter().cloned().collect(),
            functions: usage.calls.iter().map(|it| it.function.clone()).sorted().dedup().collect(),
            built_for: library.releases(&built.positions()),
            built_for_from: built.from.clone(),
            portable: usage.is_portable(),
            needs: self.floor.clone(),
            against: library.releases(&compared.positions),
            against_from: compared.basis,
        }
    }

    /// A finding that holds for every release that it may be built for.
    pub fn finding(
        &self,
        facts: &TargetFacts<'_, '_>,
        cause: Cause,
        against: &Positions,
        effect: &str,
    ) -> Finding {
        Finding {
            cause,
            target: facts.target.to_owned(),
            component: self.component.label(),
            status: Status::Hit,
            evidence: self.usage.evidence,
            product: self.library.product.to_owned(),
            built_for: self.library.releases(&self.built.positions()),
            against: self.library.releases(against),
            effect: effect.to_owned(),
            handling: None,
        }
    }
}
