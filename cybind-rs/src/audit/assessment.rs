//! Collects what is known about one use of a library: the releases that it was built for, the oldest one that
//! it needs, and the versions that it could load.

use itertools::Itertools;

use super::built::{self, Built, Clues};
use super::compared::{self, Compared};
use super::components::Component;
use super::facts::TargetFacts;
use super::floors;
use super::inventory::Use;
use super::known::{Known, Positions};
use super::notes::Notes;
use super::outcome::{Cause, Finding, Floor, LibraryUse, quoted, quoted_list};
use super::requirements::Required;

pub struct Assessment<'s, 'a> {
    /// The position of `component` among all components.
    pub position: usize,
    pub component: &'s Component<'s, 'a>,
    pub usage: &'s Use<'a>,
    pub library: &'a Known<'a>,
    /// The major of the toolkit that the whole component was built for, if anything tells.
    pub major: Option<u32>,
    pub required: Required,
    pub built: Built<'s>,
    pub compared: Compared<'s, 'a>,
    pub floor: Option<Floor>,
}

/// Assesses every use in the target. The result is sorted by component, and then by library.
pub fn assess<'s, 'a>(
    facts: &TargetFacts<'s, 'a>,
    components: &'s [Component<'s, 'a>],
    notes: &mut Notes,
) -> Vec<Assessment<'s, 'a>> {
    let mut assessments = Vec::new();
    for (position, component) in components.iter().enumerate() {
        let (clues, owner) = (Clues::of(facts, component), component.owner);
        for usage in &component.uses {
            let (library, major) = (usage.library, clues.major);
            let required = Required::new(facts.knowledge, library, &owner.package, &owner.installations);
            let built = built::infer(facts, component, usage, &clues, &required, notes);
            let compared = compared::choose(facts, component, usage, &built, &required, major, notes);
            let floor = floors::of_use(usage, &built);
            if !usage.undeclared.is_empty() && !component.is_vendor() {
                let (user, symbols) = (quoted(&component.label), quoted_list(&usage.undeclared, 2));
                let name = &library.spec.name;
                notes.note(format!("{user} imports {symbols} from `{name}`, which no known header declares and nothing compares."));
            }
            assessments.push(Assessment {
                position,
                component,
                usage,
                library,
                major,
                required,
                built,
                compared,
                floor,
            });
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

    /// A hit that holds for every release that it may be built for.
    pub fn finding(
        &self,
        facts: &TargetFacts<'_, '_>,
        cause: Cause,
        against: &Positions,
        effect: &str,
    ) -> Finding {
        Finding {
            product: self.library.product.to_owned(),
            built_for: self.library.releases(&self.built.positions()),
            against: self.library.releases(against),
            ..facts.hit(&self.component.label, self.usage.evidence, cause, effect)
        }
    }
}
