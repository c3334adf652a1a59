//! `history`: one name across all releases.

use super::Exit;
use crate::error::Result;
use crate::project::Project;
use crate::{console, diff, report, sources};

/// Follow one function, type or constant through every release
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {cybind} history CUfileStatsLevel1_t
  {cybind} history cuCtxCreate")]
pub struct Args {
    /// Its C name
    name: String,
}

pub fn run(args: Args, project: &Project) -> Result<Exit> {
    let timelines = diff::timelines(&project.specs, &sources::all(project)?, &args.name)?;
    console::print(report::history(&args.name, &timelines))?;
    Ok(Exit::Fine)
}
