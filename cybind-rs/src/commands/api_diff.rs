//! `api-diff`: what changed in the generated Rust API since a git revision.

use clap::ValueEnum;

use super::Exit;
use crate::api_diff::{self, files, render};
use crate::console;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::report::FailOn;

const EXAMPLES: &str = "\
Examples:
  {cybind} api-diff --base HEAD                             What the last regeneration changed
  {cybind} api-diff --base origin/main --format markdown    A comment for a pull request
  {cybind} api-diff --base v0.1.0 --fail-on breaking        Can a compatible release carry this?";

/// Show what changed in the generated Rust API since a git revision
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The commit, branch or tag whose generated/ is compared with the working tree's
    #[arg(long, value_name = "REV")]
    base: String,
    /// How to write the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Exit with 1 if a finding is this severe or worse
    #[arg(long, value_enum, value_name = "SEVERITY")]
    fail_on: Option<FailOn>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
}

pub fn run(args: Args, project: &Project) -> Result<Exit> {
    let new = files::working_tree(&project.root)?;
    if new.is_empty() {
        return Err(Error::new(format!("there is no crate in {}", project.root.join("generated").display()))
            .help(format!("run `{}`", project.command_line("regenerate"))));
    }
    let diff = api_diff::compare(
        &files::at_revision(&project.root, &args.base)?,
        &new,
        &project.specs.project.corrections,
    )?;
    let render = match args.format {
        Format::Text => render::text,
        Format::Markdown => render::markdown,
        Format::Json => render::json,
    };
    console::print(render(&diff, &args.base, &project.templates)?)?;
    let fails = args.fail_on.is_some_and(|level| diff.reaches(level.severity()));
    Ok(if fails { Exit::Failed } else { Exit::Fine })
}
