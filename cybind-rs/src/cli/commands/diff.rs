//! `diff`: what changed between two releases, patches or header folders.

use super::Exit;
use crate::base::console;
use crate::base::error::{Error, Result};
use crate::headers::selection::Selection;
use crate::headers::sources::Sources;
use crate::review::layout_diff;
use crate::review::report::{self, FailOn, Format};
use crate::spec::workspace::Project;

/// Show what changed between two releases, and who is hurt
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {cybind} diff 13.3 13.4
  {cybind} diff 13.4.1 13.4.2 --library cufile
  {cybind} diff 2.26 2.27 --library nccl
  {cybind} diff 12.9 13.0 --format html > report.html
  {cybind} diff 13.4 /usr/local/cuda/include --fail-on breaking")]
pub struct Args {
    /// A release (13.3), a patch (13.3.1) or a folder of headers
    old: String,
    /// The same for the other side
    new: String,
    /// Compare only this library. Repeat it for several. If it has versions of its own, the sides are
    /// those [default: the toolkit's libraries]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    library: Vec<String>,
    /// How to write the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Exit with 1 if a finding is this severe or worse
    #[arg(long, value_enum, value_name = "SEVERITY")]
    fail_on: Option<FailOn>,
}

pub fn run(args: Args, project: &Project) -> Result<Exit> {
    let specs = &project.specs;
    let (mut selection, sources) = (Selection::of_one_series(specs, &args.library)?, Sources::open(project)?);
    sources.narrow_to_folders([&args.old, &args.new], &mut selection);
    let (old_release, old) = sources.side(&args.old, &selection)?;
    let (new_release, new) = sources.side(&args.new, &selection)?;
    if let Some(name) = args.library.iter().find(|name| old.library(name).or(new.library(name)).is_none()) {
        return Err(Error::new(format!("neither {} nor {} has `{name}`", old.label, new.label))
            .help("compare sides that have its headers, or leave it out of --library"));
    }
    let comparison = layout_diff::compare(specs, &sources, (old_release, &old), (new_release, &new))?;
    console::print(report::render(&comparison, args.format, &project.templates)?)?;
    let fails =
        |level: FailOn| comparison.findings.iter().any(|finding| finding.severity <= level.severity());
    Ok(if args.fail_on.is_some_and(fails) { Exit::Failed } else { Exit::Fine })
}
