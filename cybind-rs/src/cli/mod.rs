//! The command line.
//!
//! This room takes the process's arguments. It calls the rooms below, prints their results, and gives the exit code.
//! Start reading at `pipeline.rs`, which has every stage from the models to the files.

mod commands;
mod pipeline;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::commands::Exit;
use crate::base::console;
use crate::base::error::Result;
use crate::base::front::Front;
use crate::headers::parse;
use crate::spec::workspace::Project;

/// `{cybind}` in any command's `after_help` becomes the front end's name.
const EXAMPLES: &str = "\
Examples:
  {cybind} regenerate --ctk 13.4    Parse one release and rewrite generated/
  {cybind} regenerate --check       Fail if generated/ is stale
  {cybind} diff 13.3 13.4           Show what changed between two releases
  {cybind} history CUmemLocation    Follow one name through every release
  {cybind} audit .venv              Say whether what is built is hit by a break
  {cybind} fake --ctk 12.2          Build fake libraries, to test without a GPU
  {cybind} api-diff --base main     Show what changed in the Rust API
  {cybind} init zlib-rs --header /usr/include/zlib.h --soname libz.so.1

Exit codes: 0 fine; 1 stale output or findings; 2 could not do the job.";

/// Generates versioned Rust bindings and layout-diff reports from C headers.
#[derive(Parser)]
#[command(name = "cybind", version, after_help = EXAMPLES)]
struct Cli {
    /// The folder that holds specs/ and generated/
    #[arg(long, global = true, value_name = "DIR", display_order = 100)]
    project: Option<PathBuf>,
    /// Download nothing: use only the cache
    #[arg(long, global = true, display_order = 101)]
    offline: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Regenerate(commands::regenerate::Args),
    Outdated(commands::outdated::Args),
    ReleaseDay(commands::release_day::Args),
    ApiDiff(commands::api_diff::Args),
    Diff(commands::diff::Args),
    History(commands::history::Args),
    Audit(commands::audit::Args),
    Fake(commands::fake::Args),
    Draft(commands::draft::Args),
    Fetch(commands::fetch::Args),
    Init(commands::init::Args),
    Completions(commands::completions::Args),
}

/// Runs the command that the process's arguments name.
///
/// To parse headers it starts the running executable again, whose `main` must come here too.
pub fn run(front: Front) -> ExitCode {
    parse::serve_if_asked();
    let first = env::args_os().nth(1).unwrap_or_default();
    if let Some(command) = front.own_commands.iter().find(|command| first == command.name) {
        return (command.run)(env::args_os().skip(2).collect());
    }
    let cli = arguments(&front);
    let exit = dispatch(cli, front);
    parse::stop_workers();
    match exit {
        Ok(Exit::Fine) => ExitCode::SUCCESS,
        Ok(Exit::Failed) => ExitCode::from(1),
        Err(error) => {
            console::error(&error);
            ExitCode::from(2)
        }
    }
}

fn arguments(front: &Front) -> Cli {
    let name = front.command;
    let name_examples = |command: clap::Command| match command.get_after_help().map(ToString::to_string) {
        Some(examples) => command.after_help(examples.replace("{cybind}", name)),
        None => command,
    };
    let command = name_examples(Cli::command()).mut_subcommands(name_examples).bin_name(name);
    let command =
        command.subcommands(front.own_commands.iter().map(|it| clap::Command::new(it.name).about(it.about)));
    Cli::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit())
}

fn dispatch(cli: Cli, front: Front) -> Result<Exit> {
    let project = || Project::open(&front, cli.project.clone(), cli.offline);
    let project_to_read = || Project::open_to_read(&front, cli.project.clone(), cli.offline);
    match cli.command {
        Command::Regenerate(args) => commands::regenerate::run(args, &project()?),
        Command::Outdated(args) => commands::outdated::run(args, &project()?),
        Command::ReleaseDay(args) => commands::release_day::run(args, &project()?),
        Command::ApiDiff(args) => commands::api_diff::run(args, &project()?),
        Command::Draft(args) => commands::draft::run(args, &project()?),
        Command::Diff(args) => commands::diff::run(args, &project_to_read()?),
        Command::History(args) => commands::history::run(args, &project_to_read()?),
        Command::Audit(args) => commands::audit::run(args, &project_to_read()?),
        Command::Fake(args) => commands::fake::run(args, &project_to_read()?),
        Command::Fetch(args) => commands::fetch::run(args, &project()?),
        Command::Init(args) => commands::init::run(args, &front),
        Command::Completions(args) => commands::completions::run(args, Cli::command()),
    }
}
