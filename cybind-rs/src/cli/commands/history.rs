//! `history`: one name across all releases.

use super::Exit;
use crate::base::console;
use crate::base::error::Result;
use crate::headers::sources::Sources;
use crate::review::layout_diff;
use crate::review::report;
use crate::spec::workspace::Project;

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
    let timelines = layout_diff::timelines(&project.specs, &Sources::open(project)?.load_all()?, &args.name)?;
    console::print(report::history(&args.name, &timelines))?;
    Ok(Exit::Fine)
}
