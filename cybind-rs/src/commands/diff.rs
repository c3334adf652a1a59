//! `diff`: what changed between two releases, patches or header folders.

use super::Exit;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::report::{self, FailOn, Format};
use crate::{console, diff, sources};

/// Show what changed between two releases, and who is hurt
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {cybind} diff 13.3 13.4
  {cybind} diff 13.4.1 13.4.2 --library cufile
  {cybind} diff 12.9 13.0 --format html > report.html
  {cybind} diff 13.4 /usr/local/cuda/include --fail-on breaking")]
pub struct Args {
    /// A release (13.3), a patch (13.3.1) or a folder of headers
    old: String,
    /// The same for the other side
    new: String,
    /// Compare only this library. Repeat it for several [default: all]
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
    if let Some(unknown) = args.library.iter().find(|name| specs.library(name).is_none()) {
        let known: Vec<&str> = specs.libraries.iter().map(|library| library.name.as_str()).collect();
        return Err(Error::new(format!("there is no library `{unknown}`"))
            .help(format!("use one of: {}", known.join(", ")))
            .suggest(unknown, known));
    }
    let (old_release, mut old) = sources::side(project, &args.old, &args.library)?;
    let (new_release, mut new) = sources::side(project, &args.new, &args.library)?;
    if !args.library.is_empty() {
        for model in [&mut old, &mut new] {
            model.libraries.retain(|library| args.library.contains(&library.name));
        }
        let lacking = |name: &&String| old.library(name).or(new.library(name)).is_none();
        if let Some(name) = args.library.iter().find(lacking) {
            return Err(Error::new(format!("neither {} nor {} has `{name}`", old.label, new.label))
                .help("compare sides that have its headers, or leave it out of --library"));
        }
    }
    let comparison = diff::compare(specs, (old_release, &old), (new_release, &new));
    console::print(report::render(&comparison, args.format, &project.templates)?)?;
    let fails =
        |level: FailOn| comparison.findings.iter().any(|finding| finding.severity <= level.severity());
    Ok(if args.fail_on.is_some_and(fails) { Exit::Failed } else { Exit::Fine })
}
