//! `regenerate`: changes the pins, runs the pipeline, and writes or checks `generated/`.

use std::collections::BTreeSet;
use std::mem;
use std::path::PathBuf;

use super::Exit;
use crate::base::error::{Error, Result};
use crate::base::files::GENERATED;
use crate::base::{console, parallel};
use crate::cli::pipeline::{self, Generated};
use crate::generate::last_run::Record;
use crate::generate::output;
use crate::headers::selection::Selection;
use crate::headers::sources::Sources;
use crate::model::release::Release;
use crate::review::pinning::{self, Wanted};
use crate::spec::workspace::Project;

/// Parse headers and rewrite generated/: the crate, the ABI snapshots and the reports
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {cybind} regenerate                 Parse every release
  {cybind} regenerate --ctk 13.4      Parse one, pinning it if it is new; the rest come from snapshots
  {cybind} regenerate --ctk 13.4.2    Pin that patch
  {cybind} regenerate --ctk latest    Pin the newest release that is published
  {cybind} regenerate --drop 12.1     Remove a release
  {cybind} regenerate --check         Write nothing; exit 1 if anything would change
  {cybind} regenerate --patches       Look for patches that were published since
  {cybind} regenerate --library nccl --release all
  {cybind} regenerate --ctk 13.4 --exports
  {cybind} regenerate --ctk 13.4 --include-dir /usr/local/cuda")]
pub struct Args {
    /// A release or patch to parse, `latest` or `all`. Repeat it for several [default: every release]
    #[arg(long, visible_alias = "release", value_name = "V", value_delimiter = ',')]
    ctk: Vec<Wanted>,
    /// A release to remove from the lock and the crate. Repeat it for several
    #[arg(long, value_name = "V", value_delimiter = ',')]
    drop: Vec<Release>,
    /// Parse only this library. Repeat it for several. If it has versions of its own, --ctk and --drop name those
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    library: Vec<String>,
    /// Compare every published patch with its release's pin, even if the lock has a verdict
    #[arg(long, conflicts_with = "offline")]
    patches: bool,
    /// Download the selected versions' libraries, and record in the lock where their symbols differ from the headers
    #[arg(long, conflicts_with = "check")]
    exports: bool,
    /// Read the release's libraries from this folder, as for one that is in no wheel
    #[arg(long, value_name = "DIR", requires_all = ["exports", "ctk"])]
    library_dir: Option<PathBuf>,
    /// Write and pin nothing. Fail for each stale, missing or orphaned file, and each break that no spec acknowledges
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
    let names_releases = !(args.ctk.is_empty() && args.drop.is_empty());
    let select = if names_releases { Selection::of_one_series } else { Selection::of };
    let mut selection = select(&project.specs, &args.library)?;
    let output_lock = output::lock_output(&project.root)?;

    let load_record = || if args.check { Record::default() } else { Record::load(&project.root) };
    let (sources, last_run) = parallel::join(|| Sources::open(project), load_record);
    let mut sources = sources?;
    sources.trust_snapshots(last_run.snapshots.clone());
    let dropped = change_pins(&args, &mut sources, &mut selection)?;
    let mut catalog = sources.load(&selection, args.include_dir.as_deref())?;
    pinning::check_new_patches(&sources, &catalog)?;
    // A check must not depend on what the index offers today.
    let may_ask = !(args.check || project.offline);
    if args.patches || may_ask {
        pinning::compare_other_patches(&mut sources, &mut catalog, &selection, args.patches)?;
    }
    if args.exports {
        sources.record_exports(&mut catalog, &selection, args.library_dir.as_deref())?;
    }

    let generated = pipeline::generate(project, &mut sources, &catalog, &last_run, may_ask)?;
    if args.check {
        return check(&args, project, &generated);
    }
    generated.write(project, &output_lock)?;
    if !project.specs.upgraded.is_empty() {
        output::write_specs(&project.root, &project.specs.upgraded, &output_lock)?;
    }
    let series = selection.series();
    for release in dropped {
        let (product, feature) = (project.specs.product_of(&series), project.specs.feature(&series, release));
        console::print(format_args!(
            "Dropped {product} {release}. That breaks the users of `{feature}`: `api-diff` says which version the crate needs.\n"
        ))?;
        sources.pins.warn_of_users(&series, release);
    }
    let exit = summarize(project, &generated, &selection);
    // The process is about to end, and freeing these piece by piece would only delay that.
    mem::forget((generated, catalog, sources));
    exit
}

/// Narrows `selection` to the releases to parse, and gives those that are dropped.
fn change_pins(args: &Args, sources: &mut Sources, selection: &mut Selection) -> Result<BTreeSet<Release>> {
    let series = selection.series();
    let wanted = args.ctk.iter().map(|it| it.numbers(sources, &series)).collect::<Result<Vec<_>>>()?.concat();
    if args.patches {
        sources.pins.retry_unavailable()?;
    }
    if let Some(release) =
        args.drop.iter().find(|it| wanted.iter().any(|kept| kept.without_patch() == it.without_patch()))
    {
        return Err(Error::new(format!("{release} is to be both pinned and dropped")).help("choose one"));
    }
    sources.pins.pin(&wanted, selection)?;
    let mut dropped = BTreeSet::new();
    for typed in BTreeSet::from_iter(&args.drop) {
        dropped.insert(sources.pins.drop_release(&series, *typed)?);
        selection.releases.get_or_insert_default();
    }
    if !dropped.is_empty() {
        // Another series may now be parsed against other wheels.
        sources.pins.pin(&[], selection)?;
    }
    Ok(dropped)
}

fn check(
    args: &Args,
    project: &Project,
    Generated { changes, unacknowledged, .. }: &Generated,
) -> Result<Exit> {
    if changes.count() == 0 {
        console::print(format_args!("{GENERATED}/ is up to date.\n"))?;
    } else {
        let libraries: String = args.library.iter().map(|library| format!(" --library {library}")).collect();
        let releases: String = args.ctk.iter().map(|release| format!(" --ctk {release}")).collect();
        let dropped: String = args.drop.iter().map(|release| format!(" --drop {release}")).collect();
        let patches = if args.patches { " --patches" } else { "" };
        let mend = project.command_line(&format!("regenerate{libraries}{releases}{dropped}{patches}"));
        let count = console::counted(changes.count(), "file");
        console::print(format_args!(
            "{}\n{count} out of date. To mend, run:\n    {mend}\n",
            changes.describe()
        ))?;
    }
    if let Some(unacknowledged) = unacknowledged {
        console::error(unacknowledged);
        return Ok(Exit::Failed);
    }
    Ok(if changes.count() == 0 { Exit::Fine } else { Exit::Failed })
}

fn summarize(project: &Project, generated: &Generated, selection: &Selection) -> Result<Exit> {
    let Generated { changes, unacknowledged, overview, .. } = generated;
    if let Some(unacknowledged) = unacknowledged {
        console::warnings(unacknowledged);
    }
    let mut summary = format!(
        "{} covers {}: ",
        project.specs.project.krate.name,
        console::counted(overview.releases, "release")
    );
    summary += &match changes.count() {
        0 => format!("{GENERATED}/ was already up to date.\n"),
        count => format!("{} changed.\n", console::counted(count, "file")),
    };
    if project.stock.is_some() {
        summary += "This folder had no specs/, so it got the stock ones.\n";
    }
    let all_series = project.specs.series().into_iter().zip(&overview.summaries);
    for (_, summaries) in all_series.filter(|(series, _)| selection.has_series(series)) {
        // After a run over all releases, only the newest one is summarised.
        let newest = || summaries.keys().next_back().into_iter().copied().collect();
        for release in selection.releases.clone().unwrap_or_else(newest) {
            summary.extend(summaries.get(&release).map(|news| format!("\n{news}")));
        }
    }
    console::print(summary)?;
    Ok(Exit::Fine)
}
