//! Says whether something that is already built is hit by a break.
//!
//! This room takes the path of a Python environment, a wheel or a binary, and the project's snapshots. It gives
//! an `Audit`: findings, a verdict, and the pins that avoid them. Start reading at `Audit::add`, below.
//!
//! 1. `read` lists the libraries that the target uses and holds, and `installed` finds the versions that it holds.
//! 2. For each use, `assessment` collects the releases that it was built for (`built`), the versions that it
//!    could load (`compared`), and the oldest release that has all its functions (`floors`).
//! 3. `breaks` picks the layout changes that reach its calls, and `missing` finds the symbols and files that a
//!    library lacks.
//! 4. `pins` finds the requirements that avoid both, `summary` gives the verdict, and `report` renders it.

mod assessment;
mod breaks;
mod built;
mod compared;
mod facts;
mod floors;
mod installed;
mod inventory;
mod known;
mod missing;
mod numbering;
mod options;
mod outcome;
mod packages;
mod pins;
mod read;
pub mod report;
mod summary;

use std::path::Path;

pub use known::Knowledge;
pub use options::{Options, TypedRelease};
pub use outcome::{Audit, Status};

use self::facts::TargetFacts;
use self::outcome::Target;
use crate::base::error::Result;

impl Audit {
    /// Audits one more target.
    pub fn add<'a>(&mut self, knowledge: &'a Knowledge<'a>, options: &Options, path: &Path) -> Result<()> {
        let mut inventory = read::target(knowledge, path)?;
        let mut notes = std::mem::take(&mut inventory.notes);
        let copies = installed::identify(knowledge, &inventory, &mut notes);
        let target = path.display().to_string();
        let facts =
            TargetFacts { knowledge, options, target: &target, inventory: &inventory, copies: &copies };

        let assessments = assessment::assess(&facts, &mut notes);
        let mut findings = missing::among_installed(&facts);
        for assessment in &assessments {
            findings.extend(breaks::findings(&facts, assessment, &mut notes));
            findings.extend(missing::by_declarations(&facts, assessment));
        }
        findings.sort_by_key(|finding| finding.status);
        summary::note_omissions(&facts, &assessments, &mut notes);
        let pins = pins::avoiding(&facts, &assessments, &findings, &mut notes);

        let is_related = !assessments.is_empty() || !inventory.installed.is_empty();
        self.pins.extend(Vec::from_iter(pins.iter().filter(|pin| !self.pins.contains(pin)).cloned()));
        self.targets.push(Target {
            kind: inventory.kind,
            verdict: summary::verdict(&findings, &notes, is_related),
            needs: summary::highest_floors(&facts, &assessments)?,
            components: summary::components(&assessments, &findings),
            installed: copies.iter().filter_map(installed::LibraryCopy::description).collect(),
            pins,
            notes: notes.into_sentences(),
            target,
        });
        self.findings.append(&mut findings);
        Ok(())
    }
}
