//! `release-day`: takes all that `outdated` lists, and tells a reviewer what came of it.

use super::Exit;
use crate::base::console;
use crate::base::error::{Error, Result};
use crate::cli::pipeline;
use crate::generate::draft;
use crate::generate::last_run::Record;
use crate::generate::output;
use crate::headers::selection::Selection;
use crate::headers::sources::Sources;
use crate::headers::wheels::{LOCK_FILE, Lock};
use crate::review::api_diff::{self, files};
use crate::review::pinning;
use crate::review::pull_request::{self, Arrival, Body};
use crate::spec::workspace::Project;

/// Pin every new release and patch, regenerate, and print a pull request's body
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {cybind} release-day > body.md
  {cybind} release-day --base main > body.md    Also describe what earlier runs on this branch pinned

Prints nothing if nothing is new. Exit 1: there is a body, and it lists something that a person must mend.")]
pub struct Args {
    /// The commit, branch or tag that the body compares with [default: the project before this run]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
}

/// The project as it is without the pull request.
struct Base {
    name: String,
    lock: Lock,
    files: files::Files,
}

pub fn run(args: Args, project: &Project) -> Result<Exit> {
    let (specs, output_lock) = (&project.specs, output::lock_output(&project.root)?);
    let mut sources = Sources::open(project)?;
    let base = base(args, project, &sources)?;
    let everything = Selection::of(specs, &[])?;

    sources.pins.retry_unavailable()?;
    let news = sources.pins.news_of(&everything)?;
    let mut unread = Vec::from_iter(news.iter().flat_map(|news| pinning::pin_news(&mut sources, news)));
    let is_unchanged = |lock: &Lock| {
        pull_request::arrivals(&base.lock, lock).is_empty() && lock.unreadable == base.lock.unreadable
    };
    if news.is_empty() && is_unchanged(&sources.pins.lock) {
        console::status("Finished", "nothing is new");
        return Ok(Exit::Fine);
    }
    let reported = Vec::from_iter(sources.pins.lock.unreadable.keys().cloned());
    let mut catalog = sources.load(&Selection::nothing(), None)?;
    pinning::compare_other_patches(&mut sources, &mut catalog, &everything, false)?;
    if is_unchanged(&sources.pins.lock) {
        Error::check_all(unread)?;
        return Err(Error::new("what is new could not be compared with its pin"));
    }
    for (key @ (series, patch), cause) in &sources.pins.lock.unreadable {
        let is_told = reported.contains(key) && !sources.pins.recorded.unreadable.contains_key(key);
        if !is_told && !base.lock.unreadable.contains_key(key) {
            unread.push(Error::new(format!("{} is left out: {cause}", specs.title(series, *patch))));
        }
    }
    let arrivals = pull_request::arrivals(&base.lock, &sources.pins.lock);
    for (series, release) in arrivals.iter().filter_map(Arrival::module) {
        let selection =
            Selection { releases: Some([release].into()), ..Selection::of_series(specs, &series) };
        let recorded = sources.record_new_exports(&mut catalog, selection);
        let title = specs.title(&series, release);
        unread.extend(
            recorded.err().map(|error| error.context(format!("the libraries of {title} are not read"))),
        );
    }

    let mut body = Body { unread: Error::check_all(unread).err(), ..Body::default() };
    match pipeline::generate(project, &mut sources, &catalog, &Record::load(&project.root), false) {
        Ok(generated) => {
            generated.write(project, &output_lock)?;
            body.unacknowledged = generated.unacknowledged;
            let files = files::working_tree(&project.root)?;
            body.api = Some((base.name, api_diff::compare(&base.files, &files)?));
            let new_api = arrivals.iter().filter_map(Arrival::module).collect();
            match draft::entries(project, &new_api) {
                Ok(drafts) => body.drafts = drafts,
                Err(error) => console::warnings(&error.context("the body has no drafts")),
            }
        }
        // A vendor's break may be the cause, so the reviewer still needs the pull request.
        Err(error) => {
            output::write_specs(&project.root, &sources.pins.changed_specs(), &output_lock)?;
            body.failure = Some(error);
        }
    }
    // Opening the project again picks up the snapshots that were just written.
    let sources = Sources::open(project)?;
    for arrival in arrivals {
        let comparison = arrival.compare(specs, &sources)?;
        body.arrivals.push((arrival, comparison));
    }
    console::print(body.markdown(project)?)?;
    body.problems().for_each(console::error);
    Ok(if body.problems().next().is_some() { Exit::Failed } else { Exit::Fine })
}

fn base(args: Args, project: &Project, sources: &Sources) -> Result<Base> {
    let Some(name) = args.base else {
        let files = files::working_tree(&project.root)?;
        return Ok(Base { name: "the last regeneration".to_owned(), lock: sources.pins.lock.clone(), files });
    };
    let files = files::at_revision(&project.root, &name)?;
    let lock = Lock::decode(&files::file_at_revision(&project.root, &name, &format!("specs/{LOCK_FILE}"))?)?;
    Ok(Base { name, lock, files })
}
