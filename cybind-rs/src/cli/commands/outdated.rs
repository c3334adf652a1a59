//! `outdated`: the published releases and patches that the lock does not know.

use itertools::Itertools;

use super::Exit;
use crate::base::console;
use crate::base::error::Result;
use crate::headers::pins::{News, Pins};
use crate::headers::selection::Selection;
use crate::model::release::Series;
use crate::spec::workspace::Project;

/// List the published releases and patches that the lock does not know; exit 1 if there is one
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {cybind} outdated
  {cybind} outdated --library nccl")]
pub struct Args {
    /// Look only at the versions that this library goes by. Repeat it for several
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    library: Vec<String>,
}

pub fn run(args: Args, project: &Project) -> Result<Exit> {
    let news = Pins::open(project)?.news_of(&Selection::of(&project.specs, &args.library)?)?;
    if news.is_empty() {
        console::print("The lock is up to date.\n")?;
        return Ok(Exit::Fine);
    }
    let lines: String = news.iter().map(|news| describe(project, news)).collect();
    console::print(format_args!("{lines}\nTo take all of them: {}\n", project.command_line("release-day")))?;
    Ok(Exit::Failed)
}

/// What is new, and the command that takes it.
fn describe(project: &Project, News { series, pinned, newest, earlier }: &News) -> String {
    let (product, release) = (project.specs.product_of(series), newest.without_patch());
    let patches = earlier.iter().chain([newest]).join(", ");
    let named = match series {
        Series::Toolkit => format!("--ctk {release}"),
        Series::Own(library) => format!("--library {library} --release {release}"),
    };
    let (what, option) = match pinned {
        None => (format!("{product} {release} is not pinned: {patches}"), ""),
        Some(pinned) => (
            format!("{product} {release} is pinned at {pinned}, and not compared with {patches}"),
            " --patches",
        ),
    };
    format!("{what}\n    {}\n", project.command_line(&format!("regenerate {named}{option}")))
}
