//! `api-diff`: what changed in the generated Rust API since a git revision.

use clap::ValueEnum;

use super::{Outcome, Session};
use crate::api_diff::{self, files, render};
use crate::console;
use crate::error::{Error, Result};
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

pub fn run(args: Args, session: &Session) -> Result<Outcome> {
    let new = files::working_tree(&session.project)?;
    if new.is_empty() {
        return Err(Error::new(format!(
            "there is no crate in {}",
            session.project.join("generated").display()
        ))
        .cure(format!("run `{}`", session.command_line("regenerate"))));
    }
    let diff = api_diff::compare(&files::at_revision(&session.project, &args.base)?, &new)?;
    let render = match args.format {
        Format::Text => render::text,
        Format::Markdown => render::markdown,
        Format::Json => render::json,
    };
    console::print(render(&diff, &args.base, &session.templates)?)?;
    let fails = args.fail_on.is_some_and(|level| diff.reaches(level.severity()));
    Ok(if fails { Outcome::Failed } else { Outcome::Fine })
}
