//! `api-diff`: what changed in the generated Rust API since a git revision.

use std::fs;
use std::path::{Component, Path, PathBuf};

use clap::ValueEnum;

use super::Exit;
use crate::base::console;
use crate::base::error::{Context, Error, Result};
use crate::base::files::decode_source;
use crate::review::api_diff::{self, files, render};
use crate::review::report::FailOn;
use crate::spec::workspace::Project;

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
    /// Compare the handwritten crate in this folder of the project instead
    #[arg(long = "crate", value_name = "FOLDER", default_value = files::GENERATED, value_parser = folder_name)]
    folder: String,
    /// How to write the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Exit with 1 if a finding is this severe or worse
    #[arg(long, value_enum, value_name = "SEVERITY")]
    fail_on: Option<FailOn>,
    /// With --fail-on, accept the findings whose items this changelog names, if the version is high enough
    #[arg(long, value_name = "FILE", requires = "fail_on")]
    changelog: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
}

/// A folder as git spells it, which is without `./` or a final `/`.
fn folder_name(typed: &str) -> Result<String, &'static str> {
    let names =
        Path::new(typed).components().filter(|part| *part != Component::CurDir).map(|part| match part {
            Component::Normal(name) => name.to_str(),
            _ => None,
        });
    let names: Option<Vec<&str>> = names.collect();
    names
        .filter(|names| !names.is_empty())
        .map(|names| names.join("/"))
        .ok_or("name a folder below the project")
}

pub fn run(args: Args, project: &Project) -> Result<Exit> {
    let (folder, is_generated) = (project.root.join(&args.folder), args.folder == files::GENERATED);
    let new = files::in_folder(&folder)?;
    if new.is_empty() {
        let help = if is_generated {
            format!("run `{}`", project.command_line("regenerate"))
        } else {
            "name the folder that holds its Cargo.toml".to_owned()
        };
        return Err(Error::new(format!("there is no crate in {}", folder.display())).help(help));
    }
    let old = files::in_git(&project.root, &args.folder, &args.base)?;
    let diff = if is_generated {
        api_diff::compare(&old, &new)?
    } else {
        let in_folder = |error: Error| error.context(format!("with {}/ for generated/", args.folder));
        let mut diff = api_diff::compare(&old, &new).map_err(in_folder)?;
        diff.version_file = format!("{}/{}", args.folder, files::MANIFEST);
        diff
    };
    let render = match args.format {
        Format::Text => render::text,
        Format::Markdown => render::markdown,
        Format::Json => render::json,
    };
    console::print(render(&diff, &args.base, &project.templates)?)?;
    let Some(level) = args.fail_on.map(FailOn::severity).filter(|level| diff.reaches(*level)) else {
        return Ok(Exit::Fine);
    };
    let Some(path) = args.changelog else { return Ok(Exit::Failed) };
    let changelog = decode_source(&fs::read(&path).context(|| format!("cannot read {}", path.display()))?);
    let unannounced = diff.unannounced(&changelog, level);
    if !unannounced.is_empty() {
        let error = Error::new(format!("{} does not name `{}`", path.display(), unannounced.join("`, `")));
        console::error(
            &error
                .help("name each in backticks, under a `## ` heading with the crate's name and new version"),
        );
    }
    Ok(if unannounced.is_empty() && diff.has_sufficient_version() { Exit::Fine } else { Exit::Failed })
}
