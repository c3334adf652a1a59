//! Says whether something that is already built is hit by a break.
//!
//! `read` lists what a target uses and holds. For each use, `built` tells the releases that it was built for,
//! `compared` the versions that it may meet, and `floors` the oldest that will do. `breaks` picks those of
//! `diff`'s findings that reach its calls, `lacks` finds what it asks for in vain, and `pins` the way out.

mod assessment;
mod breaks;
mod built;
mod compared;
mod floors;
mod installed;
mod inventory;
mod known;
mod lacks;
mod options;
mod outcome;
mod packages;
mod pins;
mod placing;
mod read;
pub mod report;

use std::path::Path;

pub use known::Knowledge;
pub use options::{Options, TypedRelease};
pub use outcome::{
    Audit, Basis, Component, Evidence, Finding, Floor, LibraryUse, Status, Target, TargetKind, Verdict,
    quoted, quoted_list, span,
};

use self::assessment::{Assessment, Scene};
use self::outcome::Remarks;
use crate::base::error::Result;

impl Audit {
    /// Audits one more target.
    pub fn add<'a>(&mut self, knowledge: &'a Knowledge<'a>, options: &Options, path: &Path) -> Result<()> {
        let mut inventory = read::target(knowledge, path)?;
        let mut remarks = std::mem::take(&mut inventory.remarks);
        let copies = installed::identify(knowledge, &inventory, &mut remarks);
        let target = path.display().to_string();
        let scene = Scene { knowledge, options, target: &target, inventory: &inventory, copies: &copies };

        let assessments = scene.assess(&mut remarks);
        let mut findings = lacks::among_installed(&scene);
        for assessment in &assessments {
            findings.extend(breaks::findings(&scene, assessment, &mut remarks));
            findings.extend(lacks::by_headers(&scene, assessment));
        }
        findings.sort_by_key(|finding| finding.status);
        compared::note_omissions(&scene, &assessments, &mut remarks);
        let pins = pins::avoiding(&scene, &assessments, &findings, &mut remarks);

        let is_related = !assessments.is_empty() || !inventory.installed.is_empty();
        self.pins.extend(Vec::from_iter(pins.iter().filter(|pin| !self.pins.contains(pin)).cloned()));
        self.targets.push(Target {
            kind: inventory.kind,
            verdict: verdict(&findings, &remarks, is_related),
            needs: floors::of_target(&scene, &assessments)?,
            components: components(&assessments, &findings),
            installed: copies.iter().filter_map(installed::LibraryCopy::description).collect(),
            pins,
            notes: remarks.into_notes(),
            target,
        });
        self.findings.append(&mut findings);
        Ok(())
    }
}

fn verdict(findings: &[Finding], remarks: &Remarks, is_related: bool) -> Verdict {
    match findings.iter().map(|finding| finding.status).min() {
        Some(Status::Hit) => Verdict::Hit,
        Some(Status::Possible) => Verdict::Possible,
        _ if remarks.has_doubts() => Verdict::NotKnown,
        _ if is_related => Verdict::NoKnownBreak,
        _ => Verdict::Unrelated,
    }
}

fn components(assessments: &[Assessment<'_, '_>], findings: &[Finding]) -> Vec<Component> {
    let by_component = assessments.chunk_by(|one, next| one.owner == next.owner);
    let described = by_component.filter_map(|uses| {
        let name = uses[0].component.label();
        let is_shown = !uses[0].component.is_vendors || findings.iter().any(|it| it.component == name);
        is_shown.then(|| Component { name, libraries: uses.iter().map(Assessment::description).collect() })
    });
    described.collect()
}
