//! `audit`: whether an environment, a wheel or a binary is hit by a break.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Exit;
use crate::audit::report::{self, AuditFormat};
use crate::audit::{Audit, Knowledge, Options, Status, TypedRelease};
use crate::base::console;
use crate::base::error::{Error, Result};
use crate::headers::sources::Sources;
use crate::review::report::{FailOn, Markup};
use crate::spec::workspace::Project;

/// Say whether a Python environment, a wheel or a binary is hit by a break
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {cybind} audit .venv
  {cybind} audit cuda_bindings-13.3.1-*.whl --fail-on breaking
  {cybind} audit target/release/app
  {cybind} audit libmine.so --built-for 13.3 --against 13.5")]
pub struct Args {
    /// A Python environment or another folder, a wheel, or an ELF program or library. It is only read
    #[arg(required = true, value_name = "TARGET")]
    targets: Vec<PathBuf>,
    /// The release that it was built for: 13.3, or nccl=2.27 for one library [default: what it shows]
    #[arg(long, value_name = "RELEASE", value_delimiter = ',')]
    built_for: Vec<TypedRelease>,
    /// The release that it will run on, written the same way [default: what is installed, what a wheel
    /// allows, or every known one]
    #[arg(long, value_name = "RELEASE", value_delimiter = ',')]
    against: Vec<TypedRelease>,
    /// How to write the report
    #[arg(long, value_enum, default_value_t = AuditFormat::Text)]
    format: AuditFormat,
    /// Exit with 1 on a finding that the bindings do not handle. All are breaking, so both levels act alike
    #[arg(long, value_enum, value_name = "SEVERITY")]
    fail_on: Option<FailOn>,
}

pub fn run(args: Args, project: &Project) -> Result<Exit> {
    let sources = Sources::open(project)?;
    let knowledge = Knowledge::new(&project.specs, &sources);
    let options = Options::new(&knowledge, &args.built_for, &args.against)?;
    let (mut audit, mut errors) = (Audit::default(), Vec::new());
    let mut seen = BTreeSet::new();
    for path in args.targets.iter().filter(|path| seen.insert(*path)) {
        let name = Markup::Plain.text(&path.display().to_string());
        let added = audit.add(&knowledge, &options, path);
        errors.extend(added.err().map(|error| error.context(format!("cannot audit {name}"))));
    }
    if !audit.targets.is_empty() {
        console::print(report::render(&audit, args.format, project)?)?;
    }
    Error::check_all(errors)?;
    // Source findings do not concern what is already built, so every finding is breaking.
    let fails = args.fail_on.is_some() && audit.findings.iter().any(|it| it.status != Status::Handled);
    Ok(if fails { Exit::Failed } else { Exit::Fine })
}
