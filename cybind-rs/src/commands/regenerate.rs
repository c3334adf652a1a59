//! `regenerate`: the whole pipeline, from headers to `generated/`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Exit;
use crate::error::{Error, Result};
use crate::model::Models;
use crate::output::{self, Changes, GENERATED};
use crate::project::Project;
use crate::release::Release;
use crate::report::{self, ProjectReports};
use crate::sources::Sources;
use crate::{bind, console, emit, history};

/// Parse headers and rewrite generated/: the crate, the ABI snapshots and the reports
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {cybind} regenerate                 Parse every release
  {cybind} regenerate --ctk 13.4      Parse one, pinning it if it is new; the rest come from snapshots
  {cybind} regenerate --ctk 13.4.2    Pin that patch
  {cybind} regenerate --check         Write nothing; exit 1 if anything would change
  {cybind} regenerate --ctk 13.4 --include-dir /usr/local/cuda")]
pub struct Args {
    /// A release or patch to parse. Repeat it for several [default: every release]
    #[arg(long, value_name = "V", value_delimiter = ',')]
    ctk: Vec<Release>,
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
    let output_lock = output::lock_output(root)?;

    let mut sources = Sources::open(project)?;
    let parsed = sources.pin(&args.ctk)?;
    let (models, mut files) = sources.load(&parsed, args.include_dir.as_deref())?;
    sources.check_new_patches(&models)?;
    let views = history::views(&models);
    let (bindings, reports) = rayon::join(
        || emit::crate_files(specs, &models, &bind::modules(specs, &views)?, templates),
        || report::project_reports(specs, &models, templates),
    );
    let (bindings, mut reports) = (bindings?, reports?);
    files.extend(bindings);
    files.append(&mut reports.files);
    let changes = Changes::find(root, sources.changed_specs(), files)?;

    if args.check {
        return check(&args, project, &changes, &reports);
    }
    changes.apply(&output_lock)?;
    summarize(&args, project, &changes, &reports, &models, &parsed)
}

fn check(args: &Args, project: &Project, changes: &Changes, reports: &ProjectReports) -> Result<Exit> {
    if changes.count() == 0 {
        console::print(format_args!("{GENERATED}/ is up to date.\n"))?;
    } else {
        let releases: String = args.ctk.iter().map(|release| format!(" --ctk {release}")).collect();
        let mend = project.command_line(&format!("regenerate{releases}"));
        let count = console::counted(changes.count(), "file");
        console::print(format_args!(
            "{}\n{count} out of date. To mend, run:\n    {mend}\n",
            changes.describe()
        ))?;
    }
    if let Err(unacknowledged) = Error::check_all(reports.unacknowledged.iter().cloned()) {
        console::error(&unacknowledged);
        return Ok(Exit::Failed);
    }
    Ok(if changes.count() == 0 { Exit::Fine } else { Exit::Failed })
}

fn summarize(
    args: &Args,
    project: &Project,
    changes: &Changes,
    reports: &ProjectReports,
    models: &Models,
    parsed: &BTreeSet<Release>,
) -> Result<Exit> {
    if let Err(unacknowledged) = Error::check_all(reports.unacknowledged.iter().cloned()) {
        console::warnings(&unacknowledged);
    }
    let mut summary = format!(
        "{} covers {}: ",
        project.specs.project.krate.name,
        console::counted(models.len(), "release")
    );
    summary += &match changes.count() {
        0 => format!("{GENERATED}/ was already up to date.\n"),
        count => format!("{} changed.\n", console::counted(count, "file")),
    };
    if project.stock.is_some() {
        summary += "This folder had no specs/, so it got the stock ones.\n";
    }
    // After a run over everything, the newest release is the news.
    let skipped = if args.ctk.is_empty() { parsed.len().saturating_sub(1) } else { 0 };
    for news in parsed
        .iter()
        .skip(skipped)
        .map(|&release| reports.summary(release))
        .filter(|news| !news.trim().is_empty())
    {
        summary += &format!("\n{}\n", news.trim_end());
    }
    console::print(summary)?;
    Ok(Exit::Fine)
}
