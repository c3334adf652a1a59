//! `audit`: whether an environment, a wheel or a binary is hit by a break, and whether it runs on a machine.

use std::collections::BTreeSet;
use std::env;
use std::path::{self, PathBuf};

use super::Exit;
use crate::audit::report::{self, AuditFormat};
use crate::audit::{Accepted, Audit, Knowledge, Options, TypedOptions, Verdict};
use crate::base::console;
use crate::base::error::{Error, Result};
use crate::headers::sources::Sources;
use crate::review::report::Markup;
use crate::spec::workspace::Project;

/// Say whether a Python environment, a wheel or a binary is hit by a break, or runs on a machine
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {cybind} audit .venv
  {cybind} audit .venv --driver 535.104.05 --gpu 9.0
  {cybind} audit dist --fail-on possible --accept accepted.toml
  {cybind} audit target/release/app --verbose
  {cybind} audit libmine.so --built-for 13.3 --against 13.5")]
pub struct Args {
    /// A Python environment, a wheel, an ELF program or library, or a folder of any of those. It is only read
    #[arg(required = true, value_name = "TARGET")]
    targets: Vec<PathBuf>,
    /// The display driver that it will run with, such as 535.104.05
    #[arg(long, value_name = "NUMBER")]
    driver: Option<String>,
    /// The compute capability of a GPU that it will run on, such as 9.0 or sm_90. May be repeated
    #[arg(long, value_name = "CAPABILITY", value_delimiter = ',')]
    gpu: Vec<String>,
    /// The release that it was built for: 13.3, or nccl=2.27 for one library [default: what it shows]
    #[arg(long, value_name = "RELEASE", value_delimiter = ',')]
    built_for: Vec<String>,
    /// The release that it will run on, written the same way [default: what is installed, what a wheel
    /// allows, or every known one]
    #[arg(long, value_name = "RELEASE", value_delimiter = ',')]
    against: Vec<String>,
    /// How to write the report
    #[arg(long, value_enum, default_value_t = AuditFormat::Text)]
    format: AuditFormat,
    /// Also show the evidence: what each package uses, and its GPU code
    #[arg(long, short)]
    verbose: bool,
    /// Exit with 1 if a target's verdict is this or worse
    #[arg(long, value_enum, value_name = "LEVEL")]
    fail_on: Option<Level>,
    /// A TOML file of findings that do not count, each with a reason
    #[arg(long, value_name = "FILE")]
    accept: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Level {
    /// Only what is certain
    Hit,
    /// Also what may hit the target
    Possible,
    /// Also what could not be told
    Unknown,
    /// The same as `possible`
    Breaking,
    /// The same as `possible`, since nothing that is already built has a source finding
    Source,
}

impl Level {
    fn mildest_failing(self) -> Verdict {
        match self {
            Self::Hit => Verdict::Hit,
            Self::Possible | Self::Breaking | Self::Source => Verdict::Possible,
            Self::Unknown => Verdict::NotKnown,
        }
    }
}

pub fn run(args: Args, project: &Project) -> Result<Exit> {
    let sources = Sources::open(project)?;
    let knowledge = Knowledge::new(&project.specs, &sources);
    let library_path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let typed = TypedOptions {
        built_for: &args.built_for,
        against: &args.against,
        driver: args.driver.as_deref(),
        gpus: &args.gpu,
        accepted: args.accept.as_deref().map(Accepted::read).transpose()?.unwrap_or_default(),
        library_path: env::split_paths(&library_path).filter_map(|it| path::absolute(it).ok()).collect(),
    };
    let options = Options::new(&knowledge, typed)?;
    let (mut audit, mut errors) = (Audit::new(&options), Vec::new());
    let mut seen = BTreeSet::new();
    for path in args.targets.iter().filter(|path| seen.insert(*path)) {
        let name = Markup::Plain.text(&path.display().to_string());
        let added = audit.add(&knowledge, &options, path);
        errors.extend(added.err().map(|error| error.context(format!("cannot audit {name}"))));
    }
    if !audit.targets.is_empty() {
        console::print(report::render(&audit, args.format, args.verbose, project)?)?;
    }
    Error::check_all(errors)?;
    options.accepted.unused().iter().for_each(console::warnings);
    let mildest_failing = args.fail_on.map(Level::mildest_failing);
    let fails = audit.targets.iter().any(|target| Some(target.verdict) <= mildest_failing);
    Ok(if fails { Exit::Failed } else { Exit::Fine })
}
