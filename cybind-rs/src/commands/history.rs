//! `history`: one name across all releases.

use super::{Outcome, Session};
use crate::error::Result;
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

pub fn run(args: Args, session: &Session) -> Result<Outcome> {
    let timelines = diff::timelines(&session.specs, &sources::all(session)?, &args.name)?;
    console::print(report::history(&args.name, &timelines))?;
    Ok(Outcome::Fine)
}
