//! `fetch`: a release's headers and libraries, for tests and builds.

use super::Exit;
use crate::console;
use crate::error::Result;
use crate::project::Project;
use crate::release::Release;
use crate::sources::Sources;

/// Print a cached folder that holds a release's include/ and lib/
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {cybind} fetch --ctk 13.4      The pinned patch of 13.4
  {cybind} fetch --ctk 13.4.1    That patch, pinned or not
  gcc -I \"$({cybind} fetch --ctk 13.4)/include\" -c probe.c")]
pub struct Args {
    /// The release or patch. Repeat it for one line each
    #[arg(long, value_name = "V", required = true)]
    ctk: Vec<Release>,
}

pub fn run(args: Args, project: &Project) -> Result<Exit> {
    let sources = Sources::open(project)?;
    for release in args.ctk {
        console::print(format_args!("{}\n", sources.fetch(release)?.display()))?;
    }
    Ok(Exit::Fine)
}
