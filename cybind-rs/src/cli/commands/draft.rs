//! `draft`: spec entries for the functions that have no wrapper yet.

use super::Exit;
use crate::base::console;
use crate::base::error::{Error, Result};
use crate::generate::draft::{self, Task};
use crate::headers::selection::Selection;
use crate::headers::sources::Sources;
use crate::model::release::Release;
use crate::spec::LibrarySpec;
use crate::spec::workspace::Project;

/// Print spec entries, with their evidence, for the functions that have no wrapper yet
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {cybind} draft                                         For the newest release of every library
  {cybind} draft --library driver >> specs/driver.toml   Add them to the spec, to review them there
  {cybind} draft --ctk 12.9")]
pub struct Args {
    /// The release whose functions to draft [default: each library's newest]
    #[arg(long, visible_alias = "release", value_name = "V")]
    ctk: Option<Release>,
    /// Only this library. Repeat it for several. If it has versions of its own, --ctk names one of those
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    library: Vec<String>,
}

pub fn run(args: Args, project: &Project) -> Result<Exit> {
    let select = if args.ctk.is_none() { Selection::of } else { Selection::of_one_series };
    let selection = select(&project.specs, &args.library)?;
    let catalog = Sources::open(project)?.load_all()?;
    let releases = |spec: &LibrarySpec| catalog.pins_of(&spec.name).keys().copied();
    let is_wanted =
        |release: &Release| args.ctk.is_none_or(|typed| [typed, typed.without_patch()].contains(release));
    let tasks =
        Vec::from_iter(selection.libraries.iter().filter_map(|spec| {
            Some(Task { spec, release: releases(spec).rfind(is_wanted)?, baseline: None })
        }));
    if let Some(typed) = args.ctk.filter(|_| tasks.is_empty()) {
        let subject = if selection.is_named { "that library" } else { "this project" };
        return Err(Error::new(format!("{subject} has no release {typed}"))
            .help("name another, or pin it first with `regenerate --ctk`"));
    }
    let drafts = draft::for_tasks(project, &catalog, &tasks)?;
    for draft in &drafts {
        console::print(&draft.text)?;
        let (complete, all) = (draft.complete, console::counted(draft.functions, "function"));
        let file = &draft.spec.source.path;
        console::status("Drafted", format_args!("every role for {complete} of {all} in {file}"));
    }
    if drafts.is_empty() {
        console::status("Drafted", "nothing: no function lacks a role");
    }
    Ok(Exit::Fine)
}
