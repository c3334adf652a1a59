//! `fetch`: a release's headers and libraries, for tests and builds.

use std::env;

use super::Exit;
use crate::base::console;
use crate::base::error::{Context, Result};
use crate::headers::fetch;
use crate::headers::pins::Pins;
use crate::headers::selection::Selection;
use crate::model::release::Release;
use crate::spec::workspace::Project;

/// Print a cached folder that holds a release's include/ and lib/
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {cybind} fetch --ctk 13.4      The pinned patch of 13.4
  {cybind} fetch --ctk 13.4.1    That patch, pinned or not
  {cybind} fetch --ctk 13.4 --library cufile
  gcc -I \"$({cybind} fetch --ctk 13.4)/include\" -c probe.c")]
pub struct Args {
    /// The release or patch. Repeat it for one line each
    #[arg(long, visible_alias = "release", value_name = "V", required = true)]
    ctk: Vec<Release>,
    /// Only this library and those that it uses. Repeat it for several. If it has versions of its own,
    /// --ctk names one of those [default: the toolkit's libraries, but for those that come on request]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    library: Vec<String>,
    /// Download no library, and print the include folders, joined as in CPATH
    #[arg(long)]
    headers_only: bool,
}

pub fn run(args: Args, project: &Project) -> Result<Exit> {
    let selection = Selection::of_one_series(&project.specs, &args.library)?;
    let pins = Pins::open(project)?;
    for release in args.ctk {
        let line = if args.headers_only {
            let folders = env::join_paths(fetch::include_folders(&pins, release, &selection)?);
            folders.context(|| "cannot join the include folders")?
        } else {
            fetch::installation(&pins, release, &selection)?.into_os_string()
        };
        console::print(format_args!("{}\n", line.display()))?;
    }
    Ok(Exit::Fine)
}
