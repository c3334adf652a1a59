//! Says whether something that is already built is hit by a break, and whether it runs on a given machine.
//!
//! This room takes the path of a Python environment, a wheel, a binary or a folder of them, and the project's
//! snapshots. It gives an `Audit`: findings, a verdict, and the pins that avoid them. Start reading at
//! `Audit::judge`, below.
//!
//! 1. `read` lists the libraries that the target uses and holds, and `installed` finds the versions that it holds.
//! 2. `components` groups the binaries that were built together, and `variants` picks among a package's builds.
//! 3. For each use, `assessment` collects the releases that it was built for (`built`), the versions that it
//!    could load (`compared`), and the oldest release that has all its functions (`floors`).
//! 4. `breaks` picks the layout changes that reach its calls, `missing` finds the symbols that a library lacks,
//!    `absent` the libraries that are not there, and `conflicts` the files that are not the expected ones.
//!    `machine` holds the target against a driver and GPUs.
//! 5. `omissions` says what was not compared, `accepted` sets aside what the user has accepted, and `pins` finds
//!    the requirements that avoid the rest. `summary` gives the verdict, and `report` renders it.

mod absent;
mod accepted;
mod assessment;
mod breaks;
mod built;
mod compared;
mod components;
mod conflicts;
mod facts;
mod floors;
mod installed;
mod inventory;
mod knowledge;
mod known;
mod machine;
mod missing;
mod notes;
mod numbering;
mod omissions;
mod options;
mod outcome;
mod packages;
mod pins;
mod read;
pub mod report;
mod requirements;
mod summary;
mod variants;

use std::path::Path;

use itertools::Itertools;

pub use accepted::Accepted;
pub use knowledge::Knowledge;
pub use options::{Options, TypedOptions};
pub use outcome::{Audit, Verdict};

use self::facts::TargetFacts;
use self::installed::Copies;
use self::inventory::Inventory;
use self::outcome::Target;
use crate::base::error::Result;

impl Audit {
    pub fn new(options: &Options<'_>) -> Self {
        Self { machine: options.machine.as_ref().and_then(machine::Machine::description), ..Self::default() }
    }

    /// Audits one more path. A folder gets one verdict for each environment in it.
    pub fn add<'a>(
        &mut self,
        knowledge: &'a Knowledge<'a>,
        options: &Options<'a>,
        path: &Path,
    ) -> Result<()> {
        read::target(knowledge, &options.library_path, path, |inventory| {
            self.judge(knowledge, options, inventory)
        })
    }

    fn judge<'a>(
        &mut self,
        knowledge: &'a Knowledge<'a>,
        options: &Options<'a>,
        mut inventory: Inventory<'a>,
    ) -> Result<()> {
        let mut notes = std::mem::take(&mut inventory.notes);
        let copies = Copies::identify(knowledge, &inventory, &mut notes);
        let facts = TargetFacts { knowledge, options, inventory: &inventory, copies: &copies };
        let components = components::group(&facts, &mut notes);
        let assessments = assessment::assess(&facts, &components, &mut notes);

        let mut findings = conflicts::findings(&facts, &mut notes);
        findings.extend(absent::findings(&facts, &components, &assessments, &mut notes));
        findings.extend(missing::among_installed(&facts, &components));
        for assessment in &assessments {
            findings.extend(breaks::findings(&facts, assessment, &mut notes));
            findings.extend(missing::by_declarations(&facts, assessment));
        }
        let needs = summary::highest_floors(&facts, &assessments)?;
        let fit = machine::judge(&facts, &components, &assessments, &needs, &mut findings, &mut notes);
        omissions::note(&facts, &assessments, &mut notes);
        options.accepted.apply(&mut findings, &mut notes);
        findings.sort_by_key(|finding| finding.status);
        let pins = pins::avoiding(&facts, &assessments, &findings, &mut notes);

        let verdict = summary::verdict(&findings, &notes, !components.is_empty());
        let [doubts, advice, remarks] = [notes.doubts, notes.advice, notes.remarks].map(|it| it.into_list());
        let known_limits = doubts.iter().map(|doubt| format!("Not known: {doubt}"));
        self.pins = self.pins.iter().chain(&pins).unique().cloned().collect();
        self.targets.push(Target {
            target: inventory.name.clone(),
            kind: inventory.kind,
            verdict,
            needs,
            fit,
            components: summary::components(&components, &assessments, &findings),
            installed: copies.all.iter().filter_map(installed::LibraryCopy::description).collect(),
            pins,
            notes: known_limits.chain(advice.iter().chain(&remarks).cloned()).collect(),
            advice,
            doubts,
            remarks,
            findings: self.findings.len()..self.findings.len() + findings.len(),
        });
        self.findings.append(&mut findings);
        Ok(())
    }
}
