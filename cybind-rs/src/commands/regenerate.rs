//! `regenerate`: the whole pipeline, from headers to `generated/`.

use std::path::PathBuf;

use super::Exit;
use crate::bind::Module;
use crate::diff::Review;
use crate::error::{Error, Result};
use crate::output::{self, Changes, GENERATED};
use crate::project::Project;
use crate::release::Release;
use crate::sources::{Selection, Sources};
use crate::{bind, console, diff, emit, history, report, skew};

/// Parse headers and rewrite generated/: the crate, the ABI snapshots and the reports
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {cybind} regenerate                 Parse every release
  {cybind} regenerate --ctk 13.4      Parse one, pinning it if it is new; the rest come from snapshots
  {cybind} regenerate --ctk 13.4.2    Pin that patch
  {cybind} regenerate --check         Write nothing; exit 1 if anything would change
  {cybind} regenerate --patches       Look for patches that were published since
  {cybind} regenerate --library nccl --release 2.27
  {cybind} regenerate --ctk 13.4 --include-dir /usr/local/cuda")]
pub struct Args {
    /// A release or patch to parse. Repeat it for several [default: every release]
    #[arg(long, visible_alias = "release", value_name = "V", value_delimiter = ',')]
    ctk: Vec<Release>,
    /// Parse only this library. Repeat it for several. If it has versions of its own, --ctk names those
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    library: Vec<String>,
    /// Compare every published patch with its release's pin, even if the lock has a verdict
    #[arg(long, conflicts_with = "offline")]
    patches: bool,
    /// Write and pin nothing; show each stale, missing or orphaned file
    #[arg(long)]
    check: bool,
    /// Take the release's headers from an installed toolkit: its root or its include/
    #[arg(long, value_name = "DIR", requires = "ctk")]
    include_dir: Option<PathBuf>,
}

pub fn run(args: Args, project: &Project) -> Result<Exit> {
    if args.include_dir.is_some() && args.ctk.len() > 1 {
        return Err(Error::new("--include-dir holds the headers of one release").help("give one --ctk"));
    }
    let Project { root, specs, templates, .. } = project;
    let select = if args.ctk.is_empty() { Selection::of } else { Selection::of_one_series };
    let mut selection = select(specs, &args.library)?;
    let output_lock = output::lock_output(root)?;

    let mut sources = Sources::open(project)?;
    sources.pin(&args.ctk, &mut selection)?;
    let mut catalog = sources.load(&selection, args.include_dir.as_deref())?;
    sources.check_new_patches(&catalog)?;
    // A check must not depend on what the index offers today.
    if args.patches || !(args.check || project.offline) {
        sources.compare_patches(&mut catalog, &selection, args.patches)?;
    }

    let views = history::views(specs, &catalog);
    let modules = bind::modules(specs, &views)?;
    let guards = skew::plan(specs, &catalog)?;
    let (bindings, reviews) = rayon::join(
        || emit::crate_files(specs, &modules, &guards, templates),
        || diff::review(specs, &catalog),
    );
    let mut files = sources.snapshots(&catalog)?;
    files.extend(bindings?);
    let reviews = reviews?;
    files.extend(report::files(specs, &reviews, templates)?);

    let changes = Changes::find(root, sources.changed_specs(), files)?;
    if args.check {
        return check(&args, project, &changes, &reviews);
    }
    changes.apply(&output_lock)?;
    let releases = modules.chunk_by(Module::shares_release_with).count();
    summarize(project, &changes, &reviews, releases, &selection)
}

fn unacknowledged(reviews: &[Review]) -> Option<Error> {
    Error::check_all(reviews.iter().flat_map(|review| review.unacknowledged.iter().cloned())).err()
}

fn check(args: &Args, project: &Project, changes: &Changes, reviews: &[Review]) -> Result<Exit> {
    if changes.count() == 0 {
        console::print(format_args!("{GENERATED}/ is up to date.\n"))?;
    } else {
        let libraries: String = args.library.iter().map(|library| format!(" --library {library}")).collect();
        let releases: String = args.ctk.iter().map(|release| format!(" --ctk {release}")).collect();
        let patches = if args.patches { " --patches" } else { "" };
        let mend = project.command_line(&format!("regenerate{libraries}{releases}{patches}"));
        let count = console::counted(changes.count(), "file");
        console::print(format_args!(
            "{}\n{count} out of date. To mend, run:\n    {mend}\n",
            changes.describe()
        ))?;
    }
    if let Some(unacknowledged) = unacknowledged(reviews) {
        console::error(&unacknowledged);
        return Ok(Exit::Failed);
    }
    Ok(if changes.count() == 0 { Exit::Fine } else { Exit::Failed })
}

fn summarize(
    project: &Project,
    changes: &Changes,
    reviews: &[Review],
    releases: usize,
    selection: &Selection,
) -> Result<Exit> {
    if let Some(unacknowledged) = unacknowledged(reviews) {
        console::warnings(&unacknowledged);
    }
    let mut summary =
        format!("{} covers {}: ", project.specs.project.krate.name, console::counted(releases, "release"));
    summary += &match changes.count() {
        0 => format!("{GENERATED}/ was already up to date.\n"),
        count => format!("{} changed.\n", console::counted(count, "file")),
    };
    if project.stock.is_some() {
        summary += "This folder had no specs/, so it got the stock ones.\n";
    }
    for review in reviews.iter().filter(|review| selection.has_series(&review.series)) {
        // After a run over everything, the newest release is the news.
        let newest = review.steps.last().map(|step| step.new);
        let releases = selection.releases.clone().unwrap_or_else(|| newest.into_iter().collect());
        for news in releases.into_iter().map(|release| report::summary(review, release)) {
            if !news.is_empty() {
                summary += &format!("\n{news}");
            }
        }
    }
    console::print(summary)?;
    Ok(Exit::Fine)
}
